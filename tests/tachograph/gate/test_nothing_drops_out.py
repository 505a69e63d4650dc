"""Every case of either commit is compared, or the report says that it was not."""

import json

import pytest
from toy import PIP_COMMANDS, Toy, verdicts, write_wheel

pytestmark = pytest.mark.e2e


def test_a_pull_request_that_edits_the_benchmarks(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    sized = "import toy\ndef track_size(n): return n\ntrack_size.params = {}\n"
    toy.commit(
        {
            "src/toy/__init__.py": "def f(): return 1\ndef old(): return 1",
            "benchmarks/imports.py": "from toy import f\ndef track_f(): return f()",
            "benchmarks/renames.py": "import toy\ndef track_api(): return toy.old()",
            "benchmarks/sizes.py": sized.format([1, 1000]) + "def track_dropped(): return 1",
            "benchmarks/gone.py": "def track_gone(): return 1",
        }
    )
    toy.git("checkout", "--quiet", "-b", "branch")
    (toy.root / "benchmarks/gone.py").unlink()
    toy.commit(
        {
            "src/toy/__init__.py": "def f(): return 3\ndef g(): return 1\ndef new(): return 2",
            "benchmarks/imports.py": """
                from toy import f, g
                def track_f(): return f()
                def track_g(): return g()
            """,
            "benchmarks/renames.py": "import toy\ndef track_api(): return toy.new()",
            "benchmarks/sizes.py": sized.format([1]) + "def track_added(): return 1",
        }
    )
    for checkout in ("branch", "main"):
        toy.git("checkout", "--quiet", checkout)
        output, cases = toy.gate("main", "branch", status=1)
        assert {
            name: (case["verdict"], case["ratio"], case["regression"]) for name, case in cases.items()
        } == {
            "track_f": ("worse", 3, True),
            "track_g": ("new", None, False),
            "track_api": ("worse", 2, True),
            "track_size 1": ("same", 1, False),
            "track_size 1000": ("skipped", None, True),
            "track_dropped": ("skipped", None, True),
            "track_gone": ("skipped", None, True),
            "track_added": ("same", 1, False),
        }
        assert "its own version" in cases["track_f"]["note"]
        assert "Failed: 5 regressions; 4 of 8 cases could not be compared" in output
    assert "nothing was compared; 1 of 1 case" in toy.gate("main...branch", "-b", r"track_g$", status=2)[0]


def test_a_branch_that_is_behind_and_a_repo_that_is_a_url(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, repo=f"file://{tmp_path}/upstream", dvcs="git")
    toy.write({".gitignore": "__pycache__\n/toy\n"})
    toy.commit({"src/toy/__init__.py": "K = 2", "benchmarks/s.py": "import toy\ndef track_k(): return toy.K"})
    toy.git("branch", "docs")
    toy.commit({"src/toy/__init__.py": "K = 1", "benchmarks/later.py": "def track_later(): return 1"})
    toy.git("clone", "--quiet", "--bare", ".", "../upstream")
    toy.git("checkout", "--quiet", "docs")
    head = toy.commit({"README.md": "words"})

    output, cases = toy.gate("main", "HEAD", status=1)
    assert "Base has 1 commit that head lacks" in output
    assert verdicts(cases) == {"track_k": "worse"}
    assert json.loads((toy.home / "report.json").read_text())["head"] == head
    assert "Passed" in toy.gate("main...HEAD")[0]
    output, _ = toy.gate("WORKTREE", "--quick")
    assert ("the same commit" in output, "Passed" in output) == (True, False)


def test_names_and_parameters_that_are_made_at_import(tmp_path, env_dir):
    files = {
        "benchmarks/a.py": "def track_sort(): return 1",
        "benchmarks/common.py": """
            import toy
            KINDS = ["quicksort", "heap"]
            def with_sort(cls):
                cls.track_sort = lambda self: 1 + toy.HEAD
                return cls
        """,
        "benchmarks/b.py": "from .common import with_sort\n@with_sort\nclass Big: pass",
        "benchmarks/c.py": """
            from .common import KINDS, toy
            def track_order(kind): return 1 + toy.HEAD
            track_order.params = KINDS
        """,
        "benchmarks/d.py": """
            import os, pathlib, tempfile, uuid, numpy as np, toy
            VALUES = [
                np.random.default_rng(0), np.random.default_rng(1), {"left", "right", "up"},
                os.path.join(tempfile.gettempdir(), "data.bin"), tempfile.mkdtemp(), tempfile.mkdtemp(),
                pathlib.Path(tempfile.mkdtemp(prefix="set"), "x.csv"), uuid.uuid4().hex, toy.__file__,
            ]
            def track_sorted(value):
                return (1 + toy.HEAD) * (1 + [value is other for other in VALUES].index(True))
            track_sorted.params = VALUES
        """,
    }
    toy = Toy(tmp_path, env_dir).two_commits(files)

    toy.gate("HEAD", "-E", "existing", "-b", "sort", status=1)

    cases = json.loads((toy.home / "report.json").read_text())["cases"]
    assert [(case["name"], case["base"], case["ratio"]) for case in cases] == [
        ("a.track_sort", 1, 1),
        ("b.Big.track_sort", 1, 2),
        ("c.track_order", 1, 2),
        *(("d.track_sorted", place, 2) for place in range(1, 10)),
    ]


def test_an_install_command_with_no_deps_gets_no_requirements(tmp_path, env_dir):
    write_wheel(tmp_path / "wheels", "unwanted", 1, {"unwanted.py": ""})
    suite = "from importlib.util import find_spec\ndef track_found(): return int(bool(find_spec('unwanted')))"
    toy = Toy(tmp_path, env_dir, install_command=PIP_COMMANDS["install_command"])
    toy.commit({"requires.txt": "unwanted", "benchmarks/s.py": suite})
    _, cases = toy.gate("HEAD", "HEAD", "--quick", PIP_FIND_LINKS=str(tmp_path / "wheels"))
    assert cases["track_found"]["head"] == 0


def test_each_commit_gets_its_requirements_and_all_that_they_install(tmp_path, env_dir):
    def release(name, version):
        data = f"{name}-{version}.data"
        files = {
            f"{name}.py": f"COST = {version}",
            f"{data}/data/lib/lib{name}.txt": "1",
            f"{data}/data/share/{name}/table.txt": "2",
            f"{data}/scripts/{name}": "#!python\nimport toy; print(toy.K)",
        }
        write_wheel(tmp_path / "wheels", name, version, files)

    for name, version in (("pinned", 1), ("capped", 1), ("capped", 2), ("free", 1)):
        release(name, version)
    toy = Toy(tmp_path, env_dir, matrix={"pinned": "1"})
    suite = """
        import pathlib, subprocess, sys, capped, free
        def track_capped(): return capped.COST
        def track_free(): return free.COST
        def track_files(name):
            paths = f"lib/lib{name}.txt", f"share/{name}/table.txt"
            return sum(int(pathlib.Path(sys.prefix, path).read_text()) for path in paths)
        def track_program(name): return int(subprocess.check_output([name]))
        track_files.params = track_program.params = ["pinned", "capped"]
    """
    links = {"PIP_FIND_LINKS": str(tmp_path / "wheels")}
    toy.commit({"requires.txt": "capped<2 free", "benchmarks/s.py": suite, "src/toy/__init__.py": "K = 1"})
    toy.gate("HEAD", "HEAD", "--quick", "-b", "free", **links)
    links["PIP_NO_INDEX"] = "1"
    release("free", 2)  # after base's requirements were resolved
    toy.commit({"requires.txt": "capped<3 free", "src/toy/__init__.py": "K = 7"})

    output, cases = toy.gate("HEAD", "--quick", **links)

    assert {name: (case["base"], case["head"]) for name, case in cases.items()} == {
        "track_capped": (1, 2),
        "track_free": (2, 2),
        **{f"track_files {name!r}": (3, 3) for name in ("pinned", "capped")},
        **{f"track_program {name!r}": (1, 7) for name in ("pinned", "capped")},
    }
    assert "different dependencies: capped 1 → 2." in output


def test_uncommitted_work_in_nested_submodules(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    (toy.home / ".gitconfig").write_text('[protocol "file"]\nallow = always\n')
    add = "-c", "protocol.file.allow=always", "submodule", "--quiet"
    for name in ("inner", "outer"):
        toy.write({f"../{name}/k.py": "K = 1"})
        toy.git("-C", f"../{name}", "init", "--quiet")
        if name == "outer":
            toy.git("-C", "../outer", *add, "add", str(tmp_path / "inner"))
        toy.git("-C", f"../{name}", "add", ".")
        toy.git("-C", f"../{name}", "commit", "--quiet", "-m", "Start")
    toy.git(*add, "add", str(tmp_path / "outer"), "src/toy/outer")
    toy.git(*add, "update", "--init", "--recursive")
    suite = (
        "from toy.outer import k\nfrom toy.outer.inner import k as j\ndef track_k(): return 10 * k.K + j.K"
    )
    toy.commit({"benchmarks/s.py": suite})
    changes = {"outer/k.py": "from .new import K", "outer/new.py": "K = 2", "outer/inner/k.py": "K = 3"}
    toy.write({f"src/toy/{name}": text for name, text in changes.items()})

    case = toy.gate("WORKTREE", "--quick")[1]["track_k"]

    assert (case["base"], case["head"]) == (11, 23)


def test_the_working_tree_cannot_stand_in_whatever_the_project_is_called(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, project="Another Name")
    suite = f"import sys\nsys.path.insert(0, '{toy.root}/src')\nimport toy\ndef track_k(): return toy.HEAD"
    output, _ = toy.two_commits(suite).gate("HEAD", status=2)
    assert "not from the commit installed" in output
