"""One conversation as each tool exports it, and the compiled scanner against the plain reader."""

import ipaddress
import json
import random

import pytest

from hotpaths.classifier import UnreadHeaderWarning, read_headers
from hotpaths.classifier.files.columns import name_columns
from hotpaths.classifier.files.layouts import Table
from hotpaths.classifier.files.scanning import scan
from hotpaths.classifier.model import IPV6, NOT_IP, UNREAD, Headers

A, B, A6, B6 = "10.0.0.1", "192.168.1.2", "2001:db8::1", "2001:db8::2"
TCP, UDP, ICMP, TCP6, ICMP6 = (
    (A, B, 1234, 80, 6),
    (A, B, 53, 54, 17),
    (A, B, 0, 0, 1),
    (A6, B6, 1, 443, 6),
    (A6, B6, 0, 0, 58),
)
FLOWS = [TCP, UDP, ICMP, TCP6, ICMP6]

ZEEK_FLOWS = [
    (A, 1234, B, 80, "tcp"),
    (A, 53, B, 54, "udp"),
    (A, 8, B, 0, "icmp"),
    (A6, 1, B6, 443, "tcp"),
    (A6, 128, B6, 129, "icmp"),
]
ZEEK_NAMES = ["id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto"]
ZEEK_ROWS = "".join('1.5\tCab1\t{}\t{}\t{}\t{}\t{}\tssl,http\t"a #b\n'.format(*flow) for flow in ZEEK_FLOWS)
ZEEK = (
    "#separator \\x09\n#set_separator\t,\n#unset_field\t-\n#path\tconn\n#open\t2027-01-02-03-04-05\n"
    + "\t".join(["#fields", "ts", "uid", *ZEEK_NAMES, "service", "note"])
    + "\n#types\ttime\tstring\taddr\tport\taddr\tport\tenum\tstring\tstring\n"
    + f"{ZEEK_ROWS}#close\t2027-01-02-04-04-05\n"
)
TIME = "2027-01-02 03:04:05"
NFDUMP_ROWS = "".join(
    f"{TIME},{TIME},0.000,{flow},........,0\n"
    for flow in (
        f"{A},{B},1234,80,TCP",
        f"{A},{B},53,54,UDP",
        f"{A},{B},0,2048,ICMP",
        f"{A6},{B6},1,443,TCP",
        f"{A6},{B6},0,32768,ICMP6",
    )
)
NFDUMP_LINES = "".join(
    f"{TIME}.000     00:00:00.000 {flow}        1       28     1\n"
    for flow in (
        f"TCP  {A}:1234  ->  {B}:80",
        f"UDP  {A}:53 <->  {B}:54",
        f"ICMP {A}:0  -> {B}:8.0",
        f"TCP  {A6}.1  -> {B6}.443",
        f"ICMP6 {A6}.0 -> {B6}.128.0",
    )
)
AWS_ROWS = "2 123456789012 eni-0a1 - - - - - - - 17 18 - NODATA\n" + "".join(
    "2 123456789012 eni-0a1 {} {} {} {} {} 2 120 17 18 ACCEPT OK\n".format(*flow) for flow in FLOWS
)
AWS = (
    "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action "
    f"log-status\n{AWS_ROWS}"
)
TSHARK_NAMES = (
    "ip.src ip.dst ipv6.src ipv6.dst tcp.srcport tcp.dstport udp.srcport udp.dstport ip.proto ipv6.nxt"
)
TSHARK = (
    TSHARK_NAMES.replace(" ", "|")
    + f"""
|||||||||
{A}|{B}|||1234|80|||6|
{A}|{B}|||||53|54|17|
{A},{B}|{B},{A}|||||7|9|1,17|
||{A6}|{B6}|1|443||||6
||{A6}|{B6}||||||58
||{A6}|{B6}|1|443||||0
{A}|{B}|{A6}|{B6}|1|443|||41|6
{A}|{B}|{A6}|{B6}|1|443|||6|4
"""
)
TSHARK_FLOWS = [NOT_IP, *FLOWS, TCP6, (A, B, 0, 0, 41), (A6, B6, 0, 0, 4)]

