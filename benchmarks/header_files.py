"""IPv4 headers as each kind of file. The benchmarks depend on these bytes, so they must never change."""

import struct

import numpy as np

KINDS = ["trace", "csv", "pcap", "pcapng"]

_FRAME = np.dtype(
    {
        "names": ["ether_type", "version", "length", "protocol", "src", "dst", "sport", "dport"],
        "formats": [">u2", "u1", ">u2", "u1", ">u4", ">u4", ">u2", ">u2"],
        "offsets": [12, 14, 16, 23, 26, 30, 34, 36],
        "itemsize": 60,  # Ethernet's smallest
    }
)


def contents(kind, src, dst, sport, dport, proto):
    """Every packet is UDP if `proto` is 17, or else TCP, so that a capture holds its ports."""
    proto = np.where(proto == 17, 17, 6)
    if kind == "trace":
        return _lines("%d\t%d\t%d\t%d\t%d\t0\n", src, dst, sport, dport, proto)
    if kind == "csv":
        octets = [address >> shift & 255 for address in (src, dst) for shift in (24, 16, 8, 0)]
        rows = _lines("%d.%d.%d.%d,%d.%d.%d.%d,%d,%d,%d\n", *octets, sport, dport, proto)
        return b"src,dst,sport,dport,proto\n" + rows.replace(b",6\n", b",tcp\n").replace(b",17\n", b",udp\n")
    frames = np.zeros(len(src), _FRAME)
    for name, value in zip(_FRAME.names, (0x0800, 0x45, 46, proto, src, dst, sport, dport), strict=True):
        frames[name] = value
    if kind == "pcap":
        start = struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
        return start + _records(struct.pack("<4I", 0, 0, 60, 60), frames, b"")
    start = struct.pack("<3I2HqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28) + struct.pack(
        "<5I", 1, 20, 1, 0, 20
    )
    return start + _records(struct.pack("<7I", 6, 92, 0, 0, 0, 60, 60), frames, struct.pack("<I", 92))


def _lines(template, *columns):
    return (template * len(columns[0]) % tuple(np.column_stack(columns).ravel().tolist())).encode()


def _records(head, frames, tail):
    head, tail = (np.tile(np.frombuffer(part, np.uint8), (len(frames), 1)) for part in (head, tail))
    return np.hstack([head, frames.view(np.uint8).reshape(len(frames), -1), tail]).tobytes()
