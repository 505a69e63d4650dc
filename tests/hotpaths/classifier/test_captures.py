import io
import ipaddress
import struct

import dpkt
import pytest
from dpkt import pcapng

from hotpaths.classifier import Classifier, read_headers, read_rules

A4, B4, A6, B6 = (
    ipaddress.ip_address(text).packed for text in ("10.0.0.1", "10.0.0.0", "2001:db8::1", "2001:db8::")
)
RULES = """
@10.0.0.1/32 10.0.0.0/32 1000 : 1000 80 : 80 6/255
@10.0.0.1/32 10.0.0.0/32 0 : 0 0 : 0 6/255
@2001:db8::1/128 2001:db8::/128 1000 : 1000 80 : 80 6/255
@2001:db8::1/128 2001:db8::/128 0 : 0 0 : 0 6/255
@0.0.0.0/0 0.0.0.0/0 0 : 65535 0 : 65535 0/0
"""
TCP = bytes(dpkt.tcp.TCP(sport=1000, dport=80))


def ipv4(**fields):
    return bytes(dpkt.ip.IP(src=A4, dst=B4, p=6, data=TCP, **fields))


def ipv6(next_header=6, extensions=b""):
    return struct.pack(">IHBB", 6 << 28, len(extensions + TCP), next_header, 64) + A6 + B6 + extensions + TCP


def ethernet(kinds, payload):
    return bytes(12) + bytes.fromhex(kinds) + payload


FRAMES = [
    (1, ethernet("0800", ipv4()), 0),
    (1, ethernet("0800", ipv4(hl=6, opts=b"\1\1\1\1"))[:42], 0),  # options, and cut after the ports
    (1, ethernet("88a8 0001 8100 0002 0800", ipv4()), 0),
    (1, ethernet("8847 00001040 00002140", ipv4()), 0),
    (1, ethernet("8864 1100 0001 0028 0021", ipv4()), 0),
    (1, ethernet("0800", ipv4(mf=1)), 0),
    (1, ethernet("0800", ipv4(offset=8)), 1),
    (1, ethernet("0806", bytes(28)), -1),
    (1, ethernet("86dd", ipv6()), 2),
    (1, ethernet("86dd", ipv6(0, bytes.fromhex("2c00 0104 00000000 0600 0001 00000007"))), 2),
    (1, ethernet("86dd", ipv6(44, bytes.fromhex("0600 0008 00000007"))), 3),
    (113, bytes(dpkt.sll.SLL(ethtype=0x0800, data=ipv4())), 0),
    (276, bytes(dpkt.sll2.SLL2(ethtype=0x86DD, data=ipv6())), 2),
    (0, b"\2\0\0\0" + ipv4(), 0),
    (101, ipv6(), 2),
]


@pytest.fixture
def classify(tmp_path):
    (tmp_path / "rules").write_text(RULES)
    classifier = Classifier(read_rules(tmp_path / "rules"))

    def run(data):
        (tmp_path / "capture").write_bytes(data)
        return classifier.classify(read_headers(tmp_path / "capture")).tolist()

    return run


def pcap(link, *frames):
    file = io.BytesIO()
    dpkt.pcap.Writer(file, linktype=link).writepkts((0, frame) for frame in frames)
    return file.getvalue()


def pcapng_of_all(order):
    links = list(dict.fromkeys(link for link, _, _ in FRAMES))
    section, interface, packet = (
        getattr(pcapng, f"{name}Block{order}")
        for name in ("SectionHeader", "InterfaceDescription", "EnhancedPacket")
    )
    blocks = [section(), *(interface(linktype=link) for link in links)]
    blocks += [packet(iface_id=links.index(link), pkt_data=frame) for link, frame, _ in FRAMES]
    return b"".join(map(bytes, blocks))


@pytest.mark.parametrize(("link", "frame", "expected"), FRAMES, ids=range(len(FRAMES)))
def test_pcap(classify, link, frame, expected):
    assert classify(pcap(link, frame)) == [expected]


def test_pcapng_with_mixed_links_sections_and_byte_orders(classify):
    assert classify(pcapng_of_all("LE") + pcapng_of_all("")) == [expected for _, _, expected in FRAMES] * 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pcap(1, FRAMES[0][1], FRAMES[0][1])[:-3], "packet 2: the file ends"),
        (pcap(1, FRAMES[0][1], FRAMES[0][1])[:-54], "packet 2: the file ends"),
        (pcap(1, FRAMES[0][1][:35]), "packet 1: its 35 captured bytes"),
        (pcap(105, bytes(60)), "packet 1: link type 105"),
        (pcap(1) + b"\xff" * 16, "packet 1: the file is damaged"),
        (pcapng_of_all("LE")[:-9], f"packet {len(FRAMES)}: the file ends"),
    ],
    ids=range(6),
)
def test_a_bad_capture_names_the_packet(classify, data, message):
    with pytest.raises(ValueError, match=f"capture, {message}"):
        classify(data)
