"""Print the results folder and the site's folder of a configuration: folders.py [CONFIG]"""

import contextlib
import sys
from pathlib import Path

from tachograph.asv_compat.project import open_project
from tachograph.errors import TachographError

try:
    with (
        contextlib.redirect_stdout(sys.stderr),
        open_project(Path(sys.argv[1]) if sys.argv[1:] else None) as project,
    ):
        folders = [Path(name).resolve() for name in (project.conf.results_dir, project.conf.html_dir)]
except TachographError as error:
    sys.exit(f"::error::{error}")
print(*folders, sep="\n")
