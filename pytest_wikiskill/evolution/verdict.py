"""Why a candidate was accepted or rejected, with the scores that decided it."""

from collections.abc import Mapping
from typing import Literal, Self

from msgspec import Struct

from ..evaluation.outcome import mean
from ..text import plural

Scores = Mapping[str, float]
"""Each scored task's score."""
Rule = Literal["validation", "training", "must_pass", "screen"]
ROUNDING = 1e-9
"""Partial credit such as 0.1 + 0.2 differs from 0.3 by rounding alone."""


class Verdict(Struct, frozen=True, kw_only=True):
    """The figures are over the tasks that both sides could score."""

    accepted: bool
    rule: Rule
    """What decided: the gate on `validation`; the gate on `training`, when both sides were perfect on validation;
    a broken `must_pass` task; or the `screen` on a few training tasks, before any validation."""
    tasks: int
    before: float
    after: float
    fixed: int
    broken: int
    """How many tasks scored higher, and how many lower."""
    shorter: bool = False
    """It won a tie, since it is clearly shorter."""
    skipped: int = 0
    """Validation tasks that were not run, since it could no longer win."""
    must_pass_broken: tuple[str, ...] = ()
    """Task ids. They may name validation tasks, so a method never gets them."""

    @classmethod
    def of(cls, accepted: bool, rule: Rule, before: Scores, after: Scores) -> Self:
        shared = before.keys() & after.keys()
        return cls(
            accepted=accepted,
            rule=rule,
            tasks=len(shared),
            before=mean(before[task] for task in shared),
            after=mean(after[task] for task in shared),
            fixed=len(fell(after, before)),
            broken=len(fell(before, after)),
        )

    @property
    def text(self) -> str:
        """It names no task."""
        counts = f"{self.fixed} fixed, {self.broken} broken."
        if self.skipped:  # the tasks that ran are no fair sample, so they get no score
            unknown = f"{plural(self.skipped, 'validation task')} that passed before did not run, and may have broken"
            return f"It could no longer win, so {unknown}. On the other {self.tasks}: {counts}"
        kind = {"validation": "validation task", "must_pass": "must_pass task"}.get(self.rule, "training task")
        change = f"{self.before:.0%} to {self.after:.0%} on {plural(self.tasks, kind)}"
        context = {"training": "Validation was perfect on both sides. ", "screen": "Not validated. "}.get(self.rule, "")
        shorter = " It is clearly shorter." if self.shorter else ""
        return f"{context}From {change}: {counts}{shorter}"


def fell(before: Scores, after: Scores) -> list[str]:
    """The tasks that score lower afterwards."""
    return [task for task in before if task in after and after[task] < before[task] - ROUNDING]
