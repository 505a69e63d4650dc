"""The kernels compiled by NVRTC, and the same source and launch techniques run on host threads."""

import contextlib
import ctypes
import ctypes.util
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest
from rule_sets import probing, rule_set

from hotpaths.classifier import Classifier, cuda, generate
from hotpaths.classifier.cuda import launchers, persistent
from hotpaths.classifier.cuda.device import kernel_source

LAUNCHES = ["simple", "async", "persistent"]


class HostStream:
    def __init__(self):
        self.pool, self.work = ThreadPoolExecutor(1), []

    @property
    def done(self):
        return all(future.done() for future in self.work)

    def synchronize(self):
        assert not wait(self.work, timeout=20).not_done


class HostDevice:
    id, multiprocessors = 0, 3
    current = staticmethod(contextlib.nullcontext)
    upload = staticmethod(np.array)

    def __init__(self, library):
        self.library, self.streams = library, []

    def empty(self, count):
        return self.mapped(count, np.int32)

    def mapped(self, shape, dtype):
        return np.full(shape, 77, dtype)

    def download(self, array, out):
        out[:] = array

    def stream(self):
        self.streams.append(HostStream())
        return self.streams[-1]

    def launch(self, name, blocks, threads, arguments, stream=None):
        words = (ctypes.c_uint64 * 6)(*(a if isinstance(a, int) else a.ctypes.data for a in arguments))
        call = self.library.run_grid, name == "serve", blocks, words
        stream.work.append(stream.pool.submit(*call)) if stream else call[0](*call[1:])


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    (folder / "search.cu").write_text(kernel_source())
    shim = Path(__file__).with_name("cuda_on_host.h")
    flags = ["-O1", "-shared", "-fPIC", "-pthread", "-fno-strict-aliasing", f"-I{folder}", "-xc++"]
    subprocess.run(["g++", *flags, shim, "-o", folder / "host.so"], check=True)
    return ctypes.CDLL(folder / "host.so")


@pytest.fixture
def device(library, monkeypatch):
    device = HostDevice(library)
    monkeypatch.setattr(cuda, "open_device", lambda: device)
    return device


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_every_kernel_compiles(architecture):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(kernel_source().encode(), b"search.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, 1, [f"-arch={architecture}".encode()])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (int(status), log.strip(b" \0")) == (0, b"")
    binary = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, binary)
    assert all(name in binary for name in (b".text.classify", b".text.serve"))


@pytest.mark.parametrize("method", ["auto", "linear"])
@pytest.mark.parametrize(
    ("kind", "count"), [("range", 0), ("range", 1500), ("prefix", 1500), ("narrow", 1500)]
)
def test_the_search_equals_the_reference(device, method, kind, count):
    rules = rule_set(kind, count)
    headers = probing(rules)
    found = Classifier(rules, "cuda", method=method, launch="simple").classify(headers)
    assert np.array_equal(found, Classifier(rules, method="linear").classify(headers))


@pytest.mark.parametrize("launch", LAUNCHES)
@pytest.mark.parametrize("batch", [1, 7, None])
def test_every_technique_at_any_batch_size(device, launch, batch):
    rules, headers = generate(300, 250)
    expected = Classifier(rules, method="linear").classify(headers)
    with Classifier(rules, "cuda", launch=launch, batch=batch) as classifier:
        for rows in (slice(None), slice(0), slice(5, 6), slice(100, 200)):
            assert np.array_equal(classifier.classify(headers[rows]), expected[rows])
    assert all(stream.done for stream in device.streams)


@pytest.mark.parametrize("launch", LAUNCHES)
def test_several_threads_share_the_ring(device, launch, monkeypatch):
    monkeypatch.setattr(launchers, "_HEADERS_PER_FEEDER", 100)
    device.multiprocessors = 5
    rules, headers = generate(300, 701)
    with Classifier(rules, "cuda", threads=3, launch=launch, batch=32) as classifier:
        assert np.array_equal(classifier.classify(headers), Classifier(rules).classify(headers))


def test_the_resident_kernel_ends_in_silence_on_an_exception_and_when_dropped(device, monkeypatch):
    rules, headers = generate(50, 500)
    expected = Classifier(rules).classify(headers)
    classifier = Classifier(rules, "cuda", launch="persistent", batch=16)
    (stream,) = device.streams
    classifier.classify(headers)
    stream.synchronize()  # nobody tells it to stop

    monkeypatch.setattr(persistent, "_PATIENCE_NANOSECONDS", 10**12)
    assert np.array_equal(classifier.classify(headers), expected)
    assert not stream.done
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(persistent, "_feed", lambda *_: 1 / 0)
        classifier.classify(headers)
    assert stream.done

    assert np.array_equal(classifier.classify(headers), expected)
    del classifier
    assert stream.done


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="there is a CUDA driver")
def test_without_a_gpu_there_is_one_clear_error():
    with pytest.raises(RuntimeError, match="device='cuda' needs an NVIDIA GPU"):
        Classifier(generate(1, 0)[0], device="cuda")
