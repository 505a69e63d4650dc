"""The script that starts every process in a benchmark environment: `python launch.py MODE ARGUMENTS...`."""

import importlib
import importlib.util
import os
import sys

PACKAGE = "_tachograph_inside"


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    # Python puts the script's folder first, where our modules would shadow the project's.
    sys.path[:] = [path for path in sys.path if os.path.realpath(path) != os.path.realpath(here)]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(here, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[PACKAGE])
    importlib.import_module(f"{PACKAGE}.modes").run(sys.argv[1], sys.argv[2:])


if __name__ == "__main__":
    main()
