"""Rules and packet headers, checked once when they are made.

Every search sees five 32-bit fields. The address family is folded into the protocol, and an IPv6 address is
replaced by its rank among the addresses at which the rules' ranges begin and end.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hotpaths._extras import require

FIELDS = ("source address", "destination address", "source port", "destination port", "protocol")
MAXIMA = (2**32 - 1, 2**32 - 1, 65535, 65535, 255)
MAX_RULES = 1_000_000

IPV6 = 0x100  # added to the protocol
NOT_IP = 0x200  # in place of it; no rule matches
UNREAD = 0x400  # likewise, where a file does not hold the whole 5-tuple
ADDRESS6 = np.dtype("S16")  # big-endian, so that it sorts as the number does


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules in priority order. Rule i matches when low[i] <= header <= high[i] in all five fields."""

    low: NDArray[np.uint32]  # (rules, 5)
    high: NDArray[np.uint32]  # (rules, 5)
    values: NDArray[np.uint8]  # (rules,)
    boundaries: NDArray[np.bytes_] | None = None  # sorted IPv6 addresses, if any rule has them

    def __len__(self) -> int:
        return len(self.low)


@dataclass(frozen=True, eq=False)
class Headers:
    """Packet headers, 16 bytes each: source, destination, source port | destination port << 16, protocol."""

    words: Any  # (headers, 4) uint32, in numpy or on a GPU in cupy
    addresses6: NDArray[np.bytes_] | None = None  # (headers, 2), for the rows that are IPv6

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: slice) -> "Headers":
        words = self.words[rows]
        wide = None if self.addresses6 is None else self.addresses6[rows].reshape(-1, 2)
        return Headers((words if words.flags.c_contiguous else words.copy()).reshape(-1, 4), wide)

    @property
    def on_device(self) -> bool:
        return not isinstance(self.words, np.ndarray)

    @property
    def unread(self) -> Any:
        """True where the file did not hold a header's whole 5-tuple. Such a header matches no rule."""
        return self.words[:, 3] == UNREAD

    def to_device(self) -> "Headers":
        """A copy on the current CUDA device. A GPU classifier leaves its answers there too."""
        if self.addresses6 is not None:
            raise ValueError("IPv6 headers cannot be kept on the device: classify them from host memory")
        return Headers(require("cupy").asarray(self.words))

    def columns(self) -> tuple[Any, ...]:
        """The five fields of IPv4 headers, in the order that `make_headers` takes them."""
        src, dst, ports, proto = self.words.T
        return src, dst, ports & np.uint32(0xFFFF), ports >> np.uint32(16), proto

    def words_for(self, rules: Rules) -> Any:
        """The words to search for, with IPv6 addresses ranked as those of `rules` are."""
        if self.addresses6 is None or rules.boundaries is None:
            return self.words
        words, wide = self.words.copy(), (self.words[:, 3] & IPV6) != 0
        words[wide, :2] = np.searchsorted(rules.boundaries, self.addresses6[wide], side="right")
        return words


def make_headers(src: Any, dst: Any, sport: Any, dport: Any, proto: Any) -> Headers:
    """IPv4 headers from five integer arrays of one length. A scalar stands for every header.

    If any array is on a GPU, in cupy or torch, the headers are made there.
    """
    fields = src, dst, sport, dport, proto
    xp = require("cupy") if any(hasattr(field, "__cuda_array_interface__") for field in fields) else np
    columns = [
        _checked(xp.asarray(f), name, top) for f, name, top in zip(fields, FIELDS, MAXIMA, strict=True)
    ]
    lengths = {len(column) for column in columns if column.ndim}
    if len(lengths) > 1:
        raise ValueError(f"the header fields have different lengths: {sorted(lengths)}")
    return Headers(pack(columns, lengths.pop() if lengths else 1, xp))


def pack(columns: Any, count: int, xp: Any = np) -> Any:
    """Header words from five columns that are known to be in range."""
    words = xp.empty((count, 4), np.uint32)
    words[:, 0], words[:, 1], words[:, 3] = columns[0], columns[1], columns[4]
    words[:, 2] = columns[2] | columns[3] << 16
    return words


def with_addresses6(words: NDArray[np.uint32], addresses6: NDArray[np.bytes_]) -> Headers:
    """Headers from a reader's arrays, in which only the IPv6 rows of `addresses6` have been written."""
    narrow = (words[:, 3] & IPV6) == 0
    if narrow.all():
        return Headers(words)
    addresses6[narrow] = b""
    return Headers(words, addresses6)


def join(parts: Sequence[Headers]) -> Headers:
    words = np.concatenate([np.empty((0, 4), np.uint32), *(part.words for part in parts)])
    if all(part.addresses6 is None for part in parts):
        return Headers(words)
    wide = [np.zeros((len(p), 2), ADDRESS6) if p.addresses6 is None else p.addresses6 for p in parts]
    return Headers(words, np.concatenate(wide))


def make_rules(low: ArrayLike, high: ArrayLike, values: ArrayLike = 0) -> Rules:
    """IPv4 rules from inclusive bounds of shape (rules, 5), and a value byte for each."""
    low, high = np.asarray(low), np.asarray(high)
    if low.ndim != 2 or low.shape[1] != 5 or high.shape != low.shape:
        raise ValueError(f"low and high must both have shape (rules, 5); got {low.shape} and {high.shape}")
    check_rule_count(len(low))
    low, high = (
        np.stack([_checked(*column) for column in zip(bound.T, FIELDS, MAXIMA, strict=True)], axis=1)
        for bound in (low, high)
    )
    for rule, field in np.argwhere(low > high)[:1]:
        raise ValueError(f"rule {rule} has a reversed {FIELDS[field]} range")
    values = _checked(np.asarray(values), "value", 255)
    return Rules(low, high, np.broadcast_to(values, len(low)).astype(np.uint8))


def with_ipv6(rules: Rules, ranges: dict[int, list[int]]) -> Rules:
    """Make some rules IPv6 ones. `ranges` has their low and high source, then low and high destination."""
    if not ranges:
        return rules
    rows = list(ranges)
    ends = np.array([[end.to_bytes(16) for end in ranges[row]] for row in rows], ADDRESS6)
    after = [(end + 1).to_bytes(16) for row in rows for end in ranges[row][1::2] if end + 1 < 2**128]
    boundaries = np.unique(np.concatenate([ends[:, ::2].ravel(), np.array(after, ADDRESS6)]))
    ranks = np.searchsorted(boundaries, ends, side="right")
    low, high = rules.low.copy(), rules.high.copy()
    for bound, addresses in ((low, ranks[:, ::2]), (high, ranks[:, 1::2])):
        bound[rows, :2] = addresses
        bound[rows, 4] += IPV6
    return dataclasses.replace(rules, low=low, high=high, boundaries=boundaries)


def check_rule_count(count: int) -> None:
    if count > MAX_RULES:
        raise ValueError(f"a rule set may have at most {MAX_RULES:,} rules")


def _checked(array: Any, name: str, maximum: int) -> Any:
    if array.ndim > 1:
        raise ValueError(f"the {name} must be one-dimensional; got shape {array.shape}")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"the {name} must be an integer from 0 to {maximum}; got type {array.dtype}")
    if array.size and (int(array.min()) < 0 or int(array.max()) > maximum):
        at = int(array.argmin() if int(array.min()) < 0 else array.argmax())
        raise ValueError(f"the {name} at index {at} is {array.ravel()[at]}, outside 0 to {maximum}")
    return array.astype(np.uint32, copy=False)
