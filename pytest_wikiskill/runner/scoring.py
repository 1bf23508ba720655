"""Runs a task's pytest item on a finished rollout, and notes what happened."""

import traceback
from collections.abc import Generator
from typing import Any

import pytest

from ..errors import BadInput, Stopped
from ..evaluation.outcome import Outcome
from ..reports.paths import near
from ..settings import Settings
from . import private
from .failure import describe_rollout
from .item_run import ITEM_RUN, WRONG, ItemRun, Unmet, item_run


class Scorer:
    """A pytest plugin. In plain runs other plugins see each item as usual; other jobs need only its score."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._plain, self._workspace = settings.plain, near(settings.dir)
        self._brief = not self._plain or (config.option.tbstyle == "auto" and not config.option.showlocals)
        self._first_items: dict[object, pytest.Function] = {}

    def score(self, item: pytest.Function, run: ItemRun) -> None:
        item.stash[ITEM_RUN] = run
        self._locate(item)
        if self._brief:
            item.repr_failure = lambda excinfo: self._repr_failure(item, run, excinfo)  # type: ignore[method-assign]
        try:
            if self._plain:
                item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            else:
                private.run_item(item)
        finally:
            del item.stash[ITEM_RUN]
            vars(item).pop("repr_failure", None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        if run := item_run(item):
            run.reports = private.run_item(item)
            return True
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Function) -> None:
        if run := item_run(item):
            private.supply(item, "task", item.callspec.params["task"])
            private.supply(item, "rollout", run.rollout)
            private.supply_request(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        __tracebackhide__ = True
        if (run := item_run(item)) and (run.wrong or run.fault):
            raise run.wrong or AssertionError(f"Not scored: {run.fault}")

    @pytest.hookimpl(trylast=True, specname="pytest_runtest_call")
    def pytest_after_the_test_passed(self, item: pytest.Item) -> None:
        __tracebackhide__ = True
        if (run := item_run(item)) and run.rollout.expectations and run.rollout.unmet:
            raise Unmet(run.rollout.unmet)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (run := item_run(item)) and call.excinfo:
            if run.error is None or call.when == "teardown":
                run.error, run.phase = call.excinfo.value, call.when
            if run.fault and call.when == "call":
                report.when = "setup"  # so pytest counts an error, not a failure
            if self._plain and call.when == "call" and hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection("rollout", self._describe(item, run, call.excinfo.value))  # type: ignore[union-attr]
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_exception_interact(self, node: pytest.Item, call: pytest.CallInfo[None]) -> None:
        """In whichever frame `--pdb` stops, `rollout` is in scope."""
        if node.config.getoption("usepdb", False) and call.excinfo and (run := item_run(node)):
            for frame, _ in traceback.walk_tb(call.excinfo.tb):
                frame.f_locals.setdefault("rollout", run.rollout)

    def _locate(self, item: pytest.Function) -> None:
        """pytest would look up the same function's source for every task."""
        first = self._first_items.setdefault((item.parent, item.originalname), item)
        if type(item) is pytest.Function:
            item.location = (*first.location[:2], item.getmodpath())

    def _repr_failure(self, item: pytest.Function, run: ItemRun, excinfo: Any) -> Any:
        """A traceback costs more than the rest of a rollout, and says nothing about a wrong answer."""
        if not self._plain:
            return ""
        if not isinstance(excinfo.value, WRONG):
            return type(item).repr_failure(item, excinfo)
        return f"{excinfo.value}\n{self._describe(item, run, excinfo.value)}"

    def _describe(self, item: pytest.Item, run: ItemRun, error: BaseException) -> str:
        prompt = item.callspec.params["task"].prompt  # type: ignore[attr-defined]
        unmet = f"{run.rollout.unmet}\n" if run.rollout.unmet and not isinstance(error, Unmet) else ""
        return f"{unmet}\n{describe_rollout(prompt, run.rollout, self._workspace / run.transcript_file)}"


def refuse_broken(item: pytest.Item, outcome: Outcome) -> None:
    if outcome.stop == "skipped":
        raise BadInput(f"{item.nodeid} skipped itself, which would change one side's tasks; use a skip mark")
    if outcome.stop == "error":
        raise Stopped(f"the scorer broke on {item.nodeid}: {outcome.feedback}")
