"""What git knows of the project, and of where tachograph itself came from."""

import json
import re
import subprocess
from collections.abc import Container
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlparse

from tachograph.errors import TachographError


def git(folder: Path, *arguments: str) -> str:
    """Empty if it fails."""
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, errors="surrogateescape")
    return "" if done.returncode else done.stdout.rstrip("\n")


def top(folder: Path) -> Path:
    if not git(folder, "rev-parse", "--verify", "HEAD"):
        raise TachographError("tachograph measures commits: run it in a git repository that has one")
    return Path(git(folder, "rev-parse", "--show-toplevel"))


def files(folder: Path) -> list[Path]:
    """From `folder`: those that git tracks, or would."""
    listed = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return sorted(Path(name) for name in set(listed) if name and (folder / name).is_file())


def current_branch(folder: Path) -> str:
    return git(folder, "branch", "--show-current")


def default_branch(folder: Path) -> str:
    named = git(folder, "symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
    usual = (
        name
        for name in ("main", "master")
        if git(folder, "branch", "--all", "--list", name, f"origin/{name}")
    )
    return named or next(usual, "") or current_branch(folder) or "HEAD"


def web_address(remote: str) -> str:
    """Without a user or a password. Empty for a folder."""
    found = re.fullmatch(
        r"(?:https?://(?:.*@)?([^/@]+)/|(?:ssh://)?[^/@]+@([^/:]+)(?::\d+/|[:/]))(.+?)(\.git)?/*", remote
    )
    return f"https://{found[1] or found[2]}/{found[3]}" if found else ""


def origin(folder: Path) -> str:
    return web_address(git(folder, "remote", "get-url", "origin"))


def uses_pages(top: Path, apart_from: Container[str]) -> bool:
    """Whether a deployment to GitHub Pages would replace a site. `apart_from` names our own workflows."""
    workflows = (path for path in top.glob(".github/workflows/*.y*ml") if path.name not in apart_from)
    return (
        any(
            re.search(rb"deploy-pages|gh-pages|gh-deploy|github-pages", path.read_bytes())
            for path in workflows
        )
        or bool(git(top, "branch", "--all", "--list", "gh-pages", "*/gh-pages"))
        or any(
            top.joinpath(folder, name).exists()
            for folder in (".", "docs")
            for name in ("CNAME", "_config.yml", "index.html")
        )
    )


def own_action() -> str:
    """Such as "owner/tachograph@main", if tachograph was installed from GitHub or from a clone of it."""
    source = json.loads(metadata.distribution("tachograph").read_text("direct_url.json") or "{}")
    url, revision = source.get("url", ""), source.get("vcs_info", {}).get("requested_revision", "main")
    folder = Path(unquote(urlparse(url).path))
    address = origin(folder) if "dir_info" in source and (folder / ".git").exists() else web_address(url)
    found = re.fullmatch(r"https://github\.com/([^/]+/[^/]+)", address)
    return f"{found[1]}@{revision}" if found else ""
