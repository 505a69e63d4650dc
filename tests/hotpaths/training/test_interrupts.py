import copy
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from hotpaths.training import Trainer

X, Y = torch.arange(1024.0).view(2, 32, 4, 4).sin(), torch.tensor([0, 1])


@pytest.fixture(autouse=True)
def _default_handler():
    """A shell starts its background jobs with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def network():
    torch.manual_seed(0)
    layers = nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten(), nn.Linear(512, 3)
    return nn.Sequential(*layers)


def step_with_ctrl_c(trainer, call):
    """Send the signal at a step's `call`th Python call or return. Returns whether the step had so many."""
    events = iter(range(call, -(10**9), -1))
    try:
        sys.setprofile(lambda *_: next(events) or signal.raise_signal(signal.SIGINT))
        trainer.step(X, Y)
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def test_ctrl_c_at_any_moment_leaves_whole_steps():
    interrupted, handler, call = Trainer(network()), signal.getsignal(signal.SIGINT), 0
    while step_with_ctrl_c(interrupted, call := call + 17):
        assert not any("forward" in vars(module) for module in interrupted.model.modules())
        assert torch.is_grad_enabled()
        signal.signal(signal.SIGINT, handler)
    whole = Trainer(network())
    for _ in range(interrupted.steps_done):
        whole.step(X, Y)
    assert whole.steps_done > 20
    torch.testing.assert_close(interrupted.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_a_second_ctrl_c_stops_a_model_that_hangs():
    def hang(*_):
        for _ in range(2):
            signal.raise_signal(signal.SIGINT)
        raise AssertionError("it went on")

    model, handler = network(), signal.getsignal(signal.SIGINT)
    before = copy.deepcopy(list(model.parameters()))
    model[-1].register_forward_hook(hang)
    with pytest.raises(KeyboardInterrupt):
        Trainer(model).step(X, Y)
    torch.testing.assert_close(list(model.parameters()), before, rtol=0, atol=0)
    assert signal.getsignal(signal.SIGINT) is handler
    assert not any("forward" in vars(module) for module in model.modules())


def test_a_step_on_another_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(Trainer(network()).step, X, Y).result() == Trainer(network()).step(X, Y)
