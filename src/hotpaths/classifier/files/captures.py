"""pcap and pcapng captures. Compiled loops walk the packets, and stop at the records that describe them."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.files import packets
from hotpaths.classifier.files.octets import Bytes, Pointer, big32, helper, little32, pointer
from hotpaths.classifier.files.source import FaultHandler, InputError, PathLike, Window
from hotpaths.classifier.model import ADDRESS6, IPV6, UNREAD, Headers, with_addresses6

Frames = NDArray[np.int32]  # (frames, 3): start, end and link type

_PCAPNG = b"\x0a\x0d\x0d\x0a"
# Each big-endian magic number, with the size of a packet's head: microseconds, nanoseconds, patched.
_PCAP = {b"\xa1\xb2\xc3\xd4": 16, b"\xa1\xb2\x3c\x4d": 16, b"\xa1\xb2\xcd\x34": 24}
MAGIC = {_PCAPNG, *_PCAP, *(magic[::-1] for magic in _PCAP)}

_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 0x0A0D0D0A, 1, 2, 3, 6  # pcapng's blocks
_LARGEST_RECORD = 1 << 24
_MOST_FRAMES = 1 << 14  # in a piece
# Why a walk stopped.
_FULL, _INCOMPLETE, _DESCRIPTION, _DAMAGED = range(4)
_DAMAGE = "the file is damaged: a record's lengths or interface cannot be right"


def read(path: PathLike, window: Window, report: FaultHandler) -> Iterator[Headers]:
    """One header for each packet."""
    capture = _Pcapng() if window.peek(4) == _PCAPNG else _Pcap()
    frames, done, stop = np.empty((_MOST_FRAMES, 3), np.int32), 0, _DESCRIPTION
    try:
        while stop != _INCOMPLETE or window.extend():
            if stop == _DAMAGED:
                raise ValueError(_DAMAGE)
            if stop == _DESCRIPTION and not capture.describe(window):
                break
            data = np.frombuffer(window.data, np.uint8)
            count, size, stop = capture.walk(data, frames)
            if count:
                yield _headers(data, frames[:count], done + 1, report)
            window.drop(size)
            done += count
    except ValueError as error:
        raise InputError(path, f"packet {done + 1}", str(error)) from None
    if window.data:
        report(f"packet {done + 1}", "the file ends in the middle of a record, which has no answer")


def _headers(data: Bytes, frames: Frames, first: int, report: FaultHandler) -> Headers:
    words, addresses6 = np.empty((len(frames), 4), np.uint32), np.empty((len(frames), 2), ADDRESS6)
    seen = packets.read_frames(data, frames, words, addresses6.view(np.uint8))
    if seen & UNREAD:
        rows = np.flatnonzero(words[:, 3] == UNREAD)
        for link, at in zip(*np.unique(frames[rows, 2], return_index=True), strict=True):
            cut = "the packet is malformed, or was captured too short to hold its 5-tuple"
            report(f"packet {first + rows[at]}", cut if link in packets.LINKS else _unsupported(link))
    return with_addresses6(words, addresses6) if seen & IPV6 else Headers(words)


def _unsupported(link: int) -> str:
    return f"link type {link} is not supported: Ethernet, Linux cooked, loopback and raw IP are"


class _Pcap:
    def describe(self, window: Window) -> bool:
        """Take a file's header, which comes again where files were joined. False if it is cut off."""
        if len(head := window.peek(24)) < 24:
            return False
        self._big = head[:4] in _PCAP
        self._head_size = _PCAP[head[:4] if self._big else head[3::-1]]
        self._link = int.from_bytes(head[20:], _order(self._big)) & 0xFFFF  # the rest describes the checksum
        if self._link not in packets.LINKS:
            raise ValueError(_unsupported(self._link))
        window.drop(24)
        return True

    def walk(self, data: Bytes, frames: Frames) -> tuple[int, int, int]:
        return _walk_pcap(data, self._big, self._head_size, self._link, frames)


