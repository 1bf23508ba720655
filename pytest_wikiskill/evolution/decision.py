"""Puts a candidate before the gate, with both sides scored on the same tasks."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ..evaluation.outcome import mean, task_scores
from ..skills.skill import SkillSet
from ..tasks.suite import Case
from .gates import Candidate, Decision
from .run import Run
from .schedule import PlannedStep
from .verdict import ROUNDING, Rule, Scores, Verdict, fell

FEWEST_FOR_A_TIE = 6
SHORTER_BY_SHARE, SHORTER_BY_CHARS = 0.25, 200


async def decide(run: Run, planned: PlannedStep, candidate: SkillSet, scores: Scores) -> Decision:
    validation = Contest(run, candidate, run.state.val, scores)
    verdict = validation.verdict("validation")
    if validation.needs_tie_break:
        verdict = (await _on_training(run, planned, candidate, run.config.train)).verdict("training")
    elif verdict.accepted and run.config.must_pass:
        verdict = (await _on_training(run, planned, candidate, run.config.must_pass)).broken_must_pass() or verdict
    totals = Verdict.of(verdict.accepted, "validation", run.state.val, scores)
    return Decision(verdict, candidate, dict(scores), totals.before, totals.after)


def decide_early(run: Run, candidate: SkillSet, scores: Scores, skipped: int) -> Decision:
    """The rejection of a candidate that would lose even if it passed the tasks that were skipped."""
    broken = Contest(run, candidate, run.state.val, scores).broken_must_pass()
    verdict = broken or replace(Verdict.of(False, "validation", run.state.val, scores), skipped=skipped)
    return Decision(verdict, candidate, dict(scores), mean(run.state.val.values()), None)


def accepted_on_validation(run: Run, candidate: SkillSet, scores: Scores) -> bool | None:
    """None if training tasks have a say too."""
    validation = Contest(run, candidate, run.state.val, scores)
    accepted = validation.verdict("validation").accepted
    return None if validation.needs_tie_break or (accepted and run.config.must_pass) else accepted


def is_clearly_shorter(candidate: SkillSet, incumbent: SkillSet) -> bool:
    """Measured against the skills that changed, however many others there are."""
    changed = sum(len(skill.text) for skill in incumbent if candidate.get(skill.name) != skill)
    return len(incumbent.text) - len(candidate.text) >= max(SHORTER_BY_CHARS, SHORTER_BY_SHARE * changed)


@dataclass(frozen=True)
class Contest:
    """The incumbent's scores and a candidate's, on one set of tasks."""

    run: Run
    candidate: SkillSet
    before: Scores
    after: Scores

    @property
    def needs_tie_break(self) -> bool:
        perfect = all(self.before[task] == self.after[task] == 1 for task in self._shared)
        return perfect and self.run.config.rules.training_breaks_ties

    def verdict(self, rule: Rule) -> Verdict:
        incumbent = Candidate(self.run.skills, {task: self.before[task] for task in self._shared})
        accepted = self.run.gate(
            incumbent, Candidate(self.candidate, {task: self.after[task] for task in self._shared})
        )
        verdict = Verdict.of(accepted, rule, self.before, self.after)
        if not accepted and self._wins_as_shorter(verdict):
            verdict = replace(verdict, accepted=True, shorter=True)
        return self.broken_must_pass() or verdict

    def _wins_as_shorter(self, verdict: Verdict) -> bool:
        """A tie on a handful of tasks, or at zero, does not show that the missing text was idle."""
        holds_score = verdict.tasks >= FEWEST_FOR_A_TIE and verdict.after >= verdict.before - ROUNDING > 0
        return (
            self.run.config.rules.shorter_tie_wins
            and holds_score
            and is_clearly_shorter(self.candidate, self.run.skills)
        )

    def broken_must_pass(self) -> Verdict | None:
        """The rejection, if a `must_pass` task scores lower. No gain elsewhere makes up for that."""
        guarded = {c.task: self.before[c.task] for c in self.run.suite.cases if c.must_pass and c.task in self.before}
        if broken := fell(guarded, self.after):
            return replace(Verdict.of(False, "must_pass", guarded, self.after), must_pass_broken=tuple(broken))
        return None

    @property
    def _shared(self) -> list[str]:
        return sorted(self.before.keys() & self.after.keys())


async def _on_training(run: Run, planned: PlannedStep, candidate: SkillSet, cases: Sequence[Case]) -> Contest:
    before = await run.rollouts.train(run.skills, cases, planned)
    after = await run.rollouts.train(candidate, cases, planned, rivals=[run.skills])
    return Contest(run, candidate, *(task_scores(trace.outcome for trace in side) for side in (before, after)))
