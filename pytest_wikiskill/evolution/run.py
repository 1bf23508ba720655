"""One evolution in progress: where it stands, and how each step is recorded."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from ..errors import Stopped
from ..evaluation.evaluator import Evaluator
from ..evaluation.outcome import mean
from ..skills.skill import SkillSet
from ..tasks.suite import Suite
from . import gates
from .folder import RunFolder
from .gates import Decision
from .method import Method, Proposal, Step, plan_steps
from .optimizer import Optimizer
from .purpose import with_purpose
from .rollouts import Rollouts
from .schedule import PlannedStep, RunConfig
from .state import Attempt, State
from .trace import Trace


class Run:
    """`state` and `method` are those of the last step that was committed."""

    def __init__(self, evaluator: Evaluator, suite: Suite, folder: RunFolder, state: State, method: Method) -> None:
        self.evaluator, self.suite, self.state, self.method = evaluator, suite, state, method
        self._folder = folder
        self.config = RunConfig.of(evaluator.settings, suite, state.id.run, evaluator.settings.specs[state.id.model])
        self.gate = gates.load(evaluator.settings.gate)
        self.schedule = plan_steps(method, self.config)
        self.rollouts = Rollouts(evaluator, suite, state, self.config.rules, folder.path)
        self._out_of_order = ""
        """Set after a step with no usable reply. Nothing is saved until a later step shows that the optimizer works."""

    async def __aenter__(self) -> None:
        self._folder.enter(self.state, self.method.files)
        self.evaluator.finished.keep_in(self._folder.path, self.suite, self.state.id.model, self.state.id.run)

    async def __aexit__(self, *_: object) -> None:
        await self.rollouts.aclose()

    @property
    def skills(self) -> SkillSet:
        """The best skills so far."""
        return self.state.skills

    def remaining_steps(self) -> Iterator[PlannedStep]:
        for planned in self.schedule[len(self.state.history) :]:
            yield planned.with_notes(self.method.notes)

    def step_after(self, planned: PlannedStep) -> PlannedStep | None:
        return self.schedule[planned.number] if planned.number < len(self.schedule) else None

    def show_phase(self, phase: str, planned: PlannedStep | None = None) -> None:
        """Tell the progress line what this run is doing."""
        where = f"iteration {planned.iteration}/{self.config.iterations} " if planned else ""
        self.evaluator.progress.phases[self.state.id] = where + phase

    async def step_for_method(self, planned: PlannedStep, traces: Sequence[Trace], withheld: frozenset[str]) -> Step:
        run = self.state.id
        name = self.evaluator.settings.helper("optimizer", run.model)
        model = await self.evaluator.optimizer_model(name, run.run, planned.number)
        shown = [trace for trace in traces if trace.case.task not in withheld]
        return Step(self.config, planned, self.skills, shown, Optimizer(model), self.rollouts, withheld)

    def describe_attempt(self, step: Step, proposal: Proposal, decision: Decision | None) -> Attempt:
        """The step as history records it. There is no decision if nothing was validated."""
        proposed = step.skills if proposal.skills is None else proposal.skills
        changed = proposed.get(proposal.name)
        invalid = proposal.action == "invalid"
        attempt = Attempt(
            iteration=step.iteration,
            step=step.number,
            action=proposal.action,
            name=proposal.name,
            reason=proposal.reason,
            patterns=proposal.patterns,
            outcome="invalid" if invalid else "no_action",
            best=mean(self.state.val.values()),
            train=mean(trace.outcome.score or 0 for trace in step.traces),
            diff=step.skills.diff(proposed),
            text=changed.text if changed else "",
            traces=self.rollouts.trace_files(step.skills, step.traces, step.planned),
            optimizer=step.optimizer.model.usage,
            unusable=proposal.reason if invalid else step.optimizer.unusable,
            note=proposal.note,
            withheld=tuple(sorted(step.withheld - self.state.withheld)),
        )
        if proposal.rejection:
            return replace(attempt, outcome="rejected", verdict=proposal.rejection)
        if decision is None:
            return attempt
        outcome = "accepted" if decision.verdict.accepted else "rejected"
        return replace(attempt, outcome=outcome, best=decision.to_beat, val=decision.score, verdict=decision.verdict)

    def save_baseline(self, scores: dict[str, float]) -> None:
        self._save(val=scores, baseline=mean(scores.values()))

    async def commit(self, step: Step, method: Method, attempt: Attempt, decision: Decision | None) -> None:
        """Save the step. The method's memory always moves on, and the skills do if they were accepted."""
        if step.optimizer.out_of_order:
            self._stop_if_out_of_order()
        if step.optimizer.out_of_order or step.optimizer.model.usage.requests:
            self._out_of_order = step.optimizer.out_of_order
        skills, scores = self.skills, self.state.val
        if decision and decision.verdict.accepted:
            skills, scores = with_purpose(decision.skills, attempt, self.state.id, self.suite), decision.scores
        self.method = method
        self._save(skills=skills, val=scores, history=(*self.state.history, attempt), ended="", finished=False)
        await self.rollouts.keep_only(skills, step.planned)

    def finish(self, reason: str = "") -> None:
        """`reason` says why the run ends before its last step."""
        self._stop_if_out_of_order()
        self._save(finished=True, ended=reason or self.state.ended)

    def _stop_if_out_of_order(self) -> None:
        if self._out_of_order:
            name = self.evaluator.settings.helper("optimizer", self.state.id.model)
            raise Stopped(f"the optimizer {name} gave no usable reply. The last: {self._out_of_order}")

    def _save(self, **changes: Any) -> None:
        memory = msgspec.Raw(msgspec.json.encode(self.method))
        state = replace(self.state, **changes, memory=memory, rollout_count=self.rollouts.count)
        if state != self.state and not self._out_of_order:
            self._folder.save(state, self.method.files)
        self.state = state
