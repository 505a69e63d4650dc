import shutil
import subprocess
import sys

import hotpaths._jit


def test_cache_is_used_and_notices_a_changed_callee(tmp_path):
    package = tmp_path / "kernels"
    package.mkdir()
    shutil.copy(hotpaths._jit.__file__, package)
    (package / "caller.py").write_text(
        "from kernels._jit import jit\nfrom kernels.callee import g\n@jit\ndef f(): return g()"
    )

    def run(value):
        (package / "callee.py").write_text(f"from kernels._jit import jit\n@jit\ndef g(): return {value}")
        code = "from kernels.caller import f; print(f(), len(f.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).split()

    assert run(1) == ["1", "0"]
    assert run(1) == ["1", "1"]
    assert run(2) == ["2", "0"]
