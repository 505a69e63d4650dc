import gzip
import ipaddress
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotpaths.classifier import (
    Classifier,
    UnusedColumnWarning,
    generate,
    read_headers,
    read_rules,
    stream_headers,
    write_headers,
    write_rules,
)
from hotpaths.classifier.files import source

HEADERS = [[0x0A000001, 0xC0A80102, 1234, 80, 6], [0x0A000002, 0xC0A80103, 0, 0, 1]]
RULE = [[0x0A000000, 0, 0, 80, 6], [0x0AFFFFFF, 0xFFFFFFFF, 65535, 90, 6]]
ROW = "10.0.0.1,192.168.1.2,1234,80,6\n"
SAVED_AS = {
    "plain": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "upper": bytes.upper,
    "gaps": lambda data: b"\n# note\n" + data.replace(b"\n", b"\n \n"),
    "title": lambda data: b"Export of 2027-01-02\n\n" + data,
    "unended": bytes.rstrip,
    "gzip": gzip.compress,
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "input"

    def write(data):
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    return write


def rows(headers):
    return np.column_stack(headers.columns()).tolist()


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(
    "text",
    [
        "167772161\t3232235778\t1234\t80\t6\t0\t7\n167772162\t3232235779\t0\t0\t1\t0\t9\n",
        "167772161 3232235778 1234 80 6\n167772162  3232235779 0 0 1 # ping\n",
        "0a000001 c0a80102 04d2 0050 06\na000002 c0a80103 0 0 1\n",
        "0x0a000001 0xc0a80102 1234 80 6 0\n0x0a000002 0xc0a80103 0 0 1 0\n",
        "10.0.0.1,192.168.1.2,1234,80,tcp\n10.0.0.2,192.168.1.3,,,icmp\n",
        'Info,Protocol,Dst Port,src_port,Destination,"Source IP"\n'
        '"a, ""b"", #c",6,80.0,1234,192.168.1.2,"10.0.0.1"\n,,,,,\n'
        ",1,,,192.168.1.3,10.0.0.2,\n",
        "src;dst;sport;dport;proto\n10.0.0.1; 192.168.1.2 ;1234;80;6\n10.0.0.2;192.168.1.3;0;0;1\n",
        "ip.src\tip.dst\ttcp.srcport\ttcp.dstport\tip.proto\n10.0.0.1\t192.168.1.2\t1234\t80\t6\n"
        "10.0.0.2\t192.168.1.3\t\t\t1\n",
        "10.0.0.1\t192.168.1.2\t1234\t80\t6\n10.0.0.2\t192.168.1.3\t\t\t1\n",
        "10.0.0.1\t\t192.168.1.2\t1234\t80\t6\n; off\n// off\n10.0.0.2\t192.168.1.3\t0\t0\t1\n",
        "# dst,src,dport,sport,proto\n192.168.1.2,10.0.0.1,80,1234,6\n192.168.1.3,10.0.0.2,0,0,1\n",
        "# Columns: dst src dport sport proto\nc0a80102 0a000001 50 4d2 6\nc0a80103 0a000002 0 0 1\n",
        "# src dst sport dport proto\n167772161 3232235778 1234 80 6 0\n167772162 3232235779 0 0 1 0\n",
        "# format src dst sport dport proto\n"
        "167772161 3232235778 1234 80 6 0\n167772162 3232235779 0 0 1 0\n",
        "# <src ip> <dst ip> <src port> <dst port> <proto>\n"
        "0a000001 c0a80102 4d2 50 6\na000002 c0a80103 0 0 1\n",
        "a,b,c,e,src,dst,sport,dport,proto\n,,,,10.0.0.1,192.168.1.2,1234,80,6\n,,,,10.0.0.2,192.168.1.3,,,1\n",
        "src dst sport dport proto\n0a000001 c0a80102 04d2 0050 06\n0a000002 c0a80103 0000 0000 01\n",
        "Flows of 10.0.0.1, 5 Jan 2027\nsrc_host,dst_host,proto_name,src_l4_port,dst_l4_port\n"
        "10.0.0.1,192.168.1.2,tcp,1234,80\n10.0.0.2,192.168.1.3,icmp,-,-\n",
        "src,dst,sport,dport,proto\n10.0.0.1,192.168.1.2,1234,80,6\nsrc,dst,sport,dport,proto\n"
        "dst;src;proto;sport;dport\n192.168.1.3;10.0.0.2;1;0;0\n",
    ],
)
def test_headers_as_people_save_them(file, text, saved_as):
    assert rows(read_headers(file(SAVED_AS[saved_as](text.encode())))) == HEADERS


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(
    "text",
    [
        "@10.0.0.0/8\t0.0.0.0/0\t0 : 65535\t80 : 90\t0x06/0xFF\t0x0000/0x0000\t\n",
        "@10.1.2.3/8 9.9.9.9/0 0:65535 80:90 6/255\n",
        '"@10.0.0.0/8";0.0.0.0/0;0 : 65535;80 : 90;0x06/0xFF\n',
        "0a000000 0affffff 0 ffffffff 0 ffff 50 5a 6 6 0\n",
        "; @1.0.0.0/8 0/0 0:1 0:1 0/0\n// @1.0.0.0/8 0/0 0:1 0:1 0/0\n"
        "@10.0.0.0/8 0/0 0:65535 80:90 6/255 ; web\n",
        "src,dst,sport,dport,proto\n10.0.0.0/8,0.0.0.0/0,0:65535,80:90,6/255\n",
    ],
)
def test_rules_as_people_save_them(file, text, saved_as):
    rules = read_rules(file(SAVED_AS[saved_as](text.encode())))
    assert [*rules.low.tolist(), *rules.high.tolist()] == RULE


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("10.0.0.1,10.0.0.2,,,icmp", [0x0A000001, 0x0A000002, 0, 0, 1]),
        ("10.0.0.1\t10.0.0.2\t\t\t1\t64\t9", [0x0A000001, 0x0A000002, 0, 0, 1]),
        ("ffffffff ffffffff ffff ffff 11", [2**32 - 1, 2**32 - 1, 65535, 65535, 17]),
        ("7\t8\t\t\t1\t0\t9", [7, 8, 0, 0, 1]),
        ("a b c d e", [10, 11, 12, 13, 14]),
    ],
)
def test_an_odd_first_row_is_no_title(file, line, expected):
    assert rows(read_headers(file(f"{line}\n{line}\n"))) == [expected] * 2


