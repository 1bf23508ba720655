"""The skill proposer: a ReAct agent that reads the wiki and traces, tries drafts, and then changes one skill."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ....agent.toolbox import json_schema
from ....models.messages import Json, Reply
from ...briefing import describe_job, describe_skills, outcome_lines, task_lines, tokens_per_rollout
from ...clipping import sections
from ...method import Proposal, Step
from ...optimizer import CUT_OFF, Mistakes, prompt
from .change import Change, changed_skill
from .conversation import Conversation
from .reading import Reader
from .trials import ALLOWANCE, Trials
from .wiki import Wiki

MUST_READ, MAX_TURNS = 4, 20
SCREENS = 3
"""How many proposals of one step may be screened."""
READ_AT_ONCE = "Ask for every file you want in one turn: `path` takes a list."
IMPACT_CHARS, OUTCOMES_CHARS, TASKS_CHARS = 24_000, 60_000, 12_000


class Read(Struct):
    path: str | list[str]
    offset: int | None = None


class Search(Struct):
    text: str


class Try(Struct):
    proposal: Change
    tasks: list[str] = []


class Finish(Struct):
    proposal: Change


READING = (
    "Read one path or a list: traces/ID, tasks/ID, wiki/NAME or skills/NAME/FILE. `offset` reads on from that "
    "character. A task's input files cannot be read."
)
TOOLS: dict[str, tuple[str, type[Struct]]] = {
    "read_file": (READING, Read),
    "search_traces": ("Find the traces that hold this text, and where.", Search),
    "try_proposal": ("Run a draft on the training tasks with these IDs, or else on some that fail and pass.", Try),
    "finish": ("Submit your proposal.", Finish),
}


class Proposer:
    """One conversation. `wiki` is None in the ablations that withhold it."""

    def __init__(self, step: Step, wiki: Wiki | None) -> None:
        self._step, self._wiki = step, wiki
        self._reader = Reader(step, wiki)
        self._trials = Trials(step, self._reader)
        self._conversation = Conversation(self._instructions(), self._opening, step.optimizer.room)
        self._mistakes = Mistakes()
        self._screened_out: list[Proposal] = []

    async def propose(self) -> Proposal:
        for turn in range(1, MAX_TURNS + 1):
            reply = await self._step.optimizer.chat(self._conversation.messages, _calls_a_tool, tools=self._tools)
            if proposal := await self._respond(reply):
                return proposal
            # A model that erred as maintainer, and now writes to its limit, would only do so again.
            runs_on = self._step.optimizer.needed_repair and reply.stop == "tokens" and not reply.tool_calls
            if self._mistakes.hopeless or runs_on:
                return self._give_up(Proposal("invalid", reason=self._mistakes.last))
            if turn == MAX_TURNS - 3:
                self._conversation.say("Three turns are left. Call finish now.")
        return self._give_up(Proposal("invalid", reason=f"no proposal within {MAX_TURNS} turns"))

    @property
    def _tools(self) -> list[Json]:
        names = TOOLS if self._step.config.rules.trials else ("read_file", "finish")
        return [{"name": n, "description": TOOLS[n][0], "parameters": json_schema(TOOLS[n][1])} for n in names]

    @property
    def _unread(self) -> int:
        """Traces still to be read before a change may be proposed."""
        aliases = {trace.alias for trace in self._step.traces}
        return max(0, min(MUST_READ, len(aliases)) - len(aliases.intersection(self._reader.read_paths)))

    async def _respond(self, reply: Reply) -> Proposal | None:
        if not reply.tool_calls:
            self._mistakes.add(reply, "no tool was called")
            self._conversation.add_text(reply)
            self._conversation.say(f"Nothing was applied: {self._mistakes.last}. Call read_file or finish.")
            return None
        unread = self._unread  # a trace requested in this turn has not been seen yet
        results, problem = [], ""
        for call in reply.tool_calls:
            try:
                arguments = msgspec.json.decode(call["function"]["arguments"], type=Json)
                result = await self._call(call["function"]["name"], arguments, unread)
            except ValueError as error:
                problem = CUT_OFF if reply.stop == "tokens" else str(error)
                result = [f"Nothing was applied: {problem}"]
            if isinstance(result, Proposal):
                return result
            results.append(result)
        if problem:
            self._mistakes.add(reply, problem)
        self._conversation.add_calls(reply, results)
        return None

    async def _call(self, tool: str, arguments: Json, unread: int) -> Proposal | list[str]:
        """The final proposal, or else the texts that answer this call."""
        if tool == "finish":
            return await self._finish(_change_in(arguments), unread)
        if tool == "try_proposal" and self._step.config.rules.trials:
            draft = self._proposal(_change_in(arguments))
            assert draft.skills
            return [await self._trials.run(draft.skills, msgspec.convert(arguments.get("tasks") or [], list[str]))]
        if tool == "search_traces":
            return [self._reader.search(msgspec.convert(arguments, Search).text)]
        read = msgspec.convert(arguments, Read)
        return [
            self._reader.read(path, read.offset) for path in ([read.path] if isinstance(read.path, str) else read.path)
        ]

    async def _finish(self, change: Change, unread: int) -> Proposal | list[str]:
        if change.action == "no_action":
            return self._give_up(Proposal("no_action", reason=change.purpose_md))
        if unread:
            raise ValueError(f"read {unread} more of the traces before you propose a change")
        proposal = self._proposal(change)
        assert proposal.skills
        if not self._step.config.rules.trials or not (rejection := await self._trials.screen(proposal.skills)):
            return proposal
        verdict, evidence = rejection
        is_repeat = any(earlier.skills == proposal.skills for earlier in self._screened_out)
        self._screened_out.append(replace(proposal, rejection=verdict))
        if is_repeat or len(self._screened_out) == SCREENS:
            return self._screened_out[-1]
        return [f"This does not help. {verdict.text} Find out why, then call finish with another proposal.", evidence]

    def _give_up(self, ending: Proposal) -> Proposal:
        """History keeps a proposal that was screened out, so that it is not made again."""
        return self._screened_out[-1] if self._screened_out else ending

    def _proposal(self, change: Change) -> Proposal:
        skill = changed_skill(change, self._step)
        skills = self._step.skills.with_skill(skill)
        if skills.digest == self._step.skills.digest:
            raise ValueError("this changes nothing; use no_action if that is what you mean")
        self._step.check(skills)
        return Proposal(change.action, skills, skill.name, change.purpose_md, self._patterns(change))

    def _patterns(self, change: Change) -> tuple[str, ...]:
        """Those that it names; else those that it read; else those that the maintainer wrote last."""
        if self._wiki is None:
            return ()
        pages = self._wiki.pages
        named = [name for name in pages if name in change.purpose_md]
        read = [name for name in pages if f"wiki/patterns/{name}.md" in self._reader.read_paths]
        return tuple(named or read or [name for name in pages if pages[name].touched == len(self._wiki.log) - 1])

    def _instructions(self) -> str:
        config, rules = self._step.config, self._step.config.rules
        return prompt(
            "proposer",
            edits=prompt("edits"),
            wiki=prompt("proposer-wiki") if self._wiki else "",
            pace=READ_AT_ONCE if rules.batched_reads else "",
            loading=prompt("on-demand" if config.on_demand else "injected"),
            trials=prompt("proposer-trials", allowance=str(ALLOWANCE)) if rules.trials else "",
            files=prompt("proposer-files" if rules.whole_skill else "proposer-sections"),
        )

    def _opening(self, room: int) -> str:
        step = self._step
        parts = {
            "The agent's job": describe_job(step.config),
            "Its skills": describe_skills(step.skills, step.own_skill),
        }
        if step.own_skill:
            parts["What you may change"] = f"The skill {step.own_skill}, and no other."
        if self._wiki:
            parts["wiki/index.md"] = self._wiki.index
            impact_room = min(room // 4, IMPACT_CHARS)
            parts["wiki/skill-impact.md"] = self._wiki.impact_within(impact_room, step.config.rules.brief_history)
        if step.config.rules.shorter_tie_wins:
            parts["Cost"] = _cost(step)
        run = {trace.case.task for trace in step.traces}
        if step.config.rules.train_as_needed and (unrun := [c for task, c in step.cases.items() if task not in run]):
            parts["Training tasks that were not run with these skills"] = task_lines(unrun, min(room // 5, TASKS_CHARS))
        outcomes = outcome_lines(step.traces, min(room * 2 // 5, OUTCOMES_CHARS))
        outcomes = f"\n\n## Iteration {step.iteration}: training outcomes\n\n{outcomes}"
        return sections(parts, room - len(outcomes)) + outcomes


def _calls_a_tool(reply: Reply) -> bool:
    return bool(reply.tool_calls)


def _change_in(arguments: Json) -> Change:
    proposal = arguments.get("proposal", arguments)
    if isinstance(proposal, str):  # some tool parsers hand a nested object over as text
        return msgspec.json.decode(proposal, type=Change)
    return msgspec.convert(proposal, Change)


def _cost(step: Step) -> str:
    skills = step.skills.only(step.own_skill) if step.own_skill else step.skills
    return (
        f"A rollout takes {tokens_per_rollout(step.traces):,} tokens on average. The skills' text is about "
        f"{len(skills.text) // 4:,} tokens, paid again in each turn. "
        "A higher score wins whatever its length, and a tie wins if it is clearly shorter."
    )
