import shutil

import pytest
import yaml
from asv.benchmarks import Benchmarks
from asv.config import Config
from hypothesis import given
from hypothesis import strategies as st
from toy import Toy

from tachograph.adoption import repository
from tachograph.adoption.command import init
from tachograph.errors import TachographError

BENCHMARK = "def test_it(benchmark): pass"


def project(folder, files):
    toy = Toy(folder, "unused")
    for name in ("asv.conf.json", "pyproject.toml", "backend.py", ".gitignore"):
        (toy.root / name).unlink()
    shutil.rmtree(toy.root / "benchmarks")
    toy.commit(files)
    toy.commit({})
    return toy


def run(folder, github=False, action=None):
    return "\n".join(init(folder, github, action))


def conf_in(folder):
    return vars(Config.load(str(folder / "asv.conf.json")))


def test_a_project_without_benchmarks_gets_one_and_loses_nothing(tmp_path):
    toy = project(tmp_path, {"setup.py": "from setuptools import setup\nNAME = 'py-toy'\nsetup(name=NAME)"})
    toy.git("remote", "add", "origin", "https://me:secret@github.com/o/r.git")
    toy.git("switch", "--quiet", "--create", "topic")
    (toy.root / ".gitignore").write_bytes(b"*.log\r\n__pycache__")

    assert run(toy.root).endswith("Next: tachograph continuous main...HEAD")

    conf = conf_in(toy.root)
    assert (conf["project"], conf["branches"], conf["project_url"]) == (
        "py-toy",
        ["main"],
        "https://github.com/o/r",
    )
    Benchmarks.check_tree(toy.root / conf["benchmark_dir"])
    space = {}
    exec((toy.root / "benchmarks/first.py").read_text(), space)
    assert space["timeraw_import"]() == "import toy"
    assert (toy.root / ".gitignore").read_bytes() == b"*.log\r\n__pycache__\r\n.asv/\r\n"

    toy.commit({"asv.conf.json": "edited", ".github/workflows/benchmark-gate.yml": "edited"})
    assert "Kept asv.conf.json" in run(toy.root, github=True)
    assert not toy.git("diff")


def test_a_project_in_a_subfolder_is_found_from_inside_it(tmp_path):
    suite = {"lib/bench/__init__.py": "", "lib/bench/sort.py": "class Sort:\n    def time_it(self): pass"}
    toy = project(tmp_path, {"lib/setup.cfg": "[metadata]\nname = toy", "lib/toy/core.py": "", **suite})
    assert run(toy.root / "lib/toy").endswith("--config ../asv.conf.json")
    conf = conf_in(toy.root / "lib")
    assert (conf["repo"], conf["repo_subdir"], conf["benchmark_dir"]) == ("..", "lib", "bench")


PYPROJECT = """
[project]
name = "toy"
[project.optional-dependencies]
fast = ["numpy>=2"]
test = ["toy[fast]", "PyYAML; python_version < '4'"]
docs = ["sphinx"]
[dependency-groups]
bench = [{include-group = "tools"}, {include-group = "bench"}]
tools = ["pytest-codspeed"]
dev = ["ruff", "pytest-cov", "rival~=1.0"]
"""
POETRY = """
[tool.poetry]
name = "toy"
[tool.poetry.group.test.dependencies]
faker = "^3"
private = {git = "https://example.invalid/private"}
"""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pyproject.toml": PYPROJECT},
            ["numpy>=2", "pytest-codspeed", "pytest-cov", 'PyYAML; python_version < "4"', "rival~=1.0"],
        ),
        ({"pyproject.toml": POETRY}, ["faker", "pytest-benchmark"]),
        (
            {
                "setup.py": "",
                "requirements-test.txt": "\ufeffmock # why\r\n-e .\r\n\r\nsix==1 \\\r\n --hash=sha256:0",
            },
            ["mock", "pytest-benchmark", "six==1"],
        ),
        (
            {"setup.py": "setup(extras_require={'tests': ['mock']}, version=read())"},
            ["mock", "pytest-benchmark"],
        ),
    ],
)
def test_pytest_benchmarks_come_with_their_requirements(tmp_path, files, expected):
    tests = {"tests/speed/a/bench_a.py": f"import rival\n{BENCHMARK}", "tests/speed/test_b.py": BENCHMARK}
    toy = project(tmp_path, {**files, **tests, "tests/test_plain.py": "", "examples/test_c.py": BENCHMARK})
    assert "Left out the pytest benchmarks in examples" in run(toy.root)
    conf = conf_in(toy.root)
    assert (conf["benchmark_dir"], conf["pytest"]) == ("tests/speed", {"requirements": expected})


@pytest.mark.parametrize("has_site", [False, True])
def test_the_workflows_leave_an_existing_site_alone(tmp_path, has_site):
    docs = {".github/workflows/docs.yml": "uses: actions/deploy-pages@v5"} if has_site else {}
    toy = project(tmp_path, {"setup.py": "", **docs})
    run(toy.root, True, "me/tachograph@v1")
    job = yaml.safe_load((toy.root / ".github/workflows/benchmark-history.yml").read_text())["jobs"][
        "publish"
    ]
    assert job["steps"] == [
        {"uses": "me/tachograph/.github/actions/publish@v1", "with": {"pages": not has_site}}
    ]
    assert ("pages" in job["permissions"]) == ("environment" in job) == (not has_site)


@pytest.mark.parametrize(
    ("files", "cause"),
    [({}, "no pyproject.toml"), ({"pyproject.toml": "\n[project"}, "pyproject.toml: .*line 2|end of")],
)
def test_what_is_no_project_is_left_as_it_is(tmp_path, files, cause):
    toy = project(tmp_path, files)
    with pytest.raises(TachographError, match=cause):
        run(toy.root)
    assert not toy.git("status", "--porcelain")


@given(
    st.sampled_from(["https://{}@host.org/", "{}@host.org:", "ssh://{}@host.org/", "ssh://{}@host.org:22/"]),
    st.text("ab:%1", min_size=1),
    st.sampled_from(["", ".git", ".git/"]),
)
def test_a_remotes_address_loses_its_credentials(start, user, end):
    assert repository.web_address(f"{start.format(user)}o/r{end}") == "https://host.org/o/r"
