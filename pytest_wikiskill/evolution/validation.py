"""Validates a candidate: on every task, or in parts until it can no longer win."""

from ..evaluation.evaluator import Watcher, stop_if_many_unscored
from ..evaluation.outcome import Outcome, task_scores
from ..skills.skill import SkillSet
from ..tasks.suite import Case
from .decision import accepted_on_validation, decide, decide_early
from .gates import Decision
from .run import Run
from .schedule import PlannedStep

FEWEST_FOR_PARTS = 16
"""Fewer tasks run at once, since parts would cost more time than they could save."""


async def validate_baseline(run: Run) -> dict[str, float]:
    outcomes = await run.rollouts.validate(run.skills, run.suite.split("val"))
    stop_if_many_unscored(run.suite, outcomes)
    return task_scores(outcomes)


async def validate(run: Run, planned: PlannedStep, candidate: SkillSet, watcher: Watcher | None) -> Decision:
    """The gate decides as it would have after a whole validation."""
    outcomes: list[Outcome] = []
    waiting = {case.task for case in run.suite.split("val")}
    for part in _parts(run):
        outcomes += await run.rollouts.validate(candidate, part, planned, watcher, rivals=[run.skills])
        waiting -= {case.task for case in part}
        stop_if_many_unscored(run.suite, outcomes, len(waiting))
        best_case = task_scores(outcomes) | dict.fromkeys(waiting, 1.0)
        if waiting and accepted_on_validation(run, candidate, best_case) is False:
            return decide_early(run, candidate, task_scores(outcomes), skipped=len(waiting))
    return await decide(run, planned, candidate, task_scores(outcomes))


def _parts(run: Run) -> list[list[Case]]:
    """First the tasks on which a candidate can gain. On the others it can only lose."""
    cases = run.suite.split("val")
    may_end_early = run.config.rules.end_lost_validation and not run.method.needs_rejected_scores
    if not may_end_early or len(cases) < FEWEST_FOR_PARTS:
        return [cases]
    failing = [case for case in cases if run.state.val.get(case.task, 0) < 1]
    passing = [case for case in cases if run.state.val.get(case.task) == 1]
    return [part for part in (failing, passing[::2], passing[1::2]) if part]
