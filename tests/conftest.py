import ctypes.util

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (
        ctypes.util.find_library("cuda") and pytest.importorskip("torch").cuda.is_available()
    ):
        pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def env_dir(tmp_path_factory):
    """One folder of asv environments for all toy projects, since each takes seconds to create."""
    return tmp_path_factory.mktemp("env")
