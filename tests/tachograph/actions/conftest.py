import pytest
from mock_github import GitHub


@pytest.fixture
def github(tmp_path):
    return GitHub(tmp_path)
