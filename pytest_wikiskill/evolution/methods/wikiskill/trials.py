"""Runs a draft on a few training tasks: when the proposer asks, and as a screen before validation is paid for."""

from collections.abc import Sequence

from ....evaluation.outcome import mean, task_scores
from ....skills.skill import SkillSet
from ....tasks.suite import Case
from ...briefing import WIDTHS, outcome_line, tokens_per_rollout
from ...clipping import clip_trace
from ...decision import is_clearly_shorter
from ...method import Step
from ...trace import Trace
from ...verdict import ROUNDING, Verdict
from .reading import Reader

ALLOWANCE = 24
"""Rollouts that the proposer may spend on trials in one step."""
SCREEN_FAILING, SCREEN_PASSING = 6, 4
SHOWN_TRACES, SHOWN_CHARS = 2, 4_000


class Trials:
    def __init__(self, step: Step, reader: Reader) -> None:
        self._step, self._reader = step, reader
        self._before = {trace.case.task: trace for trace in step.traces}
        self._spent, self._count = 0, 0
        self._tried: set[tuple[str, str]] = set()
        """Each draft's digest, with a task that it was tried on."""

    @property
    def _left(self) -> int:
        """The rollouts that trials may still spend."""
        return min(ALLOWANCE - self._spent, self._step.spare_rollouts)

    async def run(self, draft: SkillSet, tasks: Sequence[str]) -> str:
        """What the draft does on these tasks, or on the screen's if none is named."""
        cases = list({case.task: case for case in map(self._case, tasks)}.values()) or self._screen_cases(draft)
        if not (cases := cases[: self._left]):
            return "No rollouts are left for trials. Call finish."
        self._spent += len(cases)
        self._tried |= {(draft.digest, case.task) for case in cases}
        report = self._report(await self._step.roll_out(draft, cases))
        return f"{report}\n\nRollouts left for trials: {self._left}."

    async def screen(self, candidate: SkillSet) -> tuple[Verdict, str] | None:
        """The rejection and its evidence, if the candidate plainly does not help."""
        cases = self._screen_cases(candidate)
        if not self._is_worth_screening or self._step.spare_rollouts < len(cases):
            return None
        needs_no_gain = is_clearly_shorter(candidate, self._step.skills) or all(t.passed for t in self._step.traces)
        least_gain = -ROUNDING if needs_no_gain else ROUNDING
        traces = await self._step.roll_out(candidate, [case for case in cases if not self._before[case.task].passed])
        if self._estimated_gain(traces) > least_gain:  # tasks that passed can only lower it
            traces = await self._step.roll_out(candidate, cases)
        if not traces or self._estimated_gain(traces) > least_gain:
            return None
        before, after = (task_scores(trace.outcome for trace in side) for side in (self._step.traces, traces))
        return Verdict.of(False, "screen", before, after), self._report(traces)

    @property
    def _is_worth_screening(self) -> bool:
        """A screen on fewer tasks says too little, and one as large as the validation saves nothing."""
        size = SCREEN_FAILING + SCREEN_PASSING
        return len(self._before) >= size and self._step.config.validation_tasks > size

    def _screen_cases(self, draft: SkillSet) -> list[Case]:
        cases = self._step.config.shuffled([trace.case for trace in self._step.traces], f"screen {self._step.number}")
        cases.sort(key=lambda case: self._rank(case, draft))
        failing = [case for case in cases if not self._before[case.task].passed]
        passing = [case for case in cases if self._before[case.task].passed]
        return failing[:SCREEN_FAILING] + passing[:SCREEN_PASSING]

    def _rank(self, case: Case, draft: SkillSet) -> tuple[bool, bool, bool]:
        """The task's place in the screen's order. Lower goes first."""
        is_quoted = case.prompt in draft.text  # passing it would prove little
        is_tried = (draft.digest, case.task) in self._tried  # its rollout is already paid for
        is_read = self._before[case.task].alias in self._reader.read_paths  # the draft was written to fix it
        return is_quoted, not is_tried, not is_read

    def _estimated_gain(self, traces: Sequence[Trace]) -> float:
        """Failing and passing tasks count as much as they are common, not as much as the screen holds of each."""
        gain = 0.0
        for passed in (False, True):
            pairs = [(old, new) for new in traces if (old := self._before[new.case.task]).passed == passed]
            change = mean((new.outcome.score or 0) - (old.outcome.score or 0) for old, new in pairs)
            gain += change * mean(trace.passed == passed for trace in self._step.traces)
        return gain

    def _case(self, name: str) -> Case:
        cases = self._step.cases
        if case := cases.get(name) or cases.get(name.partition("/")[2]):
            return case
        raise ValueError(f"there is no training task {name!r}")

    def _report(self, traces: Sequence[Trace]) -> str:
        """A line on each task, and the traces of the first that broke or still fail."""
        self._count += 1
        paths = {f"trials/{self._count}/{trace.case.task}": trace for trace in traces}
        self._reader.traces |= paths
        lines = [f"{self._change(trace)}: {outcome_line(trace, WIDTHS[0], path)}" for path, trace in paths.items()]
        cost = (
            f"A rollout took {tokens_per_rollout(traces):,} tokens, against {tokens_per_rollout(self._step.traces):,}."
        )
        failed = sorted((t for t in traces if not t.passed), key=lambda trace: self._change(trace) != "broken")
        return "\n\n".join(
            ["\n".join([*lines, cost]), *(clip_trace(t.text, SHOWN_CHARS) for t in failed[:SHOWN_TRACES])]
        )

    def _change(self, trace: Trace) -> str:
        if not (old := self._before.get(trace.case.task)):
            return "new"
        change = (trace.outcome.score or 0) - (old.outcome.score or 0)
        return "fixed" if change > ROUNDING else "broken" if change < -ROUNDING else "same"
