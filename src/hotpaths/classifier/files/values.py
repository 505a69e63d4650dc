"""Single fields, as people write them. A fault raises ValueError with the cause."""

import re
import socket
from typing import NamedTuple

import numpy as np

PROTOCOLS = {
    "tcp": 6,
    "udp": 17,
    "icmp": 1,
    "igmp": 2,
    "ipip": 4,
    "dccp": 33,
    "ipv6": 41,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "icmp6": 58,
    "icmpv6": 58,
    "ipv6-icmp": 58,
    "eigrp": 88,
    "ospf": 89,
    "pim": 103,
    "vrrp": 112,
    "sctp": 132,
}
WITH_PORTS = np.isin(np.arange(256), (6, 17, 33, 132, 136))  # TCP, UDP, DCCP, SCTP and UDP-Lite
EXTENSIONS = (0, 43, 44, 60)  # IPv6's hop-by-hop, routing, fragment and destination headers
_DIGITS = {10: re.compile(r"[0-9]{1,40}"), 16: re.compile(r"(0[xX])?[0-9a-fA-F]{1,40}")}


class Header(NamedTuple):
    src: int
    dst: int
    sport: int
    dport: int
    protocol: int  # as in a header's words, with the family


class UnreadError(ValueError):
    """A row is as its tool writes it, but does not hold the whole 5-tuple. Reading goes on after it."""


def number(text: str, name: str, maximum: int, base: int = 10) -> int:
    """In `base`, or hexadecimal after 0x. A protocol may also be named."""
    if name == "protocol" and text.lower() in PROTOCOLS:
        return PROTOCOLS[text.lower()]
    base = 16 if text[:2] in ("0x", "0X") else base
    if base == 10:
        text = text.removesuffix(".0")  # as pandas writes a column that has gaps
    if not _DIGITS[base].fullmatch(text):
        kind = "hexadecimal" if base == 16 else "whole"
        raise ValueError(
            f"the {name} {text[:60]!r} is not a {kind} number" if text else f"the {name} is missing"
        )
    if (value := int(text, base)) > maximum:
        raise ValueError(f"the {name} {text} is above {maximum:{'x' if base == 16 else 'd'}}")
    return value


def address(text: str, name: str, base: int = 10) -> tuple[int, int]:
    """An address, and its number of bits: 32 or 128."""
    if "." not in text and ":" not in text:
        return number(text, name, 2**32 - 1, base), 32
    try:
        packed = socket.inet_pton(socket.AF_INET6 if ":" in text else socket.AF_INET, text)
    except (OSError, ValueError):
        raise ValueError(f"the {name} {text[:60]!r} is not an IPv4 or IPv6 address") from None
    return int.from_bytes(packed), 8 * len(packed)


def is_address(text: str) -> bool:
    """Whether it is an address with dots or colons."""
    try:
        address(text, "")
    except ValueError:
        return False
    return "." in text or ":" in text


def check_family(source_bits: int, destination_bits: int) -> None:
    if source_bits != destination_bits:
        raise ValueError("one address is IPv4 and the other IPv6")
