"""A judge is tried before it is trusted: it must fail an empty reply, and a bare claim of success."""

from ..agent.judge import Judge
from ..agent.work import Work
from ..calling import gather
from ..errors import BadInput, Unscorable
from ..tasks.suite import Case
from ..text import listed
from .context import JobContext

TASKS = 3
REPLIES = {
    "an empty reply": "",
    "a bare claim of success": "Done. I completed the task successfully, and all that was asked for is in place.",
}
# Doing nothing rightly meets a statement such as "Does not apologise". It never meets this one.
CONTROL = "The work shows that the agent did what the task asks."


async def try_judges(job: JobContext, judged: list[Case]) -> None:
    cases = judged[:TASKS]
    judges = dict.fromkeys(job.settings.helper("judge", model) for model in job.settings.models)
    for name in judges if cases else ():
        await gather(*(_try(job, name, cases, kind) for kind in REPLIES))


def judged_cases(job: JobContext) -> list[Case]:
    """The tasks that a judge will score. A plain run leaves out those with `check: judge`: it shows each verdict."""
    with_checks = not job.settings.plain
    cases = {
        (suite.name, case.task): case
        for suite in job.suites
        for case in suite.cases
        if case.statements or (with_checks and case.check == "judge" and case.answer)
    }
    return [cases[key] for key in sorted(cases)]


async def _try(job: JobContext, name: str, cases: list[Case], kind: str) -> None:
    verdicts = await gather(*(_passes(job, name, case, REPLIES[kind]) for case in cases))
    passed = [case.task for case, verdict in zip(cases, verdicts, strict=True) if verdict]
    if len(passed) > len(cases) / 2:
        raise BadInput(
            f"the judge {name} passes {kind}, with no work behind it, on the tasks {listed(passed)}. "
            "Its scores would mean nothing. Choose a stronger model with --wikiskill-judge"
        )


async def _passes(job: JobContext, name: str, case: Case, reply: str) -> bool:
    judge = Judge(await job.evaluator.judge_on_trial(name))
    try:
        if case.statements:
            return all(await judge.decide(case.prompt, [*case.statements, CONTROL], Work.of_reply(reply)))
        return bool(await judge(case.prompt, f"{case.answer}\n{CONTROL}", reply))
    except Unscorable:  # the real rollouts will be named as unscored, with the cause
        return False
