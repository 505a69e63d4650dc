"""A write that fails part of the way loses nothing that was stored."""

import contextlib
import resource

import numpy as np
import pytest
from fake_history import FakeHistory

from tachograph.history.store import Environment, Series


@contextlib.contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def stored(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("size", [0, 100])
def test_results_and_comparisons_stay_whole_and_the_next_run_goes_on(tmp_path, size):
    history = FakeHistory(tmp_path, np.repeat([[1.0], [1.2]], 3, axis=0))
    history.run([0, 5], narrow=False)
    before = stored(tmp_path)
    series = Series(tmp_path, {"machine": "box"}, Environment("env", "3.12", {}, {}), int)
    with files_limited_to(size):
        with pytest.raises(OSError, match=r"-env\.json"):
            series.write(history.commits[0], {})
        with pytest.raises(OSError, match=r"pairs\.jsonl"):
            history.run()
    assert stored(tmp_path) == before
    history.run()
    assert history.steps() == [(0, 2, 3, pytest.approx(1.2, abs=0.02))]
