"""One module per `wikiskill_gate`, each with a function `accepts(incumbent, candidate)`.

A gate has no side effects, and a higher score never turns its acceptance into a rejection: the lookahead asks it
during a validation, with the unfinished tasks scored 0 and then 1. Under the default protocol it is given training
scores when both sides are perfect on validation. A candidate that breaks a `must_pass` task is rejected by every gate.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ... import extensions
from ...evaluation.outcome import mean
from ...skills.skill import SkillSet
from ..verdict import Verdict


@dataclass(frozen=True)
class Candidate:
    """A skill set before the gate. The incumbent and the candidate are scored on the same tasks."""

    skills: SkillSet
    scores: dict[str, float]
    """Each task's score, from 0 to 1. Both sides have the same keys."""

    @property
    def score(self) -> float:
        return mean(self.scores.values())


@dataclass(frozen=True)
class Decision:
    """What became of a candidate that was validated."""

    verdict: Verdict
    skills: SkillSet
    scores: dict[str, float]
    """Each validation task's score with these skills."""
    to_beat: float
    score: float | None
    """These two are means over the tasks that both sides could score. A validation that ended early has no score."""


Gate = Callable[[Candidate, Candidate], bool]


def load(name: str) -> Gate:
    gate: Gate = extensions.load(__name__, extensions.choose("gate", name, extensions.names(__name__))).accepts
    return gate
