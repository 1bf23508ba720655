"""Everything that belongs to one rollout."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from .. import temporary
from ..calling import Blocking, RolloutThread, is_async, wanted
from ..layout import leads_upwards
from ..skills.skill import Skill, SkillSet
from ..tasks.task import Task
from .judge import Judge
from .model import Model

OFFERED = ("task", "skills", "model", "judge", "workdir", "env", "protocol", "context")


class Workdir:
    """A folder holding only the task's files, made on first use: most rollouts never need one."""

    def __init__(self, task: Task, parent: Path | None = None, skill: Skill | None = None) -> None:
        self.task, self._parent, self._skill = task, parent, skill
        self.made: Path | None = None

    @property
    def path(self) -> Path:
        if self.made is None:
            self.made = Path(tempfile.mkdtemp(prefix="task-", dir=self._parent or temporary.parent())).resolve()
            for file in self.task.starting_files:
                _copy(file.source, self.made / file.path)
                if self._skill and file.in_skill:
                    _copy_from_skill(self._skill, file.in_skill, self.made / file.path)
            for file in self.task.starting_files:
                for link in file.links:
                    _link(self.made / link, self.made / file.path)
        return self.made

    def remove(self) -> None:
        if self.made:
            shutil.rmtree(self.made, ignore_errors=True)


def _copy(source: Path | bytes, target: Path) -> None:
    """The copy keeps its run bit, and is the agent's to change even if the original is read-only."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, bytes):
        target.write_bytes(source)
        target.chmod(0o755 if source.startswith(b"#!") else 0o644)
    elif source.is_dir():
        target.mkdir(exist_ok=True)
        for entry in source.iterdir():
            if entry.exists() and not leads_upwards(entry):
                _copy(entry, target / entry.name)
    else:
        shutil.copyfile(source, target)
        target.chmod(0o755 if source.stat().st_mode & stat.S_IXUSR else 0o644)


def _copy_from_skill(skill: Skill, path: str, target: Path) -> None:
    """`path` is a file or a folder."""
    for name, data in skill.files.items():
        if PurePosixPath(name).is_relative_to(path):
            _copy(data, target / PurePosixPath(name).relative_to(path))


def _link(link: Path, target: Path) -> None:
    with contextlib.suppress(OSError):  # the name is taken, or the system has no links
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(target, link.parent.resolve()))


@dataclass
class Context:
    """A tool gets this by annotating a parameter with it; the model never sees that parameter."""

    task: Task
    skills: SkillSet
    model: Model
    judge: Judge
    folder: Workdir
    service: Callable[[str], Awaitable[Model]]
    """Another recorded service of the gateway by name, such as `search`."""
    protocol: str = "default"
    env: Any = None
    skills_used: list[str] = field(default_factory=list)
    thread: RolloutThread = field(default_factory=RolloutThread)

    @property
    def workdir(self) -> Path:
        return self.folder.path

    @property
    def context(self) -> "Context":
        return self

    async def call(self, function: Callable[..., Any], **extra: Any) -> Any:
        """Call a benchmark's `setup`, `agent` or `grade` with the arguments that it names."""
        names = wanted(function, (*OFFERED, *extra))
        arguments = {name: extra[name] if name in extra else getattr(self, name) for name in names}
        if not is_async(function):
            arguments |= {name: Blocking(arguments[name]) for name in ("model", "judge") if name in arguments}
        return await self.thread.call(function, **arguments)
