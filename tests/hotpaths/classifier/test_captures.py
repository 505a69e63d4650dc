import gzip
import io
import ipaddress
import random
import struct
import warnings

import dpkt
import pytest
from dpkt import pcapng

from hotpaths.classifier import Classifier, UnreadHeaderWarning, read_headers, read_rules
from hotpaths.classifier.files import captures, source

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


def test_older_pcapng_blocks(classify):
    def block(kind, body):
        size = struct.pack("<I", 12 + len(body) + -len(body) % 4)
        return struct.pack("<I", kind) + size + body + bytes(-len(body) % 4) + size

    def start(snap_length):
        return bytes(pcapng.SectionHeaderBlockLE()) + block(1, struct.pack("<HHI", 1, 0, snap_length))

    frame = FRAMES[0][1]
    simple, old = struct.pack("<I", 54), struct.pack("<HH4I", 0, 7, 0, 0, 54, 54)
    assert classify(start(0) + block(3, simple + frame) + block(5, bytes(12)) + block(2, old + frame)) == [
        0,
        0,
    ]
    with pytest.warns(UnreadHeaderWarning):  # the padding is not the last byte of a port
        assert classify(start(37) + block(3, simple + frame[:37])) == [-1]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_joined_captures_in_any_size_of_piece(classify, monkeypatch, pack):
    monkeypatch.setattr(source, "_PIECE", 16)
    monkeypatch.setattr(captures, "_MOST_FRAMES", 2)
    expected = [expected for _, _, expected in FRAMES]
    assert classify(b"".join(pack(pcap(link, frame)) for link, frame, _ in FRAMES)) == expected
    assert classify(pack(pcapng_of_all("LE"))) == expected


@pytest.mark.parametrize(("link", "frame", "expected"), FRAMES, ids=range(len(FRAMES)))
def test_a_snapped_packet_is_right_or_unread_and_costs_no_other(classify, tmp_path, link, frame, expected):
    with pytest.warns(UnreadHeaderWarning, match="packet 2: .*too short"):
        answers = classify(
            pcap(link, *(part for size in range(len(frame)) for part in (frame, frame[:size])))
        )
        unread = read_headers(tmp_path / "capture").unread[1::2].tolist()
    assert answers[::2] == [expected] * len(frame)
    assert answers[1::2] == [-1 if cut else expected for cut in unread]
    assert unread == sorted(unread, reverse=True)


@pytest.mark.parametrize("whole", [pcap(1, *[FRAMES[0][1]] * 3), pcapng_of_all("LE")], ids=["pcap", "pcapng"])
def test_a_cut_off_tail_costs_only_its_packet(classify, whole):
    for size in range(1, 70):
        with pytest.warns(UnreadHeaderWarning, match="the file ends"):
            assert classify(whole[:-size]) == classify(whole)[:-1]


def test_ports_are_not_taken_from_outside_the_packet(classify):
    short, headless = bytearray(ipv4()), bytearray(ipv4())
    short[2:4], headless[0] = (0, 22), 0x44
    with pytest.warns(UnreadHeaderWarning, match="malformed"):
        assert classify(pcap(101, bytes(short), bytes(headless))) == [-1, -1]


def test_one_unsupported_interface_costs_only_its_packets(classify):
    blocks = [
        pcapng.SectionHeaderBlockLE(),
        *(pcapng.InterfaceDescriptionBlockLE(linktype=n) for n in (105, 1)),
    ]
    blocks += [pcapng.EnhancedPacketBlockLE(iface_id=n, pkt_data=FRAMES[0][1]) for n in (0, 1)]
    with pytest.warns(UnreadHeaderWarning, match="packet 1: link type 105"):
        assert classify(b"".join(map(bytes, blocks))) == [-1, 0]


def test_random_damage_gives_answers_or_an_error(classify):
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        data = bytearray(pcapng_of_all("LE"))
        data[rng.randrange(4, len(data))] = rng.randrange(256)
        with warnings.catch_warnings(action="ignore"):
            try:
                outcomes.add(len(classify(data)) <= len(FRAMES))
            except ValueError as error:
                outcomes.add(str(error).split(": ")[1])
    assert outcomes == {True, "the file is damaged"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pcap(105, bytes(60)), "packet 1: link type 105"),
        (pcap(1, FRAMES[0][1]) + b"\xff" * 16, "packet 2: the file is damaged"),
    ],
    ids=range(2),
)
def test_a_bad_capture_names_the_packet(classify, data, message):
    with pytest.raises(ValueError, match=f"capture, {message}"):
        classify(data)