@pytest.mark.parametrize(
    "line",
    [
        "10.0.0.0/8 any any 22 tcp",
        "permit ip any any",
        "any any any 22 tcp",
        "* * * * udp",
        "-A INPUT -j DROP",
        "! @1.0.0.0/8 2.0.0.0/8 0 : 1 0 : 1 0/0",
        "10.0.0/8",
        "dst,src,dport,sport,proto",
        "# dst_lo dst_hi src_lo src_hi dport_lo dport_hi sport_lo sport_hi proto_lo proto_hi value",
    ],
)
def test_an_odd_first_rule_is_no_title(file, line):
    with pytest.raises(ValueError, match="input, line 1: "):
        read_rules(file(f"{line}\n@1.0.0.0/8 2.0.0.0/8 0 : 1 0 : 1 0/0\n"))


@pytest.mark.parametrize(
    "heading", ["", "server,client,server_port,client_port,protocol\n", "src,dst,sp,dp,pr\n"]
)
def test_given_columns_replace_the_files(file, heading):
    path = file(f"{heading}192.168.1.2,10.0.0.1,80,1234,6\n")
    assert rows(read_headers(path, columns=["dst", "src", "dport", "sport", "proto"])) == HEADERS[:1]


def test_rows_before_a_fault_are_given(file):
    pieces = stream_headers(file(ROW * 3 + "oops\n" + ROW))
    assert len(next(pieces)) == 3
    with pytest.raises(ValueError, match="line 4"):
        next(pieces)


def test_the_base_does_not_depend_on_how_the_file_arrives(file, monkeypatch):
    monkeypatch.setattr(source, "_PIECE", 8)
    assert rows(read_headers(file("1 2 3 4 6\n10 20 30 40 11\nab cd 1 2 6\n")))[1] == [16, 32, 48, 64, 17]


def test_tcp_flags_are_mentioned_once(file):
    with pytest.warns(UnusedColumnWarning, match="flags of 2 rules") as caught:
        read_rules(file("@1.0.0.0/8 2.0.0.0/8 0 : 1 0 : 1 0x06/0xFF 0x1000/0x1000\n" * 2))
    assert len(caught) == 1


