from tachograph import machine


def test_only_like_hardware_shares_a_name(monkeypatch):
    names = [machine.named_by_hardware("cluster", cores)["machine"] for cores in (2, 2, 4)]
    monkeypatch.setattr(machine, "_caches", lambda: {"L3 unified": "1K"})
    names.append(machine.named_by_hardware("cluster", 2)["machine"])
    assert names[0] == names[1]
    assert len(set(names)) == 3
