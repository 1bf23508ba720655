"""The skills as they were: in another folder, or at a git ref."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from ..errors import BadInput
from .checkout import Checkout, git
from .load import load_skills
from .skill import MAIN, SkillSet


def load_base(base: str, current: Path) -> SkillSet:
    """A skill that did not parse in the base counts as absent there, so that a change can mend it."""
    current = Path(os.path.normpath(current.absolute()))
    top = _repository(current.resolve()) or _repository(current.parent)
    if top and (commit := git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")):
        with tempfile.TemporaryDirectory() as scratch:
            then = _find(Checkout(top, commit, Path(scratch).resolve()), current)
            return _with_ignored_files(load_skills(then, skip_broken=True), current) if then else SkillSet()
    if Path(base).exists():
        return load_skills(Path(base), skip_broken=True)
    raise BadInput(
        f"the base {base!r} is neither a folder nor a git ref of the repository that holds {current}. "
        "In a shallow clone, fetch it first: git fetch --depth=1 origin BRANCH:refs/remotes/origin/BRANCH"
    )


def _with_ignored_files(base: SkillSet, current: Path) -> SkillSet:
    """Git has no old version of the files that it ignores, such as downloaded data, so the base gets today's."""
    root = current.parent if current.is_file() else current
    for old in base:
        main = root / old.home
        if not (old.has_own_folder and main.exists()):
            continue
        [new] = load_skills(main)
        if added := new.files.keys() - old.files.keys():
            ignored = git(main.parent, "check-ignore", "-z", "--stdin", stdin="\0".join(added)) or ""
            files = old.files | {name: new.files[name] for name in added.intersection(ignored.split("\0"))}
            base = base.with_skill(replace(old, files=files))
    return base


def _repository(path: Path) -> Path | None:
    """The repository whose refs the user means. Seen from outside a submodule, that is the one around it."""
    top = git(path if path.is_dir() else path.parent, "rev-parse", "--show-toplevel")
    while top and not Path.cwd().is_relative_to(top):
        if not (outer := git(Path(top), "rev-parse", "--show-superproject-working-tree")):
            break
        top = outer
    return Path(top).resolve() if top else None


def _find(checkout: Checkout, current: Path) -> Path | None:
    """The base's copy of the skills. A link on the way to them may have led elsewhere then, or may be new."""
    for path in (current, current.resolve()):
        if path.is_relative_to(checkout.top) and (found := checkout.get(path)).exists():
            return found
    home = _former_home(checkout.paths, current)
    return checkout.get(home) if home else None


def _former_home(paths: list[Path], current: Path) -> Path | None:
    """If the folder has been moved, the one place where the base had skills of the same names."""
    names = {skill.name for skill in load_skills(current)}
    mains = [path for path in paths if path.name == MAIN and path.parent.name in names]
    homes = {main.parent if (current / MAIN).exists() else main.parent.parent for main in mains}
    return homes.pop() if len(homes) == 1 else None
