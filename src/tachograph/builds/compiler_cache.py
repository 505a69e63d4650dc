"""Send a build's C and C++ compilers through ccache, so that it compiles only what a commit changed."""

import os
import shutil
import sysconfig
from pathlib import Path

_NAMES = ("cc", "c++", "gcc", "g++", "clang", "clang++")


def variables(folder: Path, prefix: Path, search_path: str) -> dict[str, str]:
    """For the commands that build at `prefix`, with links in front of their PATH. Empty without ccache.

    Started under a compiler's name, ccache runs the next program of that name on PATH.
    """
    if not (ccache := shutil.which("ccache")):
        return {}
    links = folder / "compilers"
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir(parents=True)
    triplet = sysconfig.get_config_var("MULTIARCH")  # Debian's Python calls its compiler by this name
    for name in (*_NAMES, f"{triplet}-gcc", f"{triplet}-g++"):
        if shutil.which(name, path=search_path):
            (links / name).symlink_to(ccache)
    settings = {
        "CCACHE_DIR": str(folder / "objects"),
        "CCACHE_MAXSIZE": "2G",
        # Each commit is built in a folder of its own.
        "CCACHE_BASEDIR": str(prefix),
        "CCACHE_NOHASHDIR": "1",
    }
    return {"PATH": f"{links}{os.pathsep}{search_path}"} | {
        k: os.environ.get(k, v) for k, v in settings.items()
    }
