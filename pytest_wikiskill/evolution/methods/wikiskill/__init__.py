"""WikiSkill: a maintainer turns traces into a lasting wiki, and a proposer edits one skill from it."""

from collections.abc import Sequence
from typing import Self

from msgspec.structs import replace

from ....text import line
from ...method import Method, Proposal, Step
from ...optimizer import CUT_OFF
from ...state import Attempt
from ...trace import Trace
from . import brief
from .maintainer import FAILING, maintain, sample
from .proposer import Proposer
from .wiki import Wiki


class WikiSkill(Method, frozen=True):
    access: str = "proposer"
    """Who reads the wiki: `proposer`, `agent` (in training), `both` or `none`."""
    wiki: Wiki = Wiki()
    shown: tuple[str, ...] = ()
    """Tasks whose traces the maintainer has seen since the skills last changed, oldest first."""
    failures: int | None = 0
    """How often the maintainer or the proposer came to nothing; None once a proposal was usable."""
    search: brief.Search | None = None
    """Set in the brief mode."""

    async def propose(self, step: Step) -> tuple[Self, Proposal]:
        method = self
        if step.optimizer.model.info.small and not method.search:
            method = replace(method, search=await brief.begin(step, "the optimizer's alias sets small = true"))
        if self._has_maintainer and not method.search:
            method = await method._maintained(step)
        if not method.search:
            proposal = await Proposer(step, method.wiki if self._has_maintainer else None).propose()
            if proposal.action == "invalid":
                method = await method._failed(step, proposal.reason)
            elif proposal.skills is not None:
                method = replace(method, failures=None)
        if method.search:
            search, proposal = method.search.propose(step)
            method = replace(method, search=search)
        return method, proposal

    @property
    def _has_maintainer(self) -> bool:
        """As in the paper, none runs for the agent alone."""
        return self.access in ("proposer", "both")

    async def _maintained(self, step: Step) -> Self:
        only_new = step.config.rules.unseen_traces_first
        traces = sample(step, self.shown if only_new else ())
        tasks = [trace.case.task for trace in traces]
        wiki = self.wiki if only_new and set(tasks) <= set(self.shown) else await maintain(self.wiki, traces, step)
        method = replace(self, wiki=wiki, shown=(*(task for task in self.shown if task not in tasks), *tasks))
        if not (problem := step.optimizer.unusable):
            return method
        # Valid JSON that cannot even begin a wiki, after repairs, shows a weak model. It would fail as proposer too.
        is_weak = not step.optimizer.out_of_order and not wiki.pages
        return await method._failed(step, problem, is_weak)

    async def _failed(self, step: Step, problem: str, is_weak: bool = False) -> Self:
        """Begin the brief mode at a second failure, or at once if the model is weak or keeps being cut off."""
        if self.failures is None or not step.config.rules.brief_mode:
            return self
        method = replace(self, failures=self.failures + 1)
        if is_weak or self.failures or problem == CUT_OFF:
            reason = f"the full prompts yielded nothing usable ({line(problem, 100)})"
            return replace(method, search=await brief.begin(step, reason))
        return method

    def has_enough(self, traces: Sequence[Trace]) -> bool:
        if self.search:  # its examples are training tasks, which then pass, so it might never see enough failures
            return bool(traces)
        return sum(not trace.passed and trace.case.task not in self.shown for trace in traces) >= FAILING

    def learn(self, attempt: Attempt) -> Self:
        shown = () if attempt.outcome == "accepted" else self.shown
        search = self.search and self.search.learn(attempt)
        return replace(self, wiki=self.wiki.with_impact(attempt), shown=shown, search=search)

    def calls(self, tasks: int) -> int:
        return 5

    @property
    def needs_rejected_scores(self) -> bool:
        return False

    @property
    def notes(self) -> str | None:
        return self.wiki.digest_for_agent() if self.access in ("agent", "both") else None

    @property
    def files(self) -> dict[str, str]:
        return self.wiki.files

    def for_next_run(self) -> Self:
        return replace(self, shown=(), failures=0, search=None)  # its optimizer may be another
