"""A run's training and validation rollouts: reused while the skills stand, written once, counted once."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..errors import BadInput
from ..evaluation.evaluator import Evaluator, Watcher, stop_if_many_unscored
from ..evaluation.outcome import Outcome
from ..skills.skill import SkillSet
from ..store import write
from ..tasks.suite import Case, Suite
from ..text import digest
from .rules import Rules
from .schedule import PlannedStep
from .state import RolloutCount, State
from .trace import Trace

BASELINE = PlannedStep(iteration=0, number=0, batch=())


class RolloutCapReached(Exception):
    """The run could pass `wikiskill_rollouts`, so it ends here."""


class Rollouts:
    def __init__(self, evaluator: Evaluator, suite: Suite, state: State, rules: Rules, folder: Path) -> None:
        self._evaluator, self._suite, self._id, self._rules, self._folder = evaluator, suite, state.id, rules, folder
        self._training_items = {case.item for case in suite.split("train")}
        self._cap = evaluator.settings.rollouts
        self.count: RolloutCount = state.rollout_count
        self._started: dict[str, asyncio.Task[dict[str, Trace]]] = {}
        """For each training rollout's key, the batch that runs it."""
        self._uncounted: set[str] = set()
        """The keys of training rollouts that have been asked for and have not yet come back."""

    @property
    def capped(self) -> bool:
        return self._cap is not None

    @property
    def spare(self) -> int:
        """How many more training rollouts leave room under the cap for deciding on a candidate."""
        deciding = sum(case.split == "val" or case.must_pass for case in self._suite.split("train", "val"))
        spent = self.count.rollouts + len(self._uncounted)
        return sys.maxsize if self._cap is None else max(0, self._cap - spent - deciding)

    def already_run(self, skills: SkillSet, step: PlannedStep) -> list[Case]:
        """The tasks of the step's batch whose rollouts with these skills have been paid for."""
        return [case for key, case in self._keys(skills, step.batch, step).items() if key in self.count.seen]

    def require_room(self, rollouts: int) -> None:
        """Raise RolloutCapReached unless the run can afford this many more."""
        needed = self.count.rollouts + len(self._uncounted) + rollouts
        if self._cap is not None and needed > self._cap:
            raise RolloutCapReached(f"another step could pass {self._cap:,} rollouts")
        self.count = replace(self.count, needed_cap=max(self.count.needed_cap, needed))

    async def validate(
        self,
        skills: SkillSet,
        cases: Sequence[Case],
        step: PlannedStep = BASELINE,
        watcher: Watcher | None = None,
        rivals: Sequence[SkillSet] = (),
    ) -> list[Outcome]:
        run = self._id
        outcomes = await self._evaluator.score_for_learning(
            self._suite, cases, run.model, skills, run=run.run, draw=self._draw(step), watcher=watcher, rivals=rivals
        )
        prefix = f"val:{self._version(skills, step.with_notes(None))}"
        new = {key: one for one in outcomes if (key := f"{prefix}:{one.task}") not in self.count.seen}
        if prefix not in self.count.seen:  # format 1 may hold a whole validation under this one key
            self._add_to_count(list(new.values()), dict.fromkeys(new, ""))
        return outcomes

    async def train(
        self,
        skills: SkillSet,
        cases: Sequence[Case],
        step: PlannedStep,
        *,
        then_validate: bool = False,
        rivals: Sequence[SkillSet] = (),
    ) -> list[Trace]:
        """The traces of the tasks that could be scored. `then_validate` leaves room under the cap for that too."""
        if others := [case.task for case in cases if case.item not in self._training_items]:
            raise BadInput(f"the method {self._id.method} asked to run {others[0]}, which is not a training task")
        keys = self._keys(skills, cases, step)
        new = keys.keys() - self.count.seen.keys() - self._uncounted
        validation = len(self._suite.split("val")) if then_validate else 0
        self.require_room(len(new) + validation)
        self._uncounted |= new

        self.start_training(skills, cases, step, rivals)
        traces = {key: (await self._started[key])[key] for key in keys}
        self._keep({key: trace for key, trace in traces.items() if key not in self.count.seen}, step)
        return [trace for trace in traces.values() if trace.outcome.score is not None]

    def start_training(
        self, skills: SkillSet, cases: Sequence[Case], step: PlannedStep, rivals: Sequence[SkillSet] = ()
    ) -> None:
        """Begin the rollouts that `train` will ask for."""
        missing = {key: case for key, case in self._keys(skills, cases, step).items() if key not in self._started}
        if missing:
            batch = asyncio.create_task(self._run_batch(skills, missing, step, rivals))
            self._started |= dict.fromkeys(missing, batch)

    def trace_files(self, skills: SkillSet, traces: Sequence[Trace], step: PlannedStep) -> dict[str, str]:
        """Each trace's task, and its file within the run's folder."""
        keys = self._keys(skills, [trace.case for trace in traces], step)
        return {case.task: self.count.seen[key] for key, case in keys.items()}

    async def keep_only(self, skills: SkillSet, step: PlannedStep) -> None:
        """Free the traces of all other skills."""
        version = self._version(skills, step)
        await self._drop([key for key in self._started if not key.startswith(version)])

    async def aclose(self) -> None:
        await self._drop(list(self._started))

    async def _drop(self, keys: Sequence[str]) -> None:
        batches = {self._started.pop(key) for key in keys}
        for batch in batches:
            batch.cancel()
        await asyncio.gather(*batches, return_exceptions=True)

    def _draw(self, step: PlannedStep) -> int | None:
        return None if self._rules.reuse_rollouts else step.iteration

    def _version(self, skills: SkillSet, step: PlannedStep) -> str:
        """The key under which rollouts are reused: every input except the task. Saved runs hold these names."""
        draw = self._draw(step)
        return digest(skills.digest, step.notes, "" if draw is None else str(draw))[:12]

    def _keys(self, skills: SkillSet, cases: Sequence[Case], step: PlannedStep) -> dict[str, Case]:
        version = self._version(skills, step)
        return {f"{version}:{case.task}": case for case in cases}

    async def _run_batch(
        self, skills: SkillSet, cases: Mapping[str, Case], step: PlannedStep, rivals: Sequence[SkillSet]
    ) -> dict[str, Trace]:
        run, draw = self._id, self._draw(step)
        outcomes = await self._evaluator.score_for_learning(
            self._suite,
            list(cases.values()),
            run.model,
            skills,
            run=run.run,
            draw=draw,
            notes=step.notes,
            rivals=rivals,
        )
        stop_if_many_unscored(self._suite, outcomes)
        return {key: Trace(cases[key], outcome) for key, outcome in zip(cases, outcomes, strict=True)}

    def _keep(self, traces: Mapping[str, Trace], step: PlannedStep) -> None:
        files = {key: f"raw/traces/{step.iteration:02}-{key[:6]}/{trace.filename}" for key, trace in traces.items()}
        for key, trace in traces.items():
            if trace.outcome.score is not None:
                write(self._folder / files[key], trace.text)
        self._uncounted -= traces.keys()
        self._add_to_count([trace.outcome for trace in traces.values()], files)

    def _add_to_count(self, outcomes: Sequence[Outcome], seen: dict[str, str]) -> None:
        old = self.count
        self.count = replace(
            old,
            rollouts=old.rollouts + len(outcomes),
            usage=sum((outcome.usage for outcome in outcomes), old.usage),
            judge_usage=sum((outcome.judge_usage for outcome in outcomes), old.judge_usage),
            seen=old.seen | seen,
            unscored=old.unscored | {outcome.task: outcome.feedback for outcome in outcomes if outcome.score is None},
        )
