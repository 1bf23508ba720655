"""The jobs: each module has `async def run(job)`, which asks the evaluator for rollouts and returns results."""

from dataclasses import replace

from .. import extensions
from ..calling import gather
from ..errors import BadInput
from ..settings import DRAFT_HINT
from ..skills.format import faults, reading_faults
from ..tasks.suite import Suite
from ..tasks.task import SPLITS
from ..text import digest, listed
from .context import JobContext
from .judge_trial import judged_cases, try_judges
from .results import Results
from .unrunnable import without_unrunnable_suites


async def run_job(job: JobContext) -> Results:
    settings = job.settings
    _refuse_leaks(job)
    if not (settings.plain or settings.draft):
        from .inspection import inspect
        from .scope import narrowed

        job = narrowed(job) if settings.check else job
        job = _without_small_evals(without_unrunnable_suites(job))
        _refuse_empty(job)
        job.warnings.extend(await inspect(job))
    nothing_to_check = settings.check and not job.suites
    if not (settings.plan or nothing_to_check):  # a wrong key, name or address fails here, before any work
        helpers = [settings.helper(role, model) for model in settings.models for role in settings.roles]
        await gather(*map(job.evaluator.gateway.open, dict.fromkeys([*settings.models, *helpers])))
        if any(spec.provider == "local" for spec in settings.specs.values()):
            from .forecast import forecast

            forecast(job)
        if not settings.draft:  # drafting tries them on the tasks that it writes
            await try_judges(job, judged_cases(job))
    job.warnings.extend(_skill_warnings(job) + _sandbox_warnings(job) + _column_warnings(job))
    results: Results = await extensions.load(__name__, "plan" if settings.plan else settings.job).run(job)
    return results


def _skill_warnings(job: JobContext) -> list[str]:
    """A plain run names only the faults that may have changed how a skill was read, and a check those of its change."""
    find = reading_faults if job.settings.plain else faults
    changed = job.base.changed(job.skills)  # outside a check the base is empty
    skills = [skill for skill in job.skills if skill.name in changed]
    return [f"Skill {s.name} breaks the Agent Skills format: {fault}." for s in skills for fault in find(s)]


def _sandbox_warnings(job: JobContext) -> list[str]:
    if not (affected := [suite for suite in job.suites if suite.no_sandbox]):
        return []
    names = listed(suite.name for suite in affected)
    return [f"{names}: the built-in agent has the file tools but no shell, since {affected[0].no_sandbox}"]


def _column_warnings(job: JobContext) -> list[str]:
    fix = "Start a header with `context` to send it, or with `notes` to keep it back."
    return [
        f"{suite.name}: the model does not see these columns: {listed(suite.unsent_columns)}. {fix}"
        for suite in job.suites
        if suite.unsent_columns
    ]


def _without_small_evals(job: JobContext) -> JobContext:
    """A skill with too few evals to evolve does not stop the others."""
    small = [s for s in job.suites if job.settings.evolve and s.skill and _empty_splits(s)]
    if len(small) == len(job.suites):
        return job
    for suite in small:
        job.warnings.append(f"{suite.name} was not evolved: that takes a train, a val and a test task. {DRAFT_HINT}")
    return replace(job, suites=[suite for suite in job.suites if suite not in small])


def _refuse_empty(job: JobContext) -> None:
    if not (job.suites or job.left_out):
        raise BadInput(
            "no skill test was collected. Add a file NAME.tasks.csv with the columns prompt and answer, or a "
            "test marked @pytest.mark.wikiskill(benchmark); or check the paths, -k and skip marks. " + DRAFT_HINT
        )
    for suite in job.suites:
        if job.settings.evolve and (empty := _empty_splits(suite)):
            raise BadInput(
                f"{suite.name} has no {' or '.join(empty)} tasks among the {len(suite.cases)} selected, "
                f"and evolution needs train, val and test. Add tasks, or check the split column and -k. {DRAFT_HINT}"
            )


def _empty_splits(suite: Suite) -> list[str]:
    """Those with no task that can run."""
    return [split for split in SPLITS if all(case.problem for case in suite.split(split))]


def _refuse_leaks(job: JobContext) -> None:
    benchmarks = {file_hash: suite.name for suite in job.suites for file_hash in suite.answer_hashes}
    for path, data in job.skills.visible.items():
        if name := benchmarks.get(digest(data)):
            raise BadInput(
                f"the agent could read the answers of {name} in {path}; move that file into an evals/ folder"
            )
