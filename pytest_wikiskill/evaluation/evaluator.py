"""The one place that decides which rollouts are run, under which sample numbers, and in what order."""

import asyncio
import sys
import uuid
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Protocol

from msgspec.structs import replace

from ..agent.model import Model
from ..calling import gather
from ..errors import Stopped
from ..models.endpoint import RequestTag
from ..models.gateway import Gateway, GatewayAPI
from ..models.slots import Slots
from ..settings import Settings
from ..skills.skill import SkillSet
from ..tasks.suite import Case, Suite
from .archive import Archive
from .finished import FinishedScores
from .outcome import Outcome, RolloutSpec
from .progress import Progress
from .reserve import Reserve

TRACE_CHARS = sys.maxsize
"""A training transcript is kept whole."""
MOST_UNSCORED = 0.1
"""The share of an evaluation's tasks that may go unscored before the job stops."""
ROLLOUTS_PER_REQUEST = 2
"""More rollouts are open than requests are allowed, to keep the server busy while tools run."""
PILOT = RequestTag("pilot")
"""Drafted tasks are kept or dropped by their pilots, so a later job that replayed those rollouts would be biased."""

Watcher = Callable[[Outcome], None]


class Priority(IntEnum):
    """Lower goes first. What an evolution waits for is urgent, and reported tasks fill the gaps."""

    OPTIMIZER = 0
    LEARNING = 1
    REPORTING = 2


class RolloutRunner(Protocol):
    """Runs one rollout and scores it: `runner.executor.Executor`, or with `-n`, `runner.pool.WorkerPool`."""

    async def execute(self, gateway: GatewayAPI, spec: RolloutSpec, skills: SkillSet) -> Outcome: ...


def sample_number(run: int = 1, repeat: int = 1, draw: int | None = None) -> str:
    """Equal requests with equal sample numbers share one recorded reply.

    A plain run, a check and an evolution all start at "1.1", so none pays for what another has run. The
    record's keys hold this text, so its form must not change.
    """
    return f"{run}.{repeat}" if draw is None else f"{run}.{repeat}.{draw}"


