"""The configuration that a results folder belongs to, read without running its plugins."""

import contextlib
from pathlib import Path
from typing import Any

from tachograph.errors import TachographError


def nearby_config(results: Path) -> tuple[Any, Path | None, Path | None]:
    """The configuration up to three folders above whose `results_dir` this is, its repository and folder."""
    results = results.resolve()
    for folder in results.parents[:3]:
        for path in sorted(folder.glob("asv.conf.json*")):
            if path.suffix in (".json", ".jsonc"):
                conf = _load(path)
                if (folder / conf.results_dir).resolve() == results:
                    return conf, _repository(conf, folder), folder
    return None, None, None


def _load(path: Path) -> Any:
    from asv.config import Config
    from asv.util import UserError

    try:
        return Config.load(str(path))
    except (RecursionError, TypeError, UserError, ValueError) as error:
        raise TachographError(f"{path}: {str(error).replace('<string>:', 'line ')}") from None


def _repository(conf: Any, folder: Path) -> Path | None:
    """The local repository, or asv's mirror of a remote one."""
    for name in (conf.repo, conf.project):
        with contextlib.suppress(OSError):  # a URL is not a valid path everywhere
            if name and (folder / name).is_dir():
                return folder / name
    return None