EXPORTS = {
    "Zeek": (ZEEK, FLOWS),
    "Zeek, joined": (
        ZEEK + ZEEK + ZEEK.replace("orig", "x").replace("resp", "orig").replace("id.x", "id.resp"),
        None,
    ),
    "Zeek, no names": (ZEEK_ROWS, FLOWS),
    "zeek-cut": ("".join("\t".join(map(str, flow)) + "\n" for flow in ZEEK_FLOWS), FLOWS),
    "Zeek, JSON": (
        "".join(json.dumps(dict(zip(ZEEK_NAMES, f, strict=True))) + "\n" for f in ZEEK_FLOWS),
        FLOWS,
    ),
    "Zeek, ip_proto": (
        "\t".join(["#fields", *ZEEK_NAMES, "ip_proto"]) + f"\n{A}\t0\t{B}\t0\tunknown_transport\t2\n",
        [(A, B, 0, 0, 2)],
    ),
    "nfdump, CSV": (
        f"ts,te,td,sa,da,sp,dp,pr,flg,fwd\n{NFDUMP_ROWS}Summary\n"
        "flows,bytes,packets,avg_bps,avg_pps,avg_bpp\n5,9,5,3,1,39\n",
        FLOWS,
    ),
    "nfdump, quiet CSV": (NFDUMP_ROWS, FLOWS),
    "nfdump, newer CSV": (
        f"firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort\n{TIME},0.0,1,{A},0,{B},8.0\n",
        [ICMP],
    ),
    "nfdump, JSON": (
        json.dumps([{"proto": 1, "icmp_type": 8, "src4_addr": A, "dst4_addr": B}] * 2, indent=1),
        [ICMP] * 2,
    ),
    "nfdump, no flows": ("ts,te,td,sa,da,sp,dp,pr\nNo matching flows\n", []),
    "nfdump, lines": (
        f"Date first seen  Duration Proto  Src IP Addr:Port  Dst IP Addr:Port  Flows\n"
        f"{NFDUMP_LINES}Summary: total flows: 5\nSys: 0.0s\n",
        FLOWS,
    ),
    "nfdump, quiet lines": (NFDUMP_LINES, FLOWS),
    "AWS": (AWS + AWS, [NOT_IP, *FLOWS] * 2),
    "AWS, no names": (AWS_ROWS, [NOT_IP, *FLOWS]),
    "AWS, CloudWatch": (
        "".join(f"2027-01-02T03:04:05.000Z {row}\n" for row in AWS_ROWS.splitlines()),
        [NOT_IP, *FLOWS],
    ),
    "tshark, tabs": (TSHARK.replace("|", "\t"), TSHARK_FLOWS),
    "tshark, spaces": (TSHARK.replace("|", " "), TSHARK_FLOWS),
    "tshark, commas": (TSHARK.replace("|", ","), TSHARK_FLOWS),
    "tshark, quoted": (
        "".join('"' + row.replace("|", '","') + '"\n' for row in TSHARK.splitlines()),
        TSHARK_FLOWS,
    ),
    "tshark, no names": (
        f"\t\t\t\t\t\t\n{A}\t{B}\t1234\t80\t\t\t6\n{A}\t{B}\t\t\t53\t54\t17\n",
        [NOT_IP, TCP, UDP],
    ),
}


def flows(headers):
    found = []
    for row, (src, dst, ports, protocol) in enumerate(headers.words.tolist()):
        if protocol & IPV6:
            src, dst = (address.ljust(16, b"\0") for address in headers.addresses6[row])
        flow = (
            *(str(ipaddress.ip_address(end)) for end in (src, dst)),
            ports & 0xFFFF,
            ports >> 16,
            protocol & 255,
        )
        found.append(protocol if protocol in (NOT_IP, UNREAD) else flow)
    return found


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_gives_its_flows(tmp_path, tool):
    text, expected = EXPORTS[tool]
    if expected is None:
        expected = FLOWS * 2 + [(dst, src, dport, sport, proto) for src, dst, sport, dport, proto in FLOWS]
    (tmp_path / "export").write_text(text)
    assert flows(read_headers(tmp_path / "export")) == expected