class _Pcapng:
    def describe(self, window: Window) -> bool:
        """Take a section's or an interface's block. False if it is cut off."""
        if len(head := window.peek(12)) < 12:
            return False
        if section := head[:4] == _PCAPNG:
            self._big, self._interfaces = head[8:] == b"\x1a\x2b\x3c\x4d", np.empty((0, 2), np.int64)
        order = _order(self._big)
        length = int.from_bytes(head[4:8], order)
        if not 20 <= length <= _LARGEST_RECORD:
            raise ValueError(_DAMAGE)
        if len(block := window.peek(length)) < length:
            return False
        if block[-4:] != block[4:8]:
            raise ValueError(_DAMAGE)
        if not section:
            link, snap_length = int.from_bytes(block[8:10], order), int.from_bytes(block[12:16], order)
            self._interfaces = np.vstack([self._interfaces, [link, snap_length or _LARGEST_RECORD]])
        window.drop(length)
        return True

    def walk(self, data: Bytes, frames: Frames) -> tuple[int, int, int]:
        return _walk_pcapng(data, self._big, self._interfaces, frames)


def _order(big: bool) -> Literal["big", "little"]:
    return "big" if big else "little"


_PCAP_WORDS = tuple(int.from_bytes(magic) for magic in sorted(MAGIC - {_PCAPNG}))


@jit
def _walk_pcap(capture: Bytes, big: bool, head_size: int, link: int, frames: Frames) -> tuple[int, int, int]:
    """List the whole packets in `frames`. Returns their number, their bytes, and why it stopped."""
    data, at = pointer(capture), 0
    for count in range(len(frames)):
        if at + head_size > len(capture):
            return count, at, _INCOMPLETE
        length = _word(data, at + 8, big)
        if length == 0 and big32(data, at) in _PCAP_WORDS:  # a file's header has zeros there
            return count, at, _DESCRIPTION
        if length > _LARGEST_RECORD:
            return count, at, _DAMAGED
        end = at + head_size + length
        if end > len(capture):
            return count, at, _INCOMPLETE
        frames[count, 0], frames[count, 1], frames[count, 2] = at + head_size, end, link
        at = end
    return len(frames), at, _FULL


@jit
def _walk_pcapng(capture: Bytes, big: bool, interfaces: NDArray, frames: Frames) -> tuple[int, int, int]:
    """As `_walk_pcap`. `interfaces` has each one's link type and snap length."""
    data, count, at = pointer(capture), 0, 0
    while count < len(frames):
        if at + 12 > len(capture):
            return count, at, _INCOMPLETE
        kind, length = _word(data, at, big), _word(data, at + 4, big)
        if kind in (_SECTION, _INTERFACE):
            return count, at, _DESCRIPTION
        if not 12 <= length <= _LARGEST_RECORD:
            return count, at, _DAMAGED
        if at + length > len(capture):
            return count, at, _INCOMPLETE
        end = at + length - 4
        if _word(data, end, big) != length:
            return count, at, _DAMAGED
        if kind in (_PACKET, _OLD_PACKET, _SIMPLE_PACKET):
            start = at + (12 if kind == _SIMPLE_PACKET else 28)
            interface = 0 if kind == _SIMPLE_PACKET else _word(data, at + 8, big)
            if kind == _OLD_PACKET:
                interface = interface >> 16 if big else interface & 0xFFFF
            if start > end or interface >= len(interfaces):
                return count, at, _DAMAGED
            if kind == _SIMPLE_PACKET:
                size = min(_word(data, at + 8, big), interfaces[0, 1], end - start)
            else:
                size = _word(data, at + 20, big)
            if start + size > end:
                return count, at, _DAMAGED
            frames[count, 0], frames[count, 1], frames[count, 2] = (
                start,
                start + size,
                interfaces[interface, 0],
            )
            count += 1
        at += length
    return count, at, _FULL


@helper
def _word(data: Pointer, at: int, big: bool) -> int:
    return big32(data, at) if big else little32(data, at)
