import json
from importlib import metadata

from toy import write_wheel

from tachograph.builds import quick


def test_a_wheel_is_installed_with_its_origin_as_pip_records_it(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write_wheel(tmp_path / "wheels", "lib", "1", {"lib.py": "", "lib-1.data/scripts/tool": "#!python\n"})
    (wheel,), site = (tmp_path / "wheels").iterdir(), tmp_path / "lib/python3/site-packages"
    site.mkdir(parents=True)
    assert quick.install([wheel], tmp_path)
    (installed,) = metadata.distributions(path=[str(site)])
    assert json.loads(installed.read_text("direct_url.json"))["url"] == wheel.as_uri()
    assert "lib.py" in map(str, installed.files)
    assert str(tmp_path / "bin/python") in (tmp_path / "bin/tool").read_text()
