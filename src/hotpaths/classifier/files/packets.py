"""Find the 5-tuples in captured frames. Only headers are read, so a capture may have cut the payload off."""

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.files.octets import Bytes, Pointer, big16, big32, byte, copy16, helper, pointer
from hotpaths.classifier.files.values import EXTENSIONS, WITH_PORTS
from hotpaths.classifier.model import IPV6, NOT_IP, UNREAD

# pcap's link types.
_ETHERNET, _COOKED, _COOKED_2 = 1, 113, 276
_LOOPBACK, _RAW = (0, 108), (12, 14, 101, 228, 229)
_NEVER_IP = (187, 189, 201, 220, 227, 249, 251, 253, 254)  # Bluetooth, USB, CAN and netlink
LINKS = {_ETHERNET, _COOKED, _COOKED_2, *_LOOPBACK, *_RAW, *_NEVER_IP}

_IPV4, _IPV6, _PPPOE = 0x0800, 0x86DD, 0x8864
_VLAN, _MPLS = (0x8100, 0x88A8, 0x9100), (0x8847, 0x8848)
_FRAGMENT = 44


@jit
def read_frames(
    capture: Bytes, frames: NDArray[np.int32], words: NDArray[np.uint32], addresses6: Bytes
) -> int:
    """Fill a row of `words` for each (start, end, link type), and 32 bytes of `addresses6` if it is IPv6.

    Returns the OR of the protocol words, which tells whether any is IPV6 or UNREAD.
    """
    data, wide, seen = pointer(capture), pointer(addresses6), 0
    for row in range(len(frames)):
        start, end, link = frames[row, 0], frames[row, 1], frames[row, 2]
        at = _find_ip(data, start, end, link)
        src = dst = ports = 0
        if at < 0:
            protocol = -at
        elif at >= end:
            protocol = UNREAD
        elif byte(data, at) >> 4 == 4:
            protocol, ports = _ipv4(data, at, end)
            if protocol != UNREAD:
                src, dst = big32(data, at + 12), big32(data, at + 16)
        elif byte(data, at) >> 4 == 6:
            protocol, ports = _ipv6(data, at, end)
            if protocol != UNREAD:
                protocol += IPV6
                copy16(data, at + 8, wide, 32 * row)
                copy16(data, at + 24, wide, 32 * row + 16)
        else:
            protocol = NOT_IP
        words[row, 0], words[row, 1], words[row, 2], words[row, 3] = src, dst, ports, protocol
        seen |= protocol
    return seen


@helper
def _find_ip(data: Pointer, at: int, end: int, link: int) -> int:
    """Where the IP header starts, which may be past the end; or else -NOT_IP or -UNREAD."""
    if link == _ETHERNET:
        kind_at, at = at + 12, at + 14
    elif link == _COOKED:
        kind_at, at = at + 14, at + 16
    elif link == _COOKED_2:
        kind_at, at = at, at + 20
    elif link in _LOOPBACK:
        return at + 4
    elif link in _RAW:
        return at
    else:
        return -NOT_IP if link in _NEVER_IP else -UNREAD

    while at <= end:
        kind = big16(data, kind_at)
        if kind in (_IPV4, _IPV6):
            return at
        if kind in _VLAN:
            kind_at, at = at + 2, at + 4
        elif kind in _MPLS:
            while at + 4 <= end and not byte(data, at + 2) & 1:  # until the bottom of the label stack
                at += 4
            return at + 4
        elif kind == _PPPOE:
            return at + 8 if at + 8 > end or big16(data, at + 6) in (0x21, 0x57) else -NOT_IP
        elif kind <= 1500 and at + 6 <= end and big32(data, at) == 0xAAAA0300 and not big16(data, at + 4):
            kind_at, at = at + 6, at + 8  # SNAP
        else:
            return -NOT_IP
    return -UNREAD


@helper
def _ipv4(data: Pointer, at: int, end: int) -> tuple[int, int]:
    """The protocol or UNREAD, and the word of ports."""
    size = 4 * (byte(data, at) & 15)
    if at + 20 > end or size < 20:
        return UNREAD, 0
    if big16(data, at + 6) & 0x1FFF:  # a later fragment
        return byte(data, at + 9), 0
    length = big16(data, at + 2)  # 0 if the network card was left to fill it in
    return _transport(data, byte(data, at + 9), at + size, min(end, at + length) if length else end)


@helper
def _ipv6(data: Pointer, at: int, end: int) -> tuple[int, int]:
    if at + 40 > end:
        return UNREAD, 0
    protocol, at = byte(data, at + 6), at + 40
    while protocol in EXTENSIONS:
        if at + (4 if protocol == _FRAGMENT else 2) > end:
            return UNREAD, 0
        if protocol == _FRAGMENT and big16(data, at + 2) >> 3:
            return byte(data, at), 0
        protocol, at = byte(data, at), at + (8 if protocol == _FRAGMENT else 8 + 8 * byte(data, at + 1))
    return _transport(data, protocol, at, end)


@helper
def _transport(data: Bytes, protocol: int, at: int, end: int) -> tuple[int, int]:
    if not WITH_PORTS[protocol]:
        return protocol, 0
    if at + 4 > end:
        return UNREAD, 0
    return protocol, big16(data, at) | big16(data, at + 2) << 16
