"""Which environment each side runs in."""

import copy
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv.config import Config
from asv.util import UserError

from tachograph.asv_compat import environments, substitutes
from tachograph.asv_compat.project import Project
from tachograph.builds.builder import Build
from tachograph.errors import TachographError
from tachograph.model import BASE, HEAD, SIDES, changed_versions

EnvironmentPair = tuple[Any, Any]


@dataclass(frozen=True)
class Choice:
    """What the command line says of environments."""

    specs: Sequence[str] = ()
    pins: Sequence[str] = ()
    side_pins: Sequence[Sequence[str]] = ((), ())
    side_pythons: Sequence[str | None] = (None, None)

    @property
    def is_sided(self) -> bool:
        return any((*self.side_pins, *self.side_pythons))


def choose(project: Project, base: str, head: str, choice: Choice, notes: list[str]) -> list[EnvironmentPair]:
    """Where the two commits' configurations differ, each side gets what its own says."""
    committed = [_configuration(project, commit) for commit in (base, head)]

    def select(side: int) -> list[Any]:
        conf = copy.copy(project.conf)
        if all(committed):
            conf = environments.with_own_matrix(conf, committed[side], committed[1 - side])
        specs = environments.with_python(choice.specs, choice.side_pythons[side])
        substituted = [note for note in substitutes.apply(conf, specs) if note not in notes]
        if substituted and side == BASE and not choice.is_sided:
            raise TachographError("it asks for a Python or a tool that is not available here")
        notes.extend(substituted)
        chosen = environments.select(conf, specs, choice.pins, choice.side_pins[side])
        if choice.side_pins[side] and not all(env.can_install_project() for env in chosen):
            raise TachographError("an existing environment takes no pins: choose another with -E virtualenv")
        return chosen

    heads = select(HEAD)
    try:
        pairs = pair_up(select(BASE), heads, choice.is_sided)
        for old in (old for old, new in pairs if old is not new):
            environments.create(old)
    except TachographError as error:
        if choice.is_sided:
            raise
        # The change may be the one that mends the configuration.
        cause = str(error).partition("\n")[0]
        notes.append(f"Base ran in head's environment, so the change of matrix was not measured: {cause}")
        return [(env, env) for env in heads]
    return pairs


def check_pins(builds: Sequence[Build], choice: Choice) -> None:
    """A commit's own requirements are resolved over the matrix, and could undo what is to be compared."""
    for build, pins in zip(builds, choice.side_pins, strict=True):
        for name, version in environments.unmet(pins, build.packages).items():
            raise TachographError(
                f"commit {build.commit[:8]} installs {name} {build.packages[name]} in place of {version}: "
                "pin a version that its requirements allow"
            )


def differences(pair: EnvironmentPair, builds: Sequence[Build]) -> list[str]:
    """Such as "Python 3.11 → 3.12". Empty for one environment, whatever the commits require."""
    if pair[BASE] is pair[HEAD]:
        return []
    old, new = (
        {
            **environments.pins_of(pair[side]),  # conda also has packages that are not Python's
            **builds[side].dependencies,
            **pair[side].env_vars,
            "Python": environments.python_version(pair[side]),
        }
        for side in SIDES
    )
    return changed_versions(old, new) or [f"{pair[BASE].name} → {pair[HEAD].name}"]


def pair_up(bases: Sequence[Any], heads: Sequence[Any], is_sided: bool) -> list[EnvironmentPair]:
    """Each of head's with the likeliest that it replaces. One that head only adds serves both sides."""

    def traits(env: Any) -> set[object]:
        return {env.python, *env.requirements.items(), *env.env_vars.items()}

    def likeliest(candidates: Sequence[Any], env: Any) -> Any:
        return max(candidates, key=lambda other: len(traits(other) & traits(env)), default=env)

    old, new = ({env.name: env for env in side} for side in (bases, heads))
    replaced = [env for name, env in old.items() if name not in new]
    if is_sided and old.keys() != new.keys():  # what the user named on one side meets each of the other's
        added = [env for name, env in new.items() if name not in old]
        pairs = [(likeliest(replaced or bases, env), env) for env in added]
        taken = {env.name for env, _ in pairs}
        return pairs + [(env, likeliest(heads, env)) for env in replaced if env.name not in taken]
    return [(env if env.name in old else likeliest(replaced, env), env) for env in heads]


def _configuration(project: Project, commit: str) -> Any:
    """None if the commit has none that can be read."""
    if project.config is None or not project.config.is_relative_to(project.checkout):
        return None
    name = f"{commit}:{project.config.relative_to(project.checkout).as_posix()}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, project.config.name)
        path.write_text(project.git("show", name, statuses=(0, 128)), "utf-8", "surrogateescape")
        try:
            return Config.load(str(path))
        except RecursionError, TypeError, UserError, ValueError:
            return None
