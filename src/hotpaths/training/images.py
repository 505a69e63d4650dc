"""Labelled images from a `.npz` file, under the names and layouts in which people save them."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

MOST_BYTES = 16 * 2**30
MOST_CLASSES = 100_000
SIDES = range(9, 1025)  # a smaller image leaves the last batch norm one value at batch 1
MOST_CHANNELS = 8

_KINDS = {
    **dict.fromkeys(("x", "data", "image", "images", "inputs", "features"), "images"),
    **dict.fromkeys(("y", "label", "labels", "target", "targets"), "labels"),
}
_PARTS = ("train", "training"), ("val", "valid", "validation"), ("test",)


class Images(NamedTuple):
    x: Any  # (samples, channels, height, width), in the file's type
    y: Any  # class numbers
    names: tuple[str, ...] = ()  # of the classes, if the file names them


class Batches:
    """Converts a batch at a time, so that bytes stay bytes. Shuffles with torch's random state."""

    def __init__(self, images: Images, size: int, shuffle: bool) -> None:
        self._images, self._size, self._shuffle = images, size, shuffle

    def __len__(self) -> int:
        return -(-len(self._images.y) // self._size)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        x, y, _ = self._images
        for chosen in (torch.randperm if self._shuffle else torch.arange)(len(y)).split(self._size):
            batch = np.ascontiguousarray(x[chosen.numpy()], np.float32)
            yield batch / 255 if x.dtype == np.uint8 else batch, y[chosen.numpy()]


def read_images(path: Path) -> tuple[Images, Images | None, int]:
    """The training images, the validation or else the test images, and the number of classes."""
    arrays = _load(path)
    try:
        pairs = _pairs(list(arrays))
        images = [_images(name, arrays[name]) for name, _ in pairs]
        labels = [_labels(name, arrays[name]) for _, name in pairs]
        for (x_name, y_name), x, y in zip(pairs, images, labels, strict=True):
            if len(x) != len(y):
                raise ValueError(f"{x_name} has {len(x)} images but {y_name} has {len(y)} labels")
            if (x.shape[1:], x.dtype == np.uint8) != (images[0].shape[1:], images[0].dtype == np.uint8):
                raise ValueError(f"{x_name} and {pairs[0][0]} differ in image size or type")
        if len({y.dtype.kind in "SU" for y in labels}) > 1:
            raise ValueError("its labels mix names and numbers")
        every, names = _class_numbers(np.concatenate(labels))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    train, *others = map(Images, images, np.split(every, [len(labels[0])]), (names, names))
    return train, others[0] if others else None, int(every.max()) + 1


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MOST_BYTES:
                raise ValueError(f"its arrays exceed the limit of {MOST_BYTES >> 30} GiB")
            file.seek(0)
            archive = np.load(file)
            return {name: np.asarray(archive[name]) for name in archive.files if _role(name)[0]}
        except (EOFError, zipfile.BadZipFile, zlib.error):
            raise ValueError(f"{path} is not a .npz file, or is cut short: use numpy.savez") from None
        except (MemoryError, ValueError) as error:
            raise ValueError(f"{path}: {error}") from None


def _role(name: str) -> tuple[str | None, int]:
    """An array's kind and its index in _PARTS, for names such as X_train, testY and val_labels."""
    if name in ("arr_0", "arr_1"):
        return "images" if name == "arr_0" else "labels", 0
    text = re.sub(r"[^a-z0-9]", "", name.lower())
    for part, words in enumerate(_PARTS):
        for word in ("", *words):
            for rest in (text.removeprefix(word), text.removesuffix(word)):
                if rest in _KINDS:
                    return _KINDS[rest], part
    return None, 0


def _pairs(names: list[str]) -> list[tuple[str, str]]:
    found: dict[tuple[str | None, int], str] = {}
    for name in names:
        if found.setdefault(_role(name), name) != name:
            raise ValueError(f"both {found[_role(name)]} and {name} could be the {_role(name)[0]}")
    pairs = []
    for part in range(len(_PARTS)):
        x, y = found.get(("images", part)), found.get(("labels", part))
        if x and y:
            pairs.append((x, y))
        elif not part:
            raise ValueError("it needs images and labels, named as x and y, or x_train and y_train")
        elif (x or y) and len(pairs) < 2:
            raise ValueError(f"{x} has no labels" if x else f"{y} has no images")
    return pairs[:2]


def _images(name: str, x: Any) -> Any:
    if x.dtype.kind not in "buif" or x.ndim not in (3, 4) or not x.size:
        raise ValueError(f"{name} must hold images, but is {x.dtype} with shape {x.shape}")
    if x.ndim == 3:
        x = x[:, None]
    elif x.shape[3] <= MOST_CHANNELS:
        x = x.transpose(0, 3, 1, 2)
    if x.shape[1] > MOST_CHANNELS or x.shape[2] not in SIDES or x.shape[3] not in SIDES:
        raise ValueError(
            f"{name} has images of shape {x.shape[1:]}: the limits are {MOST_CHANNELS} channels, "
            f"and sides from {SIDES[0]} to {SIDES[-1]}"
        )
    finite = np.isfinite(x.min(axis=(1, 2, 3))) & np.isfinite(x.max(axis=(1, 2, 3)))
    if not finite.all():
        raise ValueError(f"{name}[{finite.argmin()}] holds NaN or infinity")
    return x


def _labels(name: str, y: Any) -> Any:
    """One for each sample, from a vector, a column or one-hot rows."""
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        y = y.argmax(axis=1)
    if y.ndim != 1 or y.dtype.kind not in "buifSU":
        raise ValueError(f"{name} must hold one label for each image, but is {y.dtype} with shape {y.shape}")
    if y.dtype.kind in "uif" and not (valid := (y >= 0) & (y < MOST_CLASSES) & (y == np.floor(y))).all():
        where = valid.argmin()
        raise ValueError(f"{name}[{where}] is {y[where]}, not a class number from 0 to {MOST_CLASSES - 1}")
    return y


def _class_numbers(labels: Any) -> tuple[Any, tuple[str, ...]]:
    """Each label's number, and the names if there are any, which are numbered in sorted order."""
    if labels.dtype.kind not in "SU":
        return labels.astype(np.int64), ()
    names, numbers = np.unique(labels, return_inverse=True)
    if labels.dtype.kind == "S":
        names = np.char.decode(names, "utf-8", "backslashreplace")
    return numbers, tuple(names.tolist())
