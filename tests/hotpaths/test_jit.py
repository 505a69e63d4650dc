import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import hotpaths._jit


def run(folder, value, **variables):
    """The answer of a package installed in `folder`, whose callee returns `value`, and its cache hits."""
    package = folder / "kernels"
    (package / "part").mkdir(parents=True, exist_ok=True)
    shutil.copy(hotpaths._jit.__file__, package)
    (package / "part/caller.py").write_text(
        "from kernels._jit import jit\nfrom kernels.part.callee import g\n@jit\ndef f(): return g()"
    )
    (package / "part/callee.py").write_text(f"from kernels._jit import jit\n@jit\ndef g(): return {value}")
    command = [
        sys.executable,
        "-Bc",
        "from kernels.part.caller import f; print(f(), len(f.stats.cache_hits))",
    ]
    return subprocess.check_output(command, cwd=folder, env={**os.environ, **variables}, text=True).split()


def test_cache_is_used_and_notices_a_changed_callee(tmp_path):
    assert [run(tmp_path, value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_installs_share_the_kernels_that_they_have_in_common(tmp_path):
    found = [
        run(tmp_path / f"install{i}", value, HOTPATHS_CACHE_DIR=str(tmp_path / "shared"))
        for i, value in enumerate((1, 2, 1, 2))
    ]
    assert found == [["1", "0"], ["2", "0"], ["1", "1"], ["2", "1"]]


def test_a_shared_folder_that_cannot_be_made_leaves_the_cache_where_numba_keeps_it(tmp_path):
    (tmp_path / "file").touch()
    found = [run(tmp_path, 1, HOTPATHS_CACHE_DIR=str(tmp_path / "file/shared")) for _ in range(2)]
    assert found == [["1", "0"], ["1", "1"]]


def test_no_subpackage_imports_another():
    """A kernel's cache is stamped only with its own."""
    top = Path(hotpaths._jit.__file__).parent
    names = {path.parent.name for path in top.glob("*/__init__.py")}
    for path in top.glob("*/**/*.py"):
        imported = re.findall(r"(?m)^\s*(?:from|import) hotpaths(?:\.| import )(\w+)", path.read_text())
        assert names.intersection(imported) <= {path.relative_to(top).parts[0]}, path
