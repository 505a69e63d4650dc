"""Rows of `tshark -T fields`. Each protocol has its own columns, and a cell lists nested headers' values."""

from collections.abc import Mapping, Sequence

from hotpaths.classifier.files.values import EXTENSIONS, WITH_PORTS, UnreadError, is_address, number

_FAMILIES = (("ip.src", "ip.dst", "ip.proto"), ("ipv6.src", "ipv6.dst", "ipv6.nxt"))
_TRANSPORTS = {6: "tcp", 17: "udp", 33: "dccp", 132: "sctp"}
_ENDS = ("srcport", "dstport")
_TUNNELLING = {"4": 2, "41": 2, "47": 2, "17": 1}  # how surely a protocol is the outer one of two

PROTOCOL_OF = {f"{name}.{end}": protocol for protocol, name in _TRANSPORTS.items() for end in _ENDS}
FIELD_OF = {name: field for family in _FAMILIES for name, field in zip(family, (0, 1, 4), strict=True)} | {
    name: 2 + name.endswith("dstport") for name in PROTOCOL_OF
}
ADVICE = "Give tshark -T fields -E header=y, and -e for ip.src, ip.dst, ip.proto, tcp.srcport and tcp.dstport"


def five(row: Mapping[str, str]) -> list[str]:
    """The outer header's fields, or five dashes if the packet is not IP."""

    nested = len(" ".join(row.get(family[0], "") for family in _FAMILIES).replace(",", " ").split()) > 1

    def outer(name: str) -> str:
        return row.get(name, "").partition(",")[0] if nested else row.get(name, "")

    ports = {protocol: [outer(f"{name}.{end}") for end in _ENDS] for protocol, name in _TRANSPORTS.items()}
    ports = {protocol: pair for protocol, pair in ports.items() if any(pair)}
    families = [texts for family in _FAMILIES if any(texts := [outer(name) for name in family])]
    if not families:
        if ports:
            raise UnreadError("the row has ports but no addresses: add ipv6.src, ipv6.dst and ipv6.nxt")
        return ["-"] * 5
    ranks = [_TUNNELLING.get(family[2], 0) for family in families]
    if ranks.count(max(ranks)) > 1:
        raise UnreadError("the row does not show whether IPv4 or IPv6 is the outer header")
    src, dst, text = families[ranks.index(max(ranks))]

    protocol = number(text, "protocol", 255) if text else None
    if protocol is None or (":" in src and protocol in EXTENSIONS):
        if len(ports) != 1 or nested:
            raise UnreadError("the row lacks the protocol, as after an IPv6 extension header")
        (protocol,) = ports
    if WITH_PORTS[protocol] and protocol not in ports:
        raise UnreadError(
            f"the row lacks the ports of protocol {protocol}: a fragment, or fields not exported"
        )
    return [src, dst, *ports.get(protocol, ("", "")), str(protocol)]


def regroup(names: Sequence[str], cells: Sequence[str]) -> list[str]:
    """A cell for each name, where the commas between nested headers' values were taken for separators."""
    addresses = [cell for cell in cells if is_address(cell)]
    wide = sum(":" in address for address in addresses)
    layers = {"ip": (len(addresses) - wide) // 2, "ipv6": wide // 2}
    sizes = [max(1, layers.get(name.partition(".")[0], 1)) for name in names]
    if sum(sizes) != len(cells):
        raise UnreadError("the row has more cells than there are names: give tshark -E quote=d")
    rest = iter(cells)
    return [",".join(next(rest) for _ in range(size)) for size in sizes]
