"""Options, the marker and fixtures. Every pytest run imports this, so the rest loads only when needed."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from . import hooks
from .errors import Failure
from .layout import may_hold_tasks
from .options import add_options, given, is_in_use

if TYPE_CHECKING:
    from .agent.rollout import Rollout
    from .runner.discovery import Discovery
    from .runner.item_run import ItemRun
    from .runner.session import Runner


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> pytest.ExitCode | None:
    if config.option.help or "report" not in given(config):
        return None
    from .runner.rewrite import rewrite

    return rewrite(config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "wikiskill(benchmark): run this test once for each of its tasks")
    config.pluginmanager.register(_CollectionFailures())
    # An xdist controller collects nothing, so it cannot wait to see a skill test.
    if not config.option.help and is_in_use(config):
        try:
            _runner(config)
        except Failure as error:
            raise pytest.UsageError(str(error)) from None


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """A workspace's transcripts come with files that agents wrote, which must never run as tests."""
    return (collection_path.name == "transcripts" and (collection_path / ".size").exists()) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    if is_in_use(session.config) or "skills" in given(session.config):
        _discovery(session.config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return _discovery(parent.config).collector(file_path, parent) if may_hold_tasks(file_path) else None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if mark := metafunc.definition.get_closest_marker("wikiskill"):
        try:
            _runner(metafunc.config).collection.parametrize(metafunc, mark)
        except Failure as error:
            raise pytest.Collector.CollectError(f"wikiskill {type(error).__name__}: {error}") from None


@pytest.fixture
def rollout(request: pytest.FixtureRequest) -> Rollout:
    """What the agent did on this test's task."""
    return _item_run(request).rollout


@pytest.fixture
def record_score(request: pytest.FixtureRequest) -> Callable[[float], None]:
    """Give partial credit, from 0 to 1. It stands whether the assertions pass or fail."""
    return _item_run(request).record_score


@pytest.fixture(scope="session")
def wikiskill_protocol(pytestconfig: pytest.Config) -> str:
    """`default`, or `paper` when scorers should keep their upstream faults."""
    return _runner(pytestconfig).settings.protocol


class _CollectionFailures:
    """A failure of ours during collection keeps its exit code, also when a worker met it."""

    code: pytest.ExitCode | None = None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and (found := re.search(r"wikiskill(?: |\.errors\.)(BadInput|Stopped):", report.longreprtext)):
            self.code = pytest.ExitCode.USAGE_ERROR if found[1] == "BadInput" else pytest.ExitCode.INTERRUPTED

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        session.exitstatus = self.code or session.exitstatus


def _item_run(request: pytest.FixtureRequest) -> ItemRun:
    from .runner.item_run import item_run

    if run := item_run(request.node):
        return run
    pytest.fail(f"{request.fixturename} is for tests marked @pytest.mark.wikiskill(benchmark)", pytrace=False)


def _discovery(config: pytest.Config) -> Discovery:
    discovery: Discovery | None = config.pluginmanager.get_plugin("wikiskill-discovery")
    if discovery is None:
        from .runner.discovery import Discovery

        config.pluginmanager.register(discovery := Discovery(config), "wikiskill-discovery")
    return discovery


def _runner(config: pytest.Config) -> Runner:
    runner: Runner | None = config.pluginmanager.get_plugin("wikiskill-runner")
    if runner is None:
        from .runner.start import start

        config.pluginmanager.register(runner := start(config), "wikiskill-runner")
    return runner
