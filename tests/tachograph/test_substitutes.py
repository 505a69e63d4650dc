"""A configuration that asks for a tool or a Python which this machine lacks."""

import pytest
from asv.config import Config
from toy import Toy

from tachograph.asv_compat import environments, substitutes
from tachograph.asv_compat.environments import THIS_PYTHON
from tachograph.asv_compat.project import open_project
from tachograph.errors import TachographError
from tachograph.history.commits import tips


@pytest.fixture
def choose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CONDA_EXE", raising=False)
    (tmp_path / "pyproject.toml").write_text('[project]\ndependencies = ["Declared>=1"]')

    def names_and_notes(*specs, **keys):
        conf = Config.from_json({"repo": ".", "environment_type": "conda", **keys})
        notes = substitutes.apply(conf, specs)
        return [env.name for env in environments.select(conf, specs)], " ".join(notes)

    return names_and_notes


def test_virtualenv_stands_in_and_says_so(choose):
    rules = [{"environment_type": "conda", "req": {"numpy": "1"}}, {"environment_type": "virtualenv"}]
    names, notes = choose(pythons=["3.99"], matrix={"numpy": ["1", "2"], "declared": []}, exclude=rules)
    assert names == [f"virtualenv-py{THIS_PYTHON}-declared-numpy2"]
    assert "conda is not available" in notes
    assert f"Python 3.99 cannot be used here, so this ran on {THIS_PYTHON}" in notes
    assert choose(environment_type="virtualenv") == ([f"virtualenv-py{THIS_PYTHON}"], "")


@pytest.mark.parametrize(
    ("specs", "keys", "cause"),
    [
        ((), {"matrix": {"req": {"pytorch": [], "pip+torch": []}}}, "names pytorch\\."),
        ((), {"conda_environment_file": "pyproject.toml"}, "pip cannot install"),
        ((), {"pythons": ["pypy3.99"]}, "pypy3.99 is not available"),
        (("virtualenv:3.99",), {}, "3.99 is not available"),
    ],
)
def test_nothing_stands_in_where_it_would_measure_something_else(choose, specs, keys, cause):
    with pytest.raises(TachographError, match=cause):
        choose(*specs, **keys)


def test_a_configuration_without_branches_finds_main(tmp_path):
    toy = Toy(tmp_path, "env")
    commit = toy.commit({"asv.conf.json": '{"version": 1, "repo": "."}'})
    with open_project(toy.root / "asv.conf.json") as project:
        assert tips(project) == [commit]
