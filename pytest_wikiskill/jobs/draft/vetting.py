"""Tries each draft with the skill and without. One that is faulty gets one chance to be mended."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ...calling import gather
from ...errors import BadInput
from ...evaluation.outcome import Outcome
from ...evaluation.pilot import pilot
from ...evolution.optimizer import Invalid, Refused
from ...skills.skill import SkillSet
from ...tasks.answers import find_matches
from ...tasks.benchmark import Benchmark
from ...tasks.evals.entries import entry_task
from ...tasks.evals.places import Evals
from ...tasks.load import checked_task
from ...tasks.suite import Case
from ...tasks.task import Task
from ...text import line
from ..context import JobContext
from ..judge_trial import try_judges
from .author import Author
from .drafts import Draft, likeness

DUPLICATE = 0.9
"""The likeness from which two prompts with the same files are one task."""


@dataclass(frozen=True)
class Finding:
    """What a draft's pilots showed."""

    draft: Draft
    fault: str = ""
    """Why it cannot be kept as it is."""
    failure: str = ""
    """What it does not meet with the skill. That is wanted, if the task is fair."""
    transcript: str = ""


@dataclass(frozen=True)
class Vetting:
    job: JobContext
    evals: Evals
    author: Author

    async def vet(self, drafts: Sequence[Draft], existing: Sequence[Case]) -> list[Finding]:
        """Duplicates are left out before they cost a pilot, and again after the mending."""
        unique, twins = _without_duplicates([Finding(draft) for draft in drafts], existing)
        await try_judges(self.job, [case for draft in drafts if (case := _as_case(draft)).statements])
        findings = await gather(*(self._settle(finding.draft, may_mend=True) for finding in unique))
        sound, later_twins = _without_duplicates([finding for finding in findings if not finding.fault], existing)
        return [*sound, *(finding for finding in findings if finding.fault), *twins, *later_twins]

    async def _settle(self, draft: Draft, may_mend: bool) -> Finding:
        found = await self._try(draft)
        if not (found.failure or (found.fault and may_mend)):
            return found
        problem = found.fault or f"it fails with the skill.\n{found.failure}"
        try:
            review = await self.author.review(draft, problem, found.transcript)
        except (Invalid, Refused) as error:
            return Finding(draft, found.fault or f"it fails with the skill, and could not be reviewed: {error}")
        if review.verdict == "keep" and not found.fault:
            return found
        if review.verdict == "mend" and review.task and may_mend and not draft.is_trigger:
            mended = replace(Draft.of_task(review.task, draft.topic), name=draft.name, variant_of=draft.variant_of)
            return await self._settle(mended, may_mend=False)
        return Finding(draft, found.fault or f"it is not fair: {review.reason}")

    async def _try(self, draft: Draft) -> Finding:
        try:
            task = checked_task(entry_task(draft.entry, self.evals))
            if fault := _needs_no_work(task):
                return Finding(draft, fault)
        except (BadInput, ValueError) as error:
            return Finding(draft, f"it is broken: {error}")
        skills = self.job.skills
        sides = [skills] if draft.is_trigger else [skills.only(self.author.skill.name), SkillSet()]
        with_skill, *without = outcomes = await gather(*(self._pilot(task, side) for side in sides))
        if unscored := [outcome for outcome in outcomes if outcome.score is None]:
            return Finding(draft, f"it could not be scored: {unscored[0].feedback}")
        if not with_skill.passed:
            return Finding(draft, failure=with_skill.feedback, transcript=with_skill.transcript)
        if without and without[0].passed:
            return Finding(draft, "it passes without the skill", transcript=without[0].transcript)
        return Finding(draft)

    async def _pilot(self, task: Task, skills: SkillSet) -> Outcome:
        benchmark = Benchmark(self.evals.name, [task], skill=self.evals.skill)
        return await pilot(self.job.evaluator, benchmark, task, self.job.settings.models[0], skills)


def _as_case(draft: Draft) -> Case:
    statements = tuple(one for one in draft.fields.get("expect", ()) if isinstance(one, str))
    return Case(item="", task=draft.name, split="", prompt=draft.prompt, answer="", statements=statements)


def _needs_no_work(task: Task) -> str:
    """Why an agent could pass it by saying nothing or by repeating the prompt, if it could."""
    if task.check == "trigger":
        return ""
    if not (required := [one for one in task.expect if not one.negated]):
        return "it expects nothing that doing nothing would miss"
    patterns = [one.matches for one in required if one.matches]
    if patterns and all(find_matches(pattern, task.prompt, most=1) for pattern in patterns):
        return f"its prompt gives the answer away: {line(patterns[0], 60)}"
    return ""


def _without_duplicates(findings: Sequence[Finding], existing: Sequence[Case]) -> tuple[list[Finding], list[Finding]]:
    """The first of each set of near duplicates, and the others."""
    seen = [(case.task, case.prompt, None) for case in existing]
    unique, twins = [], []
    for finding in findings:
        draft, files = finding.draft, finding.draft.fields.get("files")
        alike = (name for name, prompt, theirs in seen if theirs in (None, files) and _is_copy(draft, prompt))
        if twin := next(alike, None):
            twins.append(Finding(draft, f"it is a near duplicate of {twin}"))
        else:
            unique.append(finding)
            seen.append((draft.name, draft.prompt, files))
    return unique, twins


def _is_copy(draft: Draft, prompt: str) -> bool:
    return likeness(draft.prompt, prompt) >= DUPLICATE
