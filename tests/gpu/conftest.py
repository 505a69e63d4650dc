"""Tests that need a CUDA device. They import only pytest, numpy, numba, torch and cupy."""

import functools
import os

import pytest


@functools.cache
def has_gpu():
    try:
        import cupy
        import torch
    except ImportError:
        return False
    return torch.cuda.is_available() and cupy.cuda.is_available()


@pytest.fixture(autouse=True)
def _need_gpu():
    if not has_gpu():
        (pytest.fail if os.environ.get("REQUIRE_GPU") else pytest.skip)("no CUDA device for torch and cupy")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")
