"""What is fixed before a run starts, so that a resumed run takes the same steps."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..models.spec import ModelSpec
from ..settings import Settings
from ..tasks.suite import Case, Suite
from .rules import RULES, Rules


@dataclass(frozen=True)
class RunConfig:
    """What is fixed for a whole run. Methods see this, so it holds no validation or test task."""

    suite: Suite
    """The benchmark, with its training tasks only."""
    run: int
    iterations: int
    batch_size: int | None
    rules: Rules
    on_demand: bool
    model: str
    """The name of the agent's model."""
    max_tokens: int | None
    """The limit that the user has set on the agent's replies."""
    validation_tasks: int

    @classmethod
    def of(cls, settings: Settings, suite: Suite, run: int = 1, agent: ModelSpec | None = None) -> Self:
        return cls(
            suite=suite.only("train"),
            run=run,
            iterations=settings.iterations,
            batch_size=settings.batch_size,
            rules=RULES[settings.protocol],
            on_demand=settings.loading == "on-demand" or any(case.trigger for case in suite.cases),
            model=agent.model if agent else "",
            max_tokens=agent.max_tokens if agent else None,
            validation_tasks=len(suite.split("val")),
        )

    @property
    def train(self) -> list[Case]:
        return list(self.suite.cases)

    @property
    def must_pass(self) -> list[Case]:
        return [case for case in self.suite.cases if case.must_pass]

    def shuffled(self, cases: Sequence[Case], salt: object) -> list[Case]:
        """The cases in a random order that is the same whenever this run asks again."""
        return random.Random(f"{self.run}:{salt}").sample(list(cases), len(cases))


@dataclass(frozen=True)
class PlannedStep:
    iteration: int
    number: int
    """Counted from 1 over the whole run."""
    batch: Sequence[Case]
    notes: str = ""
    """What the method shows the agent during this step's training rollouts."""

    def with_notes(self, notes: str | None) -> Self:
        return replace(self, notes=notes or "")
