"""One rollout of a task that is no pytest item yet. It runs in the controller, and its expectations alone score it."""

from ..agent import checks
from ..agent.context import Workdir
from ..agent.rollout import Rollout
from ..agent.run import run_rollout
from ..agent.transcript import render
from ..errors import Unscorable
from ..skills.skill import SkillSet
from ..tasks.benchmark import Benchmark
from ..tasks.task import Task
from .context import open_context
from .evaluator import PILOT, Evaluator
from .outcome import Outcome


async def pilot(evaluator: Evaluator, benchmark: Benchmark, task: Task, model: str, skills: SkillSet) -> Outcome:
    """The score is 1 if everything is met, and otherwise 0."""
    settings, folder = evaluator.settings, Workdir(task)
    context = await open_context(evaluator.gateway, settings, model, PILOT, skills, folder)
    evaluator.progress.requested += 1
    try:
        rollout, wrong = await run_rollout(benchmark, context, settings.loading == "on-demand", notes="")
    except Unscorable as error:
        return Outcome(task.id, None, str(error))
    finally:
        folder.remove()
        evaluator.progress.done += 1
    feedback = str(wrong) if wrong else _failures(task, rollout)
    return Outcome(task.id, 0.0 if feedback else 1.0, feedback, transcript=render(rollout.messages))


def _failures(task: Task, rollout: Rollout) -> str:
    try:
        checks.verify(task, rollout)
    except AssertionError as error:
        return str(error)
    return rollout.unmet
