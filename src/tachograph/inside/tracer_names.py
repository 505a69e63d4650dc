"""Names for what the tracer sees, which stay the same from one build to the next."""

from __future__ import annotations

import abc
import dis
import functools
import inspect
import os
import re
from types import CodeType, FrameType, ModuleType
from typing import Any, Callable, Iterator


def without_version(path: str) -> str:
    """`pkg-1.2.dist-info/METADATA` becomes `pkg.dist-info/METADATA`."""
    return re.sub(r"-[^/]*(?=\.(dist|egg)-info(/|$))", "", path)


def file_namer(folders: dict[str, str]) -> Callable[[str], str | None]:
    """A function from a path to `LABEL/path`, by the innermost folder that holds it, or else to None."""
    roots = [(os.path.realpath(folder) + "/", label) for label, folder in folders.items()]
    roots.sort(reverse=True)

    @functools.lru_cache(maxsize=None)
    def name(path: str) -> str | None:
        if path.startswith("<") or "\0" in path:
            return None
        real = os.path.realpath(path) + "/"
        for root, label in roots:
            if real.startswith(root):
                return without_version(f"{label}/{real[len(root) :]}".rstrip("/")) if label else None
        return None

    return name


def function_names(code: CodeType, classes: str = "", function: str = "") -> Iterator[tuple[int, str]]:
    """The id of each code object in a module, with the outermost function or method that it is part of.

    Code that is part of none, such as a class body, an annotation or a module-level lambda, gets "".
    """
    yield id(code), function
    for child in code.co_consts:
        if not isinstance(child, CodeType):
            continue
        if function or child.co_name.startswith("<") or child.co_name == "__annotate__":
            yield from function_names(child, classes, function)
        elif child.co_flags & inspect.CO_OPTIMIZED:
            yield from function_names(child, classes, classes + child.co_name)
        else:
            yield from function_names(child, f"{classes}{child.co_name}.")


def plain_classes(module: ModuleType) -> Iterator[str]:
    """The module's own classes whose creation ran no metaclass or `__init_subclass__` of anyone's."""
    space = vars(module)
    for name, value in list(space.items()):
        if (
            type(value) in (type, abc.ABCMeta)
            and (value.__module__, value.__qualname__) == (space.get("__name__"), name)
            and not any("__init_subclass__" in vars(base) for base in value.__mro__[:-1])
        ):
            yield name


def name_being_assigned(frame: FrameType) -> str:
    """The name that a module's current call is assigned to, directly or through an attribute, or else ""."""
    for instruction in dis.get_instructions(frame.f_code):
        if instruction.offset > frame.f_lasti and instruction.opname not in ("CALL", "LOAD_ATTR"):
            return str(instruction.argval) if instruction.opname == "STORE_NAME" else ""
    return ""


def file_of(module: Any) -> str | None:
    """Asking a lazy module for an attribute would load it."""
    is_module = issubclass(type(module), ModuleType)
    file = ModuleType.__getattribute__(module, "__dict__").get("__file__") if is_module else None
    return file if isinstance(file, str) else None