def test_written_files_read_back_in_any_size_of_piece(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_PIECE", 101)
    rules, headers = generate(20, 50)
    write_rules(tmp_path / "rules", rules)
    write_headers(tmp_path / "headers", headers)
    read = read_rules(tmp_path / "rules")
    assert all(
        np.array_equal(getattr(read, name), getattr(rules, name)) for name in ("low", "high", "values")
    )
    (tmp_path / "headers").write_bytes((tmp_path / "headers").read_bytes().replace(b"\n", b"\r\n"))
    assert max(map(len, stream_headers(tmp_path / "headers"))) <= 4
    assert rows(read_headers(tmp_path / "headers")) == rows(headers)
    with (tmp_path / "headers").open("a") as file:
        file.write("1 2 3\n")
    with pytest.raises(ValueError, match="line 51: found 3 fields"):
        read_headers(tmp_path / "headers")


def test_empty_files(file):
    assert len(read_rules(file("# none\n"))) == len(read_headers(file(""))) == 0
    assert len(read_headers(file("src,dst,sport,dport,proto\n"))) == 0


def test_ambiguous_numbers_need_a_choice(file):
    path = file("10 20 30 40 11\n")
    with pytest.raises(ValueError, match="line 1: the numbers could be decimal or hexadecimal"):
        read_headers(path)
    assert rows(read_headers(path, "hex")) == [[16, 32, 48, 64, 17]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 1 0 1 0 1 0 1 0 1", "expected 11"),
        ("2 1 0 1 0 1 0 1 0 1 0", "source address range is reversed"),
        ("0 1 0 1 0 10000 0 1 0 1 0", "source port 10000 is above ffff"),
        ("@1.2.3.4/33 1.2.3.4/8 0 : 1 0 : 1 0/0", "prefix length 33"),
        ("@1.2.3.256/8 1.2.3.4/8 0 : 1 0 : 1 0/0", "not an IPv4 or IPv6"),
        ("@1.2.3.4/8 ::/0 0 : 1 0 : 1 0/0", "IPv4 and the other IPv6"),
        ("@1.2.3.4/8 1.2.3.4/8 0 : 1 9 : 1 0/0", "destination port range is reversed"),
        ("@1.2.3.4/8 1.2.3.4/8 0 : 1 0 : 1 6/0x0F", "does not describe a range"),
        ("@1.2.3.4/8 1.2.3.4/8 0 : 1", "expected a ClassBench rule"),
        ("permit any", "expected 11"),
        ("@10/8 0/0 0 : 1 0 : 1 0/0", "10/8 is shortened"),
        ("@1.2.3.4/8 172.16/12 0 : 1 0 : 1 0/0", "not an IPv4 or IPv6"),
        (";@1.2.3.4/8;1.2.3.4/8;0 : 1;0 : 1;0/0", "could start a comment"),
        ("#NAME?,1.2.3.4/8,0 : 1,0 : 1,0/0", "expected a ClassBench rule"),
    ],
)
def test_a_bad_rule_names_file_line_and_cause(file, line, message):
    with pytest.raises(ValueError, match=f"input, line 3: .*{message}"):
        read_rules(file(f"0 1 0 1 0 1 0 1 0 1 0\n\n{line}\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3 4 6 0\n1 2 3 65536 6 0", "line 2: the destination port 65536 is above 65535"),
        ("1 2 3 4 6 0\n18446744073709551617 2 3 4 6 0", "line 2: the source address"),
        ("1 2 3 4 6 0\n1 2 -3 4 6 0", "line 2: the source port '-3'"),
        ("1 2 3 4 6 0\n1 2 3 4 6", "line 2: found 5 fields"),
        ("x1 2 3 4 6 0\n1 2 3 4 6 0", "line 1"),
        ("1.2.3.4,1.2.3.4,,80,6", "line 1: the source port is missing"),
        ('src,dst,sport,dport,proto\n"1,2,3,4,6', "line 2: a quotation mark"),
        ("src,dst,sport,port,proto\n", "line 1: no column is named as the destination port"),
        ("src,source,dst,sport,dport,proto\n", "line 1: several columns"),
        ("a,b,c,d,src,dst,sport,dport,proto\n,,,," + ROW, "line 1: several columns"),
        (
            "server,client,server_port,client_port,protocol\n" + ROW,
            "line 1: no column is named as the source",
        ),
        ("# server,client,server_port,client_port,protocol\n" + ROW, "line 1: no column is named"),
        ("# Server IP, Client IP, Server Port, Client Port, Protocol\n1 2 3 4 6 0", "line 1: no column"),
        ("# to,from,a,b,c\n" + ROW, "line 1: no column is named"),
        ("# time src dst sport dport proto\n1 2 3 4 5 6 7", "line 1: this names 6 columns"),
        (
            "#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\n1\t1.1.1.1\t2\t::\t4",
            "line 1: no column",
        ),
        ("1.1.1.1;2.2.2.2;3;4;6\n;;3;4;\n", "line 2: the source address is missing"),
        ('2.2.2.2", "proto": 6}\n{"src": "1.1.1.1"}', "line 1: expected a flat JSON object"),
        ("to from a b c\n1.1.1.1 2.2.2.2 3 4 6", "line 1: no column is named"),
        (
            "Server IP  Client IP  Server Port  Client Port  Protocol\n1.1.1.1 2.2.2.2 3 4 6",
            "line 1: no column",
        ),
        ("# here: dst then src then dport sport proto\n" + ROW, "line 1: this names 7 columns"),
        ("host1,host2,1234,80,tcp\n" + ROW, "line 1"),
        ("alpha,beta,,,icmp\n" + ROW, "line 1: this is not a row"),
        ("10.0.0.1,10.0\n" + ROW, "line 1: this is not a row"),
        ("1.1.1.1,2.2.2.2,6,1234,80\n", "line 1: the protocol could be the third"),
        (ROW + "#N/A,#N/A,1,2,6\n", "line 2"),
        (ROW + ",,,,\n" + ROW, "line 2: a row of empty cells"),
        ("\t\t\t\t\n1.1.1.1\t2.2.2.2\t3\t4\t6\n", "line 1: a row of empty cells"),
        ("id,src,dst,sport,dport,proto\n#7," + ROW, "line 2: this could be a comment or a row"),
        ("id,src,dst,sport,dport,proto\nTotal,,,,,\n", "line 2: the source address is missing"),
        ("    1   0.0  10.0.0.1 → 10.0.0.2  TCP 54 1234 → 80\n", "line 1: tshark's summary"),
        ('[\n{\n"src4_addr": "1.1.1.1"', "line 3: the file ends in the middle of a JSON"),
        ('[{"src": "1.1.1.1"}]', "line 1: expected a flat JSON object"),
        ("ip.src\tip.dst\ttcp.srcport\ttcp.dstport\tip.proto\n1.1.1.1\t2.2.2.2\t1,234\t4\t6", "port '1,234'"),
        ("just words\n", "line 1: expected five fields"),
        ("1 2 3 4 6 0\n".encode("utf-16"), "line 1: this is not UTF-8"),
        ("1" * 3_000_000, "line 1: the line is longer"),
        (gzip.compress(b"1 2 3 4 6 0\n")[:-5], "damaged gzip"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_header_names_file_line_and_cause(file, text, message):
    with pytest.raises(ValueError, match=f"input.*{re.escape(message)}"):
        read_headers(file(text))


@given(st.lists(st.sampled_from(["0", "00", "1", "01", "25", "255", "256", "", "a"]), min_size=2, max_size=5))
def test_dotted_addresses_are_read_as_the_standard_library_does(file, octets):
    text = ".".join(octets)
    path = file(f"src,dst,sport,dport,proto\n{text},1.1.1.1,1,1,6\n")
    try:
        expected = int(ipaddress.IPv4Address(text))
    except ValueError:
        with pytest.raises(ValueError, match="line 2"):
            read_headers(path)
    else:
        assert rows(read_headers(path))[0][0] == expected


def addresses(bits):
    kind = ipaddress.IPv6Address if bits == 128 else ipaddress.IPv4Address
    return st.sampled_from([0, 1, 256, 2 ** (bits // 2), 2 ** (bits - 1), 2**bits - 256, 2**bits - 1]).map(
        kind
    )


def networks(bits):
    length = st.sampled_from([0, 1, bits // 2, bits - 8, bits - 1, bits])
    return st.tuples(addresses(bits), length).map(lambda pair: "{}/{}".format(*pair))


@given(
    rules=st.lists(
        st.one_of(*(st.tuples(networks(bits), networks(bits)) for bits in (32, 128))), max_size=30
    ),
    headers=st.lists(
        st.one_of(*(st.tuples(addresses(bits), addresses(bits)) for bits in (32, 128))), max_size=30
    ),
)
def test_both_families_equal_the_standard_library(file, rules, headers):
    read = read_rules(file("".join(f"@{src} {dst} 0 : 65535 0 : 65535 0/0\n" for src, dst in rules)))
    trace = read_headers(file("".join(f"{src} {dst} 1 2 6\n" for src, dst in headers)))
    nets = [[ipaddress.ip_network(text, strict=False) for text in rule] for rule in rules]
    expected = [
        next((i for i, n in enumerate(nets) if src in n[0] and dst in n[1]), -1) for src, dst in headers
    ]
    for method in ("auto", "linear"):
        assert Classifier(read, method=method).classify(trace).tolist() == expected
