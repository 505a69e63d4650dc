import numpy as np
import pytest
import torch
from torch import nn

from hotpaths.training import job

X = np.random.default_rng(0).normal(size=(4, 9, 9)).astype(np.float32)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a job on a small model, from the one checkpoint."""

    def small(shape, classes):
        return nn.Sequential(nn.Flatten(), nn.BatchNorm1d(81), nn.Linear(81, classes))

    def start(y, x=X, x_val=X, **settings):
        np.savez(tmp_path / "data.npz", x=x, y=y, x_val=x_val, y_val=y)
        return job.Job(tmp_path / "data.npz", 4, tmp_path / "run.pt", 0, **settings)

    monkeypatch.setattr(job, "_model", small)
    return start


@pytest.mark.parametrize(
    "spoilt", [{"x": X * 1e30}, {"x_val": np.sign(X) * 3e38}, {"x": np.sign(X) * 3e38}, {"lr": 1e38}]
)
def test_a_diverged_epoch_is_not_saved(start, tmp_path, spoilt):
    start([0, 1, 0, 1]).epoch(print)
    good = (tmp_path / "run.pt").read_bytes()
    with pytest.raises(RuntimeError, match=r"diverged in epoch 2: .*run.pt is unchanged"):
        start([0, 1, 0, 1], **spoilt).epoch(print)
    assert (tmp_path / "run.pt").read_bytes() == good


def test_classes_keep_their_numbers(start):
    start([b"ant", b"cat", b"dog", b"dog"]).epoch(print)
    ((_, y),) = start(["dog", "cat", "cat", "dog"]).validation
    assert y.tolist() == [2, 1, 1, 2]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (["cat", "dog"], ["cat", "ant"], "without class 'ant'"),
        ([0, 1], [0, 2], "without class 2"),
        (["cat", "dog"], [0, 1], "have names in .* but numbers in the data"),
        ([0, 1], ["cat", "dog"], "have numbers in .* but names in the data"),
    ],
)
def test_other_classes_are_refused(start, first, second, message):
    start(first * 2).epoch(print)
    with pytest.raises(ValueError, match=message):
        start(second * 2)


def test_a_checkpoint_without_classes_resumes(start, tmp_path):
    start(["cat", "dog"] * 2).epoch(print)
    saved = torch.load(tmp_path / "run.pt")
    del saved["metadata"], saved["steps_done"]
    torch.save(saved, tmp_path / "run.pt")
    with pytest.warns(UserWarning, match="names no classes"):
        assert start(["cat", "dog"] * 2).trainer.steps_done == 1
