"""The configuration's `preload`: libraries that are imported once for both commits."""

import pytest
from toy import Toy, write_wheel

SUITE = """
    import os
    def track_importer():
        import heavy
        return int(heavy.IMPORTER != os.getpid())
    def track_version():
        import heavy
        return heavy.light.VERSION
"""


@pytest.fixture
def project(tmp_path):
    wheels = tmp_path / "wheels"
    modules = {
        "heavy.py": "import os, light\nIMPORTER = os.getpid()",
        "threaded.py": "import threading\nthreading.Timer(60, int).start()",
    }
    write_wheel(wheels, "heavy", "1", modules)
    for version in "12":
        write_wheel(wheels, "light", version, {"light.py": f"VERSION = {version}"})
    toy = Toy(tmp_path, tmp_path / "env", matrix={"heavy": "1", "light": "1"}, preload=["heavy"])
    return toy.two_commits(SUITE), {"PIP_FIND_LINKS": wheels}


@pytest.mark.e2e
def test_a_library_is_shared_unless_a_commit_replaces_what_it_imports(project):
    toy, variables = project

    def values(status):
        cases = toy.gate("HEAD", "--measure-all", status=status, **variables)[1]
        return {name: (case["base"], case["head"]) for name, case in cases.items()}

    assert values(0) == {"track_importer": (1, 1), "track_version": (1, 1)}
    toy.commit({"requires.txt": "light==2"})
    assert values(1) == {"track_importer": (0, 0), "track_version": (1, 2)}

    configuration = (toy.root / "asv.conf.json").read_text()
    for wrong, message in (('["threaded"]', "cannot preload threaded"), ('"heavy"', "takes a list")):
        toy.write({"asv.conf.json": configuration.replace('["heavy"]', wrong)})
        assert message in toy.run("tachograph", "continuous", "HEAD~1", status=2, **variables)
