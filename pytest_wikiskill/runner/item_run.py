"""What became of one run of a task's item, and the score that follows from it."""

import re
import tempfile
import traceback
from dataclasses import dataclass, field
from math import fsum
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import pytest

from .. import temporary
from ..agent.rollout import Rollout
from ..errors import BadInput, Failure
from ..models.messages import Usage
from ..tasks.expectation import ExpectationResult
from ..text import clip, line

WRONG = (AssertionError, pytest.fail.Exception)
FEEDBACK_CHARS = 2_000
OWN_CHECK = "The task's check passes"
# Feedback enters the optimizer's prompts, where a temporary folder or an address would defeat the record.
PARENTS = rf"pytest-of-[^/]+/(?:[^/]+/){{1,2}}|{temporary.PREFIX}\d+/"
UNSTABLE = re.compile(rf"(/private)?{re.escape(tempfile.gettempdir())}/({PARENTS})?[^/\s'\"]+| at 0x[0-9a-f]+")


class Unmet(AssertionError):
    """The item's test passed, but some of the task's expectations were not met."""


class Score(NamedTuple):
    value: float | None
    feedback: str
    stop: str
    """How the rollout, or its test, ended."""
    expectations: tuple[ExpectationResult, ...] = ()


@dataclass
class ItemRun:
    """One run of one item. Fixtures find it with `item_run`."""

    rollout: Rollout
    wrong: Exception | None = None
    """Why the rollout is wrong before any assertion."""
    fault: str = ""
    """Why there is no rollout to score."""
    agent_fault: bool = False
    unrunnable: bool = False
    judge_usage: Usage = field(default=Usage())
    has_own_check: bool = True
    """The item's test checks something beside the task's expectations."""
    transcript_file: str = ""
    credit: float | None = None
    error: BaseException | None = None
    phase: str = "call"
    reports: list[pytest.TestReport] = field(default_factory=list)

    def record_score(self, score: float) -> None:
        if not isinstance(score, Real) or not 0 <= float(score) <= 1:
            raise BadInput(f"record_score takes a number from 0 to 1, not {score!r}")
        self.credit = float(score)

    def score(self) -> Score:
        """With expectations, it is the weighted share that is met, and the item's test counts as one more."""
        test, expectations = self._score_of_test(), tuple(self.rollout.expectations)
        if test.value is None or not expectations:
            return test
        scored = [(float(one.met), one.weight) for one in expectations]
        if self._test_counts(passed=test.value == 1):
            scored.append((test.value, 1))
            expectations += (ExpectationResult(OWN_CHECK, test.value == 1, test.feedback),)
        share = fsum(met * weight for met, weight in scored) / fsum(weight for _, weight in scored)
        feedback = "\n".join(filter(None, [test.feedback, self.rollout.unmet]))
        return Score(share, clip(feedback, FEEDBACK_CHARS), test.stop, expectations)

    def _test_counts(self, passed: bool) -> bool:
        """A test that has no answer to check earns nothing by passing, but it can still fail the task."""
        any_met = any(one.met for one in self.rollout.expectations)
        return self.has_own_check or self.credit is not None or (any_met and not passed)

    def _score_of_test(self) -> Score:
        error, stop = self.error, self.rollout.stop
        if self.fault:
            return Score(None, self.fault, "fault")
        if error is None or isinstance(error, Unmet):
            return Score(1.0 if self.credit is None else self.credit, "", stop)
        if self.phase == "call" and isinstance(error, WRONG) and not _never_judged(error):
            return Score(self.credit or 0.0, _feedback(error), stop)
        if self.phase == "call" and isinstance(error, ValueError):
            return Score(self.credit or 0.0, _feedback(error), "unparsed")
        ending = "skipped" if isinstance(error, pytest.skip.Exception) else "error"
        return Score(None, describe_error(error), ending)


ITEM_RUN = pytest.StashKey[ItemRun]()


def item_run(item: pytest.Item) -> ItemRun | None:
    return item.stash.get(ITEM_RUN, None)


def describe_error(error: BaseException) -> str:
    """The error, and the innermost line of the user's own code that it passed through."""
    if isinstance(error, Failure):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    library = re.compile(r"pytest_wikiskill|site-packages|/lib/python3|^<")
    own = [frame for frame in frames if not library.search(frame.filename)] or frames
    where = f" at {Path(own[-1].filename).name}:{own[-1].lineno}: {own[-1].line}" if own else ""
    return "\n".join([f"{type(error).__name__}: {line(str(error), 500)}{where}", *getattr(error, "__notes__", ())])


def _never_judged(error: BaseException) -> bool:
    """pytest fails a test that it cannot run, such as an async one, and pytest-timeout one that is slow."""
    frames = [frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return frames[-2:] in (["_pytest.python", "_pytest.outcomes"], ["pytest_timeout", "_pytest.outcomes"])


def _feedback(error: BaseException) -> str:
    """The assertion's own message if it has one, else the comparison that failed."""
    text = re.split(r"\nassert |\n +\+ +(?:where|and) ", str(error))[0]
    text = text if isinstance(error, WRONG) else f"{type(error).__name__}: {text}"
    return clip(UNSTABLE.sub("", text), FEEDBACK_CHARS)
