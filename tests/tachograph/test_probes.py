import ast
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tachograph import inside
from tachograph.inside import device, memory, probes

MB = 1_000_000


def make(kind, instance, name):
    return kind(name, getattr(instance, name), [getattr(instance, name), instance])


@pytest.mark.parametrize("resettable", [True, False])
def test_memory_leaves_out_the_set_up(monkeypatch, resettable):
    if not resettable:
        monkeypatch.setattr(memory, "_reset_high_water_mark", lambda: False)
    held = np.ones(100 * MB, np.uint8)
    np.ones(200 * MB, np.uint8)  # an earlier, higher peak
    assert memory.added_peak(lambda: held[: 10 * MB].copy()) == pytest.approx(10 * MB, abs=2 * MB)


def test_memory_sees_growth_into_freed_blocks():
    blocks = [bytearray(b"x" * 50_000) for _ in range(1000)]
    del blocks[:-1]  # the last block keeps the heap from shrinking
    assert memory.added_peak(lambda: [bytearray(b"y" * 50_000) for _ in range(400)]) > 17 * MB


@pytest.mark.parametrize("once", [True, False])
def test_setup_once_warms_up_and_batches(once):
    class Suite:
        setup_once = once
        version = "1"
        setups = calls = 0

        def setup(self):
            self.setups += 1

        def time_call(self):
            self.calls += 1
            if self.calls == 1:
                time.sleep(0.15)  # as a compiler would

    suite = Suite()
    benchmark = make(probes.TimeProbe, suite, "time_call")
    benchmark.do_setup()
    result = benchmark.do_run()
    assert (suite.setups == 1, result["number"] > 1, benchmark.version != "1") == (once, once, once)


def test_work_is_listed_by_case():
    class Suite:
        params = [[2, 3], ["a", "b"]]

        def work_done(self, n, _):
            return {"flops": n**3}

        def time_call(self, n, _):
            pass

    assert [w["flops"] for w in make(probes.TimeProbe, Suite(), "time_call").work] == [8, 8, 27, 27]


def test_the_clock_waits_for_a_device(monkeypatch):
    assert device.waiting(time.perf_counter) is time.perf_counter or device._with_device("torch")
    events = []
    cuda = SimpleNamespace(is_available=lambda: True, is_initialized=lambda: True)
    cuda.synchronize = lambda: events.append("wait")
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    device.waiting(lambda: events.append("read"))()
    assert events == ["wait", "read"]


@pytest.mark.parametrize(
    "path", sorted(Path(inside.__file__).parent.glob("*.py")), ids=lambda path: path.name
)
def test_inside_needs_only_the_standard_library_and_asv_runner(path):
    nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    runners = {"asv_runner", "pytest"} if path.name.startswith("pytest_") else {"asv_runner"}
    assert {name.partition(".")[0] for name in names} <= {*sys.stdlib_module_names, *runners}
