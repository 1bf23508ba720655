"""The brief mode, for an optimizer that cannot follow the full prompts.

Such a model cannot state a rule, but as an agent it can imitate. So the run searches for worked examples to add to the
skill: training tasks that cover the failures, which are extended or replaced as the gate decides.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from ....skills.format import compose
from ....skills.skill import MAIN, Skill
from ....tasks.suite import Case
from ....text import line, plural
from ...method import Proposal, Step
from ...optimizer import Invalid, prompt
from ...privacy import private_values
from ...state import Attempt

NAME = "worked-examples"
AT_ONCE, MOST_CHARS, WIDTH = 20, 8_000, 300
LAYOUTS = (
    "user\n{prompt}\nassistant\n<answer>{answer}</answer>",
    "user\n{prompt}\nassistant\n`<answer>{answer}</answer>`\n",
    "User: {prompt}\nAssistant: <answer>{answer}</answer>\n",
)
CLOSING = "Reply as in the examples, with the answer alone."
"""Without it a model may go on after its answer, inventing more examples."""


class Finding(Struct, forbid_unknown_fields=True):
    cause: Literal["form", "content"]


class Examples(Struct, frozen=True):
    tasks: tuple[str, ...] = ()
    layout: int = 0

    def text(self, cases: dict[str, Case]) -> str:
        shown = [cases[task] for task in self.tasks if task in cases]
        examples = [LAYOUTS[self.layout].format(prompt=line(c.prompt, WIDTH), answer=c.answer) for c in shown]
        return "\n\n".join(["## Worked examples", "\n".join(examples).rstrip(), CLOSING])

    def fitted(self, cases: dict[str, Case]) -> Self:
        """Drop examples from the end until the text fits."""
        examples = self
        while len(examples.text(cases)) > MOST_CHARS:
            examples = replace(examples, tasks=examples.tasks[:-1])
        return examples


class Search(Struct, frozen=True):
    reason: str
    """Why the run is in the brief mode."""
    accepted: Examples = Examples()
    tried: tuple[Examples, ...] = ()
    """The last is the one that the gate is deciding."""

    def propose(self, step: Step) -> tuple[Self, Proposal]:
        note = f"{self.reason}, so the run went on in the brief mode, which only adds worked examples"
        fitting = (found.fitted(step.cases) for found in self._candidates(step))
        if not (examples := next((found for found in fitting if found.tasks and found not in self.tried), None)):
            return self, Proposal("no_action", reason="No other examples are left to try.", note=note)
        skill = self._skill_with(examples, step)
        action: Literal["patch", "create"] = "patch" if step.skills.get(skill.name) else "create"
        reason = f"{plural(len(examples.tasks), 'worked example')} from training tasks, chosen to cover the failures."
        proposal = Proposal(action, step.skills.with_skill(skill), skill.name, reason, note=note)
        return replace(self, tried=(*self.tried, examples)), proposal

    def learn(self, attempt: Attempt) -> Self:
        return replace(self, accepted=self.tried[-1]) if attempt.outcome == "accepted" else self

    def _candidates(self, step: Step) -> Iterator[Examples]:
        """The most promising first."""
        kept, layout = self.accepted.tasks, self.accepted.layout
        new = covering(step, kept)
        first, second = new[:AT_ONCE], new[AT_ONCE : 2 * AT_ONCE]
        yield Examples(kept + first, layout)
        yield Examples(kept + first + second, (layout + 1) % len(LAYOUTS))
        yield Examples(kept[len(kept) // 2 :] + (second or first), layout)
        yield Examples(kept + first, (layout + 2) % len(LAYOUTS))

    def _skill_with(self, examples: Examples, step: Step) -> Skill:
        """Only the examples that this search added are ever replaced."""
        name = step.own_skill or (step.skills.skills[0].name if len(step.skills) == 1 else NAME)
        if not (skill := step.skills.get(name)):
            return compose(name, "Worked examples.", examples.text(step.cases))
        old, new = self.accepted.text(step.cases), examples.text(step.cases)
        if self.accepted.tasks and old in skill.text:
            return skill.with_file(MAIN, skill.text.replace(old, new, 1))
        return skill.with_file(MAIN, f"{skill.text.rstrip()}\n\n{new}\n")


async def begin(step: Step, reason: str) -> Search | None:
    """None if no task can be an example, or if the optimizer is not weak but out of order."""
    if not usable_cases(step):
        return None
    failed = [trace for trace in step.traces if not trace.passed][:3]
    shown = [f"Gave {line(t.outcome.answer, 60)!r}, expected {line(t.case.answer, 60)!r}." for t in failed]
    try:
        await step.optimizer.ask(prompt("brief"), lambda _: "\n".join(shown) or "None.", Finding, str)
    except Invalid:
        return None
    return Search(reason)


def usable_cases(step: Step) -> list[Case]:
    """Those with a short answer that can be shown as it is, and with nothing private."""
    cases = [c for c in step.cases.values() if 0 < len(c.answer) <= WIDTH and c.check not in ("regex", "trigger")]
    return [c for c in cases if not private_values(text := f"{c.prompt}\n{c.answer}", [text])]


def covering(step: Step, kept: Sequence[str]) -> tuple[str, ...]:
    """Tasks to add, best first: failures, with an answer not yet shown, and with the words that most failures have."""
    passed = {trace.case.task: trace.passed for trace in step.traces}
    cases = step.config.shuffled(usable_cases(step), "examples")
    words = {case.task: set(re.findall(r"\w+", f"{line(case.prompt, WIDTH)} {case.answer}".lower())) for case in cases}
    wanted = Counter(word for task, own in words.items() if passed.get(task) is False for word in own)
    shown = Counter(case.answer for case in cases if case.task in kept)

    def rank(case: Case) -> tuple[bool, int, bool, float]:
        coverage = sum(wanted[word] for word in words[case.task]) / (len(words[case.task]) + 1)
        return passed.get(case.task, False), shown[case.answer], case.task not in passed, -coverage

    chosen, left = [], [case for case in cases if f"{line(case.prompt, WIDTH)}\n" not in step.skills.text]
    for _ in range(min(2 * AT_ONCE, len(left))):
        left.remove(best := min(left, key=rank))
        chosen.append(best.task)
        shown[best.answer] += 1
        for word in words[best.task]:
            wanted[word] //= 2
    return tuple(chosen)
