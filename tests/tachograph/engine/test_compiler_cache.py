import os
import shutil

import pytest
from toy import BACKEND, Toy

COMPILE = """
import subprocess
subprocess.run(["gcc", "-g", "-c", pathlib.Path("value.c").resolve(), "-o", "value.o"], check=True)
subprocess.run(["gcc", "value.o", "-o", "value"], check=True)
pathlib.Path("src/toy/value.py").write_text(f"VALUE = {subprocess.run(['./value']).returncode}")
"""
COMPILER = """#!/bin/sh
case " $* " in *" -c "*) case " $* " in *" -E "*) ;; *) echo >> {log};; esac;; esac
exec {gcc} "$@"
"""


@pytest.mark.e2e
@pytest.mark.skipif(not shutil.which("ccache") and not os.environ.get("CI"), reason="no ccache")
def test_a_commit_compiles_only_what_it_changed(tmp_path, env_dir):
    toy, log, compiler = Toy(tmp_path, env_dir), tmp_path / "log", tmp_path / "bin" / "gcc"
    compiler.parent.mkdir()
    compiler.write_text(COMPILER.format(log=log, gcc=shutil.which("gcc")))
    compiler.chmod(0o755)
    files = {
        "backend.py": BACKEND + COMPILE,
        "value.c": '#include "value.h"\nint main(void) { return VALUE; }\n',
        "benchmarks/suite.py": "from toy.value import VALUE\ndef track_value(): return VALUE",
    }
    for value, comment in ((7, ""), (7, "# edited"), (9, "# edited")):
        toy.commit({**files, "value.h": f"#define VALUE {value}\n", "src/toy/__init__.py": comment})
    path = f"{compiler.parent}{os.pathsep}{os.environ['PATH']}"
    assert toy.gate("HEAD~1", PATH=path)[1]["track_value"]["head"] == 7
    assert log.read_text() == "\n"
    assert toy.gate("HEAD", PATH=path, status=1)[1]["track_value"]["head"] == 9
    assert log.read_text() == "\n\n"
