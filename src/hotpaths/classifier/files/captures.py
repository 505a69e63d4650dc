"""pcap and pcapng captures, through dpkt."""

import itertools
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from hotpaths.classifier.files import packets
from hotpaths.classifier.files.source import InputError, PathLike
from hotpaths.classifier.model import ADDRESS6, IPV6, Headers, pack

_PCAPNG = b"\x0a\x0d\x0d\x0a"
_PCAP = (b"\xa1\xb2\xc3\xd4", b"\xa1\xb2\x3c\x4d", b"\xa1\xb2\xcd\x34")  # microseconds, nanoseconds, patched
MAGIC = {_PCAPNG, *_PCAP, *(magic[::-1] for magic in _PCAP)}

_PIECE = 16_384  # packets
_LARGEST_RECORD = 1 << 24
_CUT_OFF = "the file ends in the middle of this packet"


def read(path: PathLike, file: Any) -> Iterator[Headers]:
    """One header for each packet."""
    import dpkt

    frames = (_pcapng if file.peek(4)[:4] == _PCAPNG else _pcap)(_Exact(file))
    for start in itertools.count(1, _PIECE):
        rows: list[packets.FiveTuple] = []
        try:
            rows.extend(itertools.starmap(packets.five_tuple, itertools.islice(frames, _PIECE)))
        except (ValueError, dpkt.Error) as error:
            raise InputError(
                path, f"packet {start + len(rows)}", str(error) or "the file is damaged"
            ) from None
        if not rows:
            return
        yield _headers(rows)


def _headers(rows: list[packets.FiveTuple]) -> Headers:
    src, dst, *rest = zip(*rows, strict=True)
    addresses, numbers = np.array([src, dst], ADDRESS6).T.copy(), np.array(rest, np.uint32)
    wide = (numbers[2] & IPV6) != 0
    narrow = addresses.view(">u4")[:, ::4] * ~wide[:, None]
    return Headers(pack([*narrow.T, *numbers], len(rows)), addresses if wide.any() else None)


def _pcap(file: Any) -> Iterator[tuple[int, bytes]]:
    from dpkt import pcap

    reader = pcap.Reader(file)
    link = reader.datalink() & 0xFFFF  # the upper bits describe the checksum
    for _, frame in reader:
        if not frame:
            raise ValueError(_CUT_OFF)
        yield link, frame


def _pcapng(file: Any) -> Iterator[tuple[int, bytes]]:
    """dpkt's own reader knows only the first interface's link type, so walk the blocks here."""
    from dpkt import pcapng

    links: list[int] = []
    order: Any = "little"

    def parse(name: str) -> Any:
        """The fixed part alone: dpkt would also decode comments, which need not be valid text."""
        kind = getattr(pcapng, name + "LE" * (order == "little"))
        fixed = kind()
        pcapng.dpkt.Packet.unpack(fixed, block)
        return fixed

    while block := file.read(12):
        if block[:4] == _PCAPNG:
            links, order = [], "little" if block[8:] == b"\x4d\x3c\x2b\x1a" else "big"
        kind, length = int.from_bytes(block[:4], order), int.from_bytes(block[4:8], order)
        block += file.read(length - 12)
        if block[-4:] != block[4:8]:
            raise ValueError("the file is damaged: a block's two lengths differ")
        if kind == pcapng.PCAPNG_BT_IDB:
            links.append(parse("InterfaceDescriptionBlock").linktype)
            continue
        if kind in (pcapng.PCAPNG_BT_EPB, pcapng.PCAPNG_BT_PB):
            head = parse("EnhancedPacketBlock" if kind == pcapng.PCAPNG_BT_EPB else "PacketBlock")
            interface, frame = head.iface_id, block[28:-4][: head.caplen]
        elif kind == pcapng.PCAPNG_BT_SPB:
            interface, frame = 0, block[12:-4][: int.from_bytes(block[8:12], order)]
        else:
            continue
        if interface >= len(links):
            raise ValueError(f"the file is damaged: interface {interface} is not described")
        yield links[interface], frame


class _Exact:
    """A file whose reads are whole. dpkt would take a cut-off last packet for a short one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.name = ""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_RECORD:
            raise ValueError(f"the file is damaged: a record claims {size:,} bytes")
        data = self._file.read(size)
        if 0 < len(data) < size:
            raise ValueError(_CUT_OFF)
        return data
