import re
import shutil
import subprocess
import sys
from pathlib import Path

import hotpaths._jit


def test_cache_is_used_and_notices_a_changed_callee(tmp_path):
    package = tmp_path / "kernels"
    (package / "part").mkdir(parents=True)
    shutil.copy(hotpaths._jit.__file__, package)
    (package / "part/caller.py").write_text(
        "from kernels._jit import jit\nfrom kernels.part.callee import g\n@jit\ndef f(): return g()"
    )

    def run(value):
        (package / "part/callee.py").write_text(
            f"from kernels._jit import jit\n@jit\ndef g(): return {value}"
        )
        code = "from kernels.part.caller import f; print(f(), len(f.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).split()

    assert run(1) == ["1", "0"]
    assert run(1) == ["1", "1"]
    assert run(2) == ["2", "0"]


def test_no_subpackage_imports_another():
    """A kernel's cache is stamped only with its own."""
    top = Path(hotpaths._jit.__file__).parent
    names = {path.parent.name for path in top.glob("*/__init__.py")}
    for path in top.glob("*/**/*.py"):
        imported = re.findall(r"(?m)^\s*(?:from|import) hotpaths(?:\.| import )(\w+)", path.read_text())
        assert names.intersection(imported) <= {path.relative_to(top).parts[0]}, path
