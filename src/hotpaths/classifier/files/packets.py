"""Find the 5-tuple in a captured frame. Only headers are read, so a capture may have cut the payload off."""

from hotpaths.classifier.model import IPV6, NOT_IP

FiveTuple = tuple[bytes, bytes, int, int, int]

_NOT_IP: FiveTuple = (b"", b"", 0, 0, NOT_IP)

# By pcap link type: where the EtherType is, and where the payload starts.
_ETHER_TYPES = {1: (12, 14), 113: (14, 16), 276: (0, 20)}  # Ethernet, Linux cooked v1 and v2
_BARE_IP = {0: 4, 108: 4, 12: 0, 14: 0, 101: 0, 228: 0, 229: 0}  # loopback and raw: where IP starts
_NEVER_IP = {187, 189, 201, 220, 227, 249, 251, 253, 254}  # Bluetooth, USB, CAN and netlink

_VLAN, _MPLS, _IP, _PPPOE = (0x8100, 0x88A8, 0x9100), (0x8847, 0x8848), (0x0800, 0x86DD), 0x8864
_SNAP = b"\xaa\xaa\x03\x00\x00\x00"
_WITH_PORTS = (6, 17, 33, 132, 136)  # TCP, UDP, DCCP, SCTP and UDP-Lite
_EXTENSIONS, _FRAGMENT = (0, 43, 60), 44  # IPv6's hop-by-hop, routing and destination options


def five_tuple(link: int, frame: bytes) -> FiveTuple:
    try:
        at = _find_ip(link, frame)
        version = 0 if at is None else frame[at] >> 4
        if at is None or version not in (4, 6):
            return _NOT_IP
        src, dst, protocol, ports_at = _ipv4(frame, at) if version == 4 else _ipv6(frame, at)
        family = IPV6 if version == 6 else 0
        if ports_at is None or protocol not in _WITH_PORTS:
            return src, dst, 0, 0, protocol + family
        return src, dst, _short(frame, ports_at), _short(frame, ports_at + 2), protocol + family
    except IndexError:
        raise ValueError(f"its {len(frame)} captured bytes end before the 5-tuple does") from None


def _find_ip(link: int, frame: bytes) -> int | None:
    if link in _BARE_IP:
        return _BARE_IP[link]
    if link in _NEVER_IP:
        return None
    if link not in _ETHER_TYPES:
        raise ValueError(
            f"link type {link} is not supported: Ethernet, Linux cooked, loopback and raw IP are"
        )
    kind_at, at = _ETHER_TYPES[link]
    kind = _short(frame, kind_at)
    while kind in _VLAN:
        kind, at = _short(frame, at + 2), at + 4
    if kind <= 1500 and frame[at : at + 6] == _SNAP:
        kind, at = _short(frame, at + 6), at + 8
    if kind in _MPLS:
        while not frame[at + 2] & 1:  # until the bottom of the label stack
            at += 4
        return at + 4
    if kind == _PPPOE:
        return at + 8 if _short(frame, at + 6) in (0x21, 0x57) else None
    return at if kind in _IP else None


def _ipv4(frame: bytes, at: int) -> tuple[bytes, bytes, int, int | None]:
    """Both addresses, the protocol, and where its header starts, or None in a later fragment."""
    later = _short(frame, at + 6) & 0x1FFF
    addresses = _whole(frame, at + 12, 8)
    return addresses[:4], addresses[4:], frame[at + 9], None if later else at + 4 * max(5, frame[at] & 15)


def _ipv6(frame: bytes, at: int) -> tuple[bytes, bytes, int, int | None]:
    addresses, protocol, later = _whole(frame, at + 8, 32), frame[at + 6], False
    at += 40
    while not later and (protocol in _EXTENSIONS or protocol == _FRAGMENT):
        later = protocol == _FRAGMENT and _short(frame, at + 2) >> 3 != 0
        protocol, at = frame[at], at + (8 if protocol == _FRAGMENT else 8 + 8 * frame[at + 1])
    return addresses[:16], addresses[16:], protocol, None if later else at


def _short(frame: bytes, at: int) -> int:
    return frame[at] << 8 | frame[at + 1]


def _whole(frame: bytes, at: int, size: int) -> bytes:
    if len(frame) < at + size:
        raise IndexError
    return frame[at : at + size]
