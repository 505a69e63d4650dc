import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def env_dir(tmp_path_factory):
    """One folder of asv environments for all toy projects, since each takes seconds to create."""
    return tmp_path_factory.mktemp("env")
