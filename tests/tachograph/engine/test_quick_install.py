import json
from importlib import metadata

import pytest
from toy import Toy, write_wheel

from tachograph.builds import quick


def test_a_wheel_is_installed_with_its_origin_as_pip_records_it(tmp_path):
    write_wheel(tmp_path / "wheels", "lib", "1", {"lib.py": "", "lib-1.data/scripts/tool": "#!python\n"})
    (wheel,), site = (tmp_path / "wheels").iterdir(), tmp_path / "lib/python3/site-packages"
    site.mkdir(parents=True)
    assert quick.install([wheel], tmp_path)
    (installed,) = metadata.distributions(path=[str(site)])
    assert json.loads(installed.read_text("direct_url.json"))["url"] == wheel.as_uri()
    assert "lib.py" in map(str, installed.files)
    assert str(tmp_path / "bin/python") in (tmp_path / "bin/tool").read_text()


@pytest.mark.e2e
def test_where_python_writes_no_bytecode_a_build_still_gets_it_and_the_suite_does_not(tmp_path, env_dir):
    suite = """
        import importlib.util, os, toy
        def track_compiled(): return int(os.path.exists(importlib.util.cache_from_source(toy.__file__)))
    """
    toy = Toy(tmp_path, env_dir).two_commits(suite)
    case = toy.gate("HEAD", "--quick", PYTHONDONTWRITEBYTECODE="1")[1]["track_compiled"]
    assert (case["base"], case["head"], list(toy.root.rglob("*.pyc"))) == (1, 1, [])
