"""Runs rollouts on the event loop and, between its ticks, the items that score them.

Both share one thread. On another, rollouts would see tests' monkeypatches and print into their output.
"""

import asyncio
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from ..agent.context import Workdir
from ..agent.expectations import has_own_check
from ..agent.rollout import Rollout
from ..agent.run import run_rollout
from ..agent.transcript import render
from ..errors import Failure, Stopped, Unrunnable, Unscorable
from ..evaluation import archive
from ..evaluation.context import open_context
from ..evaluation.evidence import Evidence
from ..evaluation.outcome import Outcome, RolloutSpec
from ..models.endpoint import ServerError
from ..models.gateway import GatewayAPI
from ..skills.skill import SkillSet
from ..text import clip, digest
from . import private
from .collection import Collection
from .item_run import ItemRun, describe_error
from .scoring import Scorer, refuse_broken
from .suites import ItemTask

SLICE = 0.004
"""Seconds of scoring before the loop gets a tick, so that requests keep flowing."""
ANSWER_CHARS = 1_000


class Executor:
    def __init__(
        self,
        session: pytest.Session,
        collection: Collection,
        loop: asyncio.AbstractEventLoop,
        log: Callable[[list[pytest.TestReport]], None],
    ) -> None:
        self._session, self._collection, self._loop, self._log = session, collection, loop, log
        self._settings = collection.settings
        self._scorer = Scorer(session.config, self._settings)
        self._ready: deque[tuple[pytest.Function, ItemRun, asyncio.Future[None]]] = deque()
        self._last: pytest.Item | None = None
        session.config.pluginmanager.register(self._scorer)

    async def execute(self, gateway: GatewayAPI, spec: RolloutSpec, skills: SkillSet) -> Outcome:
        """Have the agent do the task, then run the task's item to score it."""
        item, item_task = self._collection.items[spec.item]
        if item_task.benchmark.skill and item_task.task.check != "trigger":  # a trigger is a choice among them all
            skills = skills.only(item_task.benchmark.skill)
        under_test = next(iter(skills.only(item_task.benchmark.skill)), None)
        evidence, folder = None, Workdir(item_task.task, skill=under_test)
        try:
            if spec.canned is None:
                run = await self._roll_out(gateway, spec, skills, item_task, folder)
                evidence = Evidence.of(run.rollout)  # before the test can change the files
                run.transcript_file = _transcript_file(item_task, spec, skills, evidence)
            else:
                run = ItemRun(Rollout.of_answer(spec.canned, folder))
            await self._score_between_ticks(item, run)
        finally:
            folder.remove()
        outcome = _outcome(item_task.task.id, run, spec.transcript_chars, evidence)
        if not self._settings.plain and spec.canned is None:
            refuse_broken(item, outcome)
        return outcome

    def serve(self, job: asyncio.Future[Any]) -> None:
        """Run until the job ends. After Ctrl-C or `-x` it is cancelled, and has time to clean up."""
        job.add_done_callback(lambda _: self._loop.stop())
        try:
            with _interruptible(self._loop) as interrupted:
                while not (job.done() or interrupted or self._halted):
                    if self._ready:
                        self._loop.stop()  # one tick only
                    self._loop.run_forever()
                    self._score_some()
            if interrupted:
                raise KeyboardInterrupt
        finally:
            job.cancel()
            while not job.done():
                self._loop.run_forever()
        self._move_to(None)

    @property
    def _halted(self) -> bool:
        return bool(self._session.shouldfail or self._session.shouldstop)

    def _score_some(self) -> None:
        deadline = time.perf_counter() + SLICE
        while self._ready and not self._halted and time.perf_counter() < deadline:
            item, run, scored = self._ready.popleft()
            if not scored.cancelled():
                self._move_to(item)
                self._scorer.score(item, run)
                if run.reports:
                    self._log(run.reports)
                scored.set_result(None)

    def _move_to(self, item: pytest.Item | None) -> None:
        last, self._last = self._last, item
        if last and (not item or item.parent is not last.parent) and (failed := private.tear_down(last, item)):
            self._log(failed)

    async def _score_between_ticks(self, item: pytest.Function, run: ItemRun) -> None:
        """Stop the loop, so that `serve` runs the item."""
        scored = self._loop.create_future()
        self._ready.append((item, run, scored))
        self._loop.stop()
        await scored

    async def _roll_out(
        self, gateway: GatewayAPI, spec: RolloutSpec, skills: SkillSet, item_task: ItemTask, folder: Workdir
    ) -> ItemRun:
        context = await open_context(gateway, self._settings, spec.model, spec.tag, skills, folder)
        model, judge = context.model, context.judge.model
        on_demand = self._settings.loading == "on-demand"
        try:
            rollout, wrong = await run_rollout(item_task.benchmark, context, on_demand, spec.notes)
        except Unrunnable as error:
            return ItemRun(Rollout.of_answer("", folder), fault=str(error), unrunnable=True)
        except Unscorable as error:
            unfinished = Rollout("", "", model.transcript, folder, usage=model.usage)
            agent_fault = error is model.failure and (model.info.autonomous or not isinstance(error, ServerError))
            return ItemRun(unfinished, fault=str(error), agent_fault=agent_fault, judge_usage=judge.usage)
        except Failure:
            raise
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            raise Stopped(f"the rollout of {spec.item} broke: {describe_error(error)}") from None
        return ItemRun(rollout, wrong, judge_usage=judge.usage, has_own_check=has_own_check(item_task.task))


def _transcript_file(item_task: ItemTask, spec: RolloutSpec, skills: SkillSet, evidence: Evidence) -> str:
    """A replayed rollout gets its name again, and a different one never takes it."""
    version = digest(spec.item, spec.tag.sample, skills.digest, evidence.conversation)[:10]
    return archive.path_for(item_task.benchmark.name, spec.model, item_task.task, version)


def _outcome(task: str, run: ItemRun, transcript_chars: int, evidence: Evidence | None) -> Outcome:
    rollout, score = run.rollout, run.score()
    return Outcome(
        task=task,
        score=score.value,
        feedback=score.feedback,
        answer=clip(rollout.answer, ANSWER_CHARS),
        stop=score.stop,
        usage=rollout.usage,
        skills_used=tuple(rollout.skills_used),
        transcript=clip(render(rollout.messages), transcript_chars) if transcript_chars else "",
        judge_usage=run.judge_usage,
        agent_fault=run.agent_fault,
        unrunnable=run.unrunnable,
        expectations=score.expectations,
        transcript_file=run.transcript_file,
        evidence=evidence,
    )


@contextmanager
def _interruptible(loop: asyncio.AbstractEventLoop) -> Iterator[list[bool]]:
    """While the loop runs, Ctrl-C only stops it: raised inside a task, it would cut the clean-up short."""
    seen: list[bool] = []

    def handle(*_: object) -> None:
        if not loop.is_running():
            raise KeyboardInterrupt
        seen.append(True)
        loop.call_soon_threadsafe(loop.stop)

    if threading.current_thread() is not threading.main_thread():
        yield seen
        return
    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield seen
    finally:
        signal.signal(signal.SIGINT, previous)
