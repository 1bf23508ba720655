"""WikiSkill: a maintainer turns traces into a lasting wiki, and a proposer edits one skill from it."""

from collections.abc import Sequence
from typing import Self

from msgspec.structs import replace

from ...method import Method, Proposal, Step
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
        return await method._failed(step, step.optimizer.unusable) if step.optimizer.unusable else method

    async def _failed(self, step: Step, problem: str) -> Self:
        """The brief mode begins if the optimizer has now shown itself too weak."""
        if self.failures is None or not step.config.rules.brief_mode:
            return self
        search = await brief.begin_after(step, problem, earlier_failures=self.failures)
        return replace(self, failures=self.failures + 1, search=search)

    def has_enough(self, traces: Sequence[Trace]) -> bool:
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