class Evaluator:
    def __init__(self, settings: Settings, gateway: Gateway, runner: RolloutRunner) -> None:
        self.settings, self.gateway, self._runner = settings, gateway, runner
        self.reserve = Reserve(gateway.spending)
        self.progress = Progress()
        self._archive = Archive(settings.dir)
        self.finished = FinishedScores()
        self._slots: dict[object, Slots] = {}
        self._output_tokens: dict[tuple[str, str], int] = {}
        self._reports: dict[object, asyncio.Task[list[Outcome]]] = {}

    async def score_items(self, suite: Suite, cases: Sequence[Case], skills: SkillSet) -> list[Outcome]:
        """The items of a plain run, each of which names its own model and repeat."""
        specs = [RolloutSpec(case.item, case.model, RequestTag(sample_number(repeat=case.repeat))) for case in cases]
        return await self._evaluate(suite, specs, skills)

    async def score_for_learning(
        self,
        suite: Suite,
        cases: Sequence[Case],
        model: str,
        skills: SkillSet,
        *,
        run: int,
        draw: int | None,
        notes: str = "",
        watcher: Watcher | None = None,
        rivals: Sequence[SkillSet] = (),
    ) -> list[Outcome]:
        """Training or validation tasks. Each `draw` samples the model anew, and `watcher` sees each outcome.

        `rivals` are the skills that these will be compared with.
        """
        tag = RequestTag(sample_number(run, draw=draw), Priority.LEARNING)
        # Validation transcripts go only to the archive, which no optimizer can read.
        specs = [RolloutSpec(c.item, model, tag, TRACE_CHARS if c.split == "train" else 0, notes) for c in cases]
        return await self._settle(suite, specs, skills, await self._evaluate(suite, specs, skills, watcher), rivals)

    async def score_sides(
        self, suite: Suite, model: str, sides: Sequence[SkillSet], run: int = 1, repeats: Sequence[int] = ()
    ) -> list[list[Outcome]]:
        """Score the reported splits with each of the skill sets that are to be compared."""
        specs = self._report_specs(suite, model, run, repeats)

        async def score(skills: SkillSet) -> list[Outcome]:
            # Others may await the same task, so it is not cancelled with us.
            outcomes = await asyncio.shield(self.score_for_report(suite, model, skills, run, repeats))
            rivals = [other for other in sides if other.digest != skills.digest]
            settled = await self._settle(suite, specs, skills, outcomes, rivals)
            stop_if_many_unscored(suite, settled)
            return settled

        return await gather(*map(score, sides))

    def score_for_report(
        self, suite: Suite, model: str, skills: SkillSet, run: int = 1, repeats: Sequence[int] = ()
    ) -> asyncio.Task[list[Outcome]]:
        """Start scoring the reported splits. All who ask for the same scores share one task."""
        specs = self._report_specs(suite, model, run, repeats)
        key = (skills.digest, *specs)
        if key not in self._reports:
            self._reports[key] = asyncio.create_task(self._evaluate(suite, specs, skills))
        return self._reports[key]

    async def score_reply(self, case: Case, reply: str) -> Outcome:
        """What the task's scorer makes of this reply. No model is called."""
        spec = RolloutSpec(case.item, model="", tag=RequestTag(""), canned=reply)
        return await self._runner.execute(self.gateway, spec, SkillSet())

    async def optimizer_model(self, name: str, run: int, step: int) -> Model:
        """The optimizer as one step of a run calls it. Each step has a sample number of its own."""
        tag = RequestTag(f"{run}.step{step}", Priority.OPTIMIZER)
        return await Model.open(self.gateway, name, tag)

    async def judge_on_trial(self, name: str) -> Model:
        """The judge as a job tries it. Every job uses one sample number, so a trial is paid for once."""
        return await Model.open(self.gateway, name, RequestTag("trial"))

    def reported_cases(self, suite: Suite) -> list[Case]:
        return suite.split(*self.settings.splits)

    async def start_over(self) -> None:
        """Forget every score, so that the job can run again."""
        await self._drop_reports()
        await self.gateway.start_over()
        self.finished, self.progress.requested = FinishedScores(), self.progress.done

    async def aclose(self) -> None:
        await self._drop_reports()
        await self.gateway.close()
        self._archive.close()

    async def _drop_reports(self) -> None:
        for task in self._reports.values():
            task.cancel()
        await asyncio.gather(*self._reports.values(), return_exceptions=True)
        self._reports.clear()

    def _report_specs(self, suite: Suite, model: str, run: int, repeats: Sequence[int]) -> list[RolloutSpec]:
        specs = []
        for repeat in repeats or range(1, self.settings.rollouts_per_task + 1):
            tag = RequestTag(sample_number(run, repeat), Priority.REPORTING, final=True)
            specs += [RolloutSpec(case.item, model, tag) for case in self.reported_cases(suite)]
        return specs

    async def _settle(
        self,
        suite: Suite,
        specs: Sequence[RolloutSpec],
        skills: SkillSet,
        outcomes: Sequence[Outcome],
        rivals: Sequence[SkillSet],
    ) -> list[Outcome]:
        """The outcomes, with the faults that these skills caused counted against them."""
        faulty = [index for index, outcome in enumerate(outcomes) if outcome.agent_fault and rivals]
        retried = await gather(*(self._retry_beside(suite, specs[index], skills, rivals) for index in faulty))
        by_index = dict(zip(faulty, retried, strict=True))
        return [by_index.get(index) or outcome for index, outcome in enumerate(outcomes)]

    async def _retry_beside(
        self, suite: Suite, spec: RolloutSpec, skills: SkillSet, rivals: Sequence[SkillSet]
    ) -> Outcome | None:
        """A fault is no outage if it comes again after a rival has done the same task. None if no rival can."""
        # A recorded reply would not show that the server works now.
        live = replace(spec, tag=replace(spec.tag, sample=uuid.uuid4().hex))
        for rival in rivals:
            [control] = await self._evaluate(suite, [live], rival)
            if control.score is not None:
                [again] = await self._evaluate(suite, [spec], skills)
                return replace(again, score=0.0, stop="one-sided") if again.agent_fault else again
        return None

    async def _evaluate(
        self, suite: Suite, specs: Sequence[RolloutSpec], skills: SkillSet, watcher: Watcher | None = None
    ) -> list[Outcome]:
        """The outcomes, in the order of `specs`. Tasks that took longest before are started first."""
        self.progress.requested += len(specs)
        lengths = [self._output_tokens.get((spec.item, spec.model), 0) for spec in specs]
        longest_first = sorted(range(len(specs)), key=lengths.__getitem__, reverse=True)
        found = await gather(*(self._run(suite, specs[index], skills, watcher) for index in longest_first))
        by_index = dict(zip(longest_first, found, strict=True))
        return [by_index[index] for index in range(len(specs))]

    async def _run(self, suite: Suite, spec: RolloutSpec, skills: SkillSet, watcher: Watcher | None) -> Outcome:
        outcome = self.finished.find(suite, spec, skills) or await self._roll_out(suite, spec, skills)
        self.progress.note_done()
        self._output_tokens[spec.item, spec.model] = outcome.usage.output_tokens
        if watcher:
            watcher(outcome)
        return outcome

    async def _roll_out(self, suite: Suite, spec: RolloutSpec, skills: SkillSet) -> Outcome:
        slots = self._slots_for(suite, spec)
        await slots.acquire(spec.tag.priority)
        try:
            async with self.reserve.first_goes_alone(suite.name, spec.model):
                outcome = await self._runner.execute(self.gateway, spec, skills)
                self.reserve.note_cost(suite.name, spec.model, skills, outcome)
        finally:
            slots.release()
        outcome = self._archive.keep(outcome)
        self.finished.add(suite, spec, skills, outcome)
        return outcome

    def _slots_for(self, suite: Suite, spec: RolloutSpec) -> Slots:
        """Each priority has its own slots, because a rollout that has begun cannot make way for another."""
        key = suite.name if suite.concurrency else (spec.model, spec.tag.priority)
        if key not in self._slots:
            requests = self.gateway.endpoint(spec.model).slots.ceiling
            self._slots[key] = Slots(suite.concurrency or ROLLOUTS_PER_REQUEST * requests)
        return self._slots[key]


def stop_if_many_unscored(suite: Suite, outcomes: Sequence[Outcome], waiting: int = 0) -> None:
    """`waiting` counts the tasks of this evaluation that have not yet run."""
    outcomes = [outcome for outcome in outcomes if not outcome.unrunnable]
    causes = {outcome.task: outcome.feedback for outcome in outcomes if outcome.score is None}
    tasks = len({outcome.task for outcome in outcomes}) + waiting
    if len(causes) > max(1, MOST_UNSCORED * tasks):
        task, cause = next(iter(causes.items()))
        raise Stopped(f"{suite.name}: {len(causes)} of {tasks} tasks could not be scored. The first, {task}: {cause}")
