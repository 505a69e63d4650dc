"""What the code in a stack frame is doing, for the tracer."""

from __future__ import annotations

import opcode
from types import FrameType
from typing import Iterator

_IMPORT_SYSTEM = ("importlib._bootstrap", "_frozen_importlib")
_IMPORT_OPCODES = {
    opcode.opmap.get(name) for name in ("IMPORT_NAME", "IMPORT_FROM", "IMPORT_STAR", "CALL_INTRINSIC_1")
}


def module_name(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def is_importing(frame: FrameType) -> bool:
    return frame.f_code.co_code[frame.f_lasti] in _IMPORT_OPCODES


def is_loading_an_attribute(frame: FrameType) -> bool:
    """Whether its code spells the name that it reads, which `getattr` need not."""
    return opcode.opname[frame.f_code.co_code[frame.f_lasti]] in ("LOAD_ATTR", "LOAD_METHOD")


def is_bookkeeping(frame: FrameType) -> bool:
    """Whether the frame looks at modules without depending on what they define."""
    module = module_name(frame)
    if module.startswith(_IMPORT_SYSTEM):  # an extension that is being imported has no frame of its own
        return frame.f_code.co_name != "_call_with_frames_removed"
    if module == "inspect":  # it only hands the globals to `eval`, which is traced
        return frame.f_code.co_name == "get_annotations"
    if module == f"{__package__}.tracer":  # reading a lazily imported name reads it in its own module too
        return frame.f_code.co_name != "__getattribute__"
    return module in ("dataclasses", f"{__package__}.tracer_names")


def is_finding_a_module(frame: FrameType) -> bool:
    if not module_name(frame).startswith(_IMPORT_SYSTEM):
        return False
    # A loader also serves `pkgutil.get_data` and `inspect.getsource`.
    return frame.f_code.co_name != "get_data" or bool(
        frame.f_back and frame.f_back.f_code.co_name == "get_code"
    )


def is_listing_packages(frame: FrameType | None) -> bool:
    """Whether pytest or the worker reads a distribution's metadata. Entry points count for every case."""
    names = map(module_name, callers(frame))
    reader = next((name for name in names if name.partition(".")[0] not in ("importlib", "pathlib")), "")
    return reader in ("_pytest.config", "pluggy._manager", f"{__package__}.installed")