@pytest.mark.parametrize(
    ("before", "row", "cause"),
    [
        (f"ip.src,ip.dst,tcp.srcport,tcp.dstport,ip.proto\n{A},{B},1,2,6\n", row, cause)
        for row, cause in {
            f"{A},{B},,,17": "lacks the ports of protocol 17",
            f"{A},{B},1,2,17": "lacks the ports of protocol 17",  # TCP in a tunnel
            ",,1,2,": "ports but no addresses",
            f"{A},{A},{B},{B},1,1,2,2,4,6": "more cells",
        }.items()
    ]
    + [
        (ZEEK, f"1\tC\t{A}\t0\t{B}\t0\tunknown_transport\t-\t-", "Zeek gives the protocol as"),
        (NFDUMP_LINES, f"{TIME} TCP 2001:db..b::1234.1 -> {B6}.443 1", "shortened an IPv6 address"),
    ],
    ids=range(6),
)
def test_a_row_without_its_whole_5_tuple_is_unread_in_its_place(tmp_path, before, row, cause):
    (tmp_path / "export").write_text(f"{before}{row}\n{before}")
    with pytest.warns(UnreadHeaderWarning, match=f"line {before.count(chr(10)) + 1}: .*{cause}"):
        found = flows(read_headers(tmp_path / "export"))
    half = found[: len(found) // 2]
    assert found == [*half, UNREAD, *half]
    assert UNREAD not in half


@pytest.mark.parametrize("separator", ", \t")
@pytest.mark.parametrize(
    ("names", "base"),
    [
        ("src dst sport dport proto", 16),
        ("note proto src dst sport dport", 10),
        (" ".join(ZEEK_NAMES), 10),
        ("ip.src ip.dst tcp.srcport tcp.dstport udp.srcport udp.dstport ip.proto note", 10),
    ],
)
def test_the_scanner_reads_a_row_as_the_table_does_or_leaves_it(names, base, separator):
    rng, table = (
        random.Random(0),
        Table(name_columns(tuple(names.split())), separator, base, named=base == 10),
    )

    def row():
        addresses = rng.choice(
            [[A, "255.0.19.200"], ["7", "0xA0"], [A6, "::", "1::", "::F", "1:2:3:4:5:6:7:8"]]
        )
        ports, protocols = (
            ["0", "80", "65535", "53.0", "", "", "-"],
            ["6", "17", "1", "0", "TCP", "icmp6", "ah"],
        )
        choices = [addresses, addresses, ports, ports, protocols, ["x", "a b", '"a,b"', ""]]
        cells = [rng.choice(choices[field]) for field in table.columns.fields]
        line = list(
            separator.join(rng.choice(["{}", "{}", "{}", '"{}"', " {}"]).format(cell) for cell in cells)
        )
        for _ in range(rng.choice([0, 1, 1, 2])):
            at = rng.randrange(len(line))
            line[at : at + rng.randrange(2)] = rng.choice('0019af:.x-#;/, \t"')
        return "".join(line)

    lines = [row() for _ in range(4000)]
    words, addresses6, left = scan("".join(f"{line}\n" for line in lines).encode(), len(lines), table)
    read = sorted(set(range(len(lines))) - set(left[:, 0].tolist()))
    assert len(words) == len(lines)
    assert read or (table.columns.tool, separator) == ("tshark", " ")
    for at in read:
        src, dst, sport, dport, protocol = table.read(lines[at])
        family = ipaddress.IPv6Address if protocol & IPV6 else ipaddress.IPv4Address
        expected = str(family(src)), str(family(dst)), sport, dport, protocol & 255
        assert flows(Headers(words, addresses6)[at : at + 1]) == [expected], lines[at]
