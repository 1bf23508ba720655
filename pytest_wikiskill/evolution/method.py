"""What a method of evolution supplies, and what the shared loop gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from msgspec import Struct

from ..skills.format import split
from ..skills.skill import Skill, SkillSet
from ..tasks.suite import Case
from ..text import listed
from .optimizer import Optimizer
from .privacy import added_text, private_values
from .rollouts import Rollouts
from .schedule import PlannedStep, RunConfig
from .state import Attempt
from .trace import Trace
from .verdict import Verdict


class Proposal(Struct, frozen=True):
    action: Literal["create", "patch", "no_action", "invalid"]
    skills: SkillSet | None = None
    """The whole candidate skill set."""
    name: str = ""
    """The skill that changed."""
    reason: str = ""
    """Why: the text of `PURPOSE.md`, or what made the proposal invalid."""
    patterns: tuple[str, ...] = ()
    rejection: Verdict | None = None
    """Set if a screen on training tasks has rejected it, so that it is not validated."""
    note: str = ""
    """What the results must say of how it was made."""

    def candidate_against(self, skills: SkillSet) -> SkillSet | None:
        """The proposed skills, if they are to be validated and the agent would see any difference from these."""
        return self.skills if self.skills is not None and not self.rejection and skills.diff(self.skills) else None


@dataclass(frozen=True)
class Step:
    """What a method works with in one step."""

    config: RunConfig
    planned: PlannedStep
    skills: SkillSet
    """The best skills so far."""
    traces: Sequence[Trace]
    """Their rollouts on the step's batch."""
    optimizer: Optimizer
    _rollouts: Rollouts
    withheld: frozenset[str] = frozenset()
    """Tasks that the optimizer's content filter refuses. Their traces are left out."""
    _rolled_out: list[Trace] = field(default_factory=list)

    @property
    def iteration(self) -> int:
        return self.planned.iteration

    @property
    def number(self) -> int:
        """Counted from 1 over the whole run."""
        return self.planned.number

    @property
    def own_skill(self) -> str:
        """The one skill that may change, or nothing if any may."""
        return self.skills.skills[0].name if self.skills.single else self.config.suite.skill

    @property
    def cases(self) -> dict[str, Case]:
        """The training tasks by id, apart from those that are withheld."""
        return {case.task: case for case in self.config.train if case.task not in self.withheld}

    @property
    def spare_rollouts(self) -> int:
        """How many `roll_out` can run without ending the run."""
        return self._rollouts.spare

    async def roll_out(self, skills: SkillSet, cases: Sequence[Case]) -> list[Trace]:
        """Run training tasks with any skills. If that could pass `wikiskill_rollouts`, the run ends here."""
        rivals = [] if skills.digest == self.skills.digest else [self.skills]
        traces = await self._rollouts.train(skills, cases, self.planned, then_validate=True, rivals=rivals)
        traces = [trace for trace in traces if trace.case.task not in self.withheld]
        self._rolled_out.extend(traces)
        return traces

    @property
    def material(self) -> dict[str, str]:
        """All that the method can have read of each training task in this step."""
        texts = {task: "\n".join([case.prompt, case.answer, *case.statements]) for task, case in self.cases.items()}
        for trace in (*self.traces, *self._rolled_out):
            texts[trace.case.task] += f"\n{trace.text}"
        return texts

    def check(self, candidate: SkillSet) -> None:
        """The rules that hold for every method's candidates. Raises a ValueError that tells a model what to repair."""
        own = self.own_skill
        if own and (candidate.without(own).files != self.skills.without(own).files or not candidate.get(own)):
            raise ValueError(f"only the skill {own} can change here; edit it, and no other")
        only_triggers = not any(case.tests_instructions for case in self.config.train)
        if only_triggers and any(_instructions(candidate.get(s.name)) != _instructions(s) for s in self.skills):
            raise ValueError("these tasks test only when a skill is loaded, so only its description can change")
        known = "\n".join([self.config.suite.instructions, *(s.read(name) for s in self.skills for name in s.files)])
        if found := private_values(added_text(self.skills, candidate), self.material.values(), known):
            raise ValueError(f"skills get published: leave out these addresses and keys from tasks: {listed(found)}")


class Method(Struct, frozen=True):
    """A method's fields are its memory. It is saved after every step, and survives rejections."""

    def batches(self, config: RunConfig, iteration: int) -> list[list[Case]]:
        """The training tasks of each step of this iteration."""
        size = config.batch_size or len(config.train)
        cases = config.shuffled(config.train, iteration) if size < len(config.train) else config.train
        return [cases[start : start + size] for start in range(0, len(cases), size)]

    def has_enough(self, traces: Sequence[Trace]) -> bool:
        """Whether these traces of a large batch will do, so that the rest of it need not be run."""
        return False

    async def propose(self, step: Step) -> tuple[Self, Proposal]:
        raise NotImplementedError

    def learn(self, attempt: Attempt) -> Self:
        """Take note of what the gate decided."""
        return self

    def calls(self, tasks: int) -> int:
        """About how many optimizer calls a step on this many tasks makes, for estimates."""
        return 2

    @property
    def needs_rejected_scores(self) -> bool:
        """Whether `learn` needs a rejected candidate's score. If not, a lost validation ends early, with no score."""
        return True

    @property
    def exhausted(self) -> bool:
        """The method's own rule for stopping early."""
        return False

    @property
    def notes(self) -> str | None:
        """Text that the agent sees during training only; None if this method never has any."""
        return None

    @property
    def files(self) -> dict[str, str]:
        """The memory as people read it, under `wiki/`."""
        return {}

    def for_next_run(self) -> Self | None:
        """What a later run that starts from this run's skills inherits."""
        return None


def _instructions(skill: Skill | None) -> object:
    """All of a skill but its frontmatter."""
    return skill and (split(skill.text)[1], {path: skill.files[path] for path in skill.resources})


def plan_steps(method: Method, config: RunConfig) -> list[PlannedStep]:
    """Every step of a run."""
    steps: list[PlannedStep] = []
    for iteration in range(1, config.iterations + 1):
        for batch in method.batches(config, iteration):
            steps.append(PlannedStep(iteration, len(steps) + 1, batch))
    return steps
