"""Turns each marked test into one item per task, and keeps those that are selected."""

from collections import Counter, defaultdict
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import product

import pytest

from ..errors import BadInput
from ..settings import MODEL_HINT, Settings
from ..skills.load import load_skills
from ..skills.skill import SkillSet
from ..skills.studied import studied_by
from ..tasks.benchmark import Benchmark
from ..tasks.evals.read import unrunnable
from ..tasks.load import load_tasks
from ..tasks.splits import assign_splits
from ..tasks.suite import Suite
from ..tasks.task import SPLITS, Task
from .item_run import describe_error
from .joining import joined_by_skill
from .private import is_skipped
from .suites import ItemTask, Selected, describe_suite
from .task_file import EvalsBenchmark, FileBenchmark

NO_MODEL = f"skill tests need a model: {MODEL_HINT}"
SavedSplits = dict[str, dict[str, str]]
"""For each benchmark, the splits that its tasks were given."""


class Collection:
    def __init__(self, settings: Settings, splits: SavedSplits) -> None:
        self.settings, self.saved_splits = settings, splits
        self.new_splits: SavedSplits = {}
        """What this collection adds to the saved splits, or changes in them."""
        self.items: dict[str, Selected] = {}
        """The skill items that will have rollouts, by node id."""
        self.lacked_model = False
        self._tasks: dict[Benchmark, list[Task]] = {}
        self._item_tasks: dict[int, ItemTask] = {}
        self._problem = ""

    def parametrize(self, metafunc: pytest.Metafunc, mark: pytest.Mark) -> None:
        benchmark = mark.args[0] if mark.args else mark.kwargs.get("benchmark")
        if not isinstance(benchmark, Benchmark):
            raise BadInput(f"{metafunc.definition.name}: write @pytest.mark.wikiskill(Benchmark(NAME, tasks=...))")
        tasks = self._in_chosen_splits(benchmark, self._load(benchmark, metafunc))
        if isinstance(benchmark, FileBenchmark):
            tasks = benchmark.tasks_in(metafunc.definition.path, tasks)
        params = self._params(benchmark, tasks)
        if "task" not in metafunc.fixturenames:
            metafunc.fixturenames.append("task")
        metafunc.parametrize("task", params.values(), ids=list(params))

    def select(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """Take the skill items that will have rollouts, and return the rest."""
        for item in items:
            if isinstance(item, pytest.Function) and (item_task := self._item_task(item)) and self._runs(item):
                self.items[item.nodeid] = item, item_task
        return [item for item in items if item.nodeid not in self.items]

    def suites(self) -> list[Suite]:
        groups: dict[Benchmark, list[Selected]] = defaultdict(list)
        for item, item_task in self.items.values():
            groups[item_task.benchmark].append((item, item_task))
        for name, count in Counter(benchmark.name for benchmark in groups).items():
            if count > 1:
                raise BadInput(f"{count} benchmarks are named {name}; results and the workspace go by name")
        if self._problem:
            raise BadInput(self._problem)
        try:
            suites = [describe_suite(group, self._tasks[key], self.settings) for key, group in groups.items()]
        except Exception as error:  # such as from a predicate in `subsets`
            raise BadInput(describe_error(error)) from None
        return joined_by_skill(suites, self.settings.evolve)

    @cached_property
    def _skills(self) -> SkillSet:
        folder = self.settings.skills
        return load_skills(folder, skip_broken=True) if folder and folder.exists() else SkillSet()

    @cached_property
    def _studied(self) -> set[str]:
        return studied_by(self._skills)

    def _item_task(self, item: pytest.Item) -> ItemTask | None:
        callspec = getattr(item, "callspec", None)
        return self._item_tasks.get(id(callspec.params.get("task"))) if callspec else None

    def _runs(self, item: pytest.Item) -> bool:
        if not (self.settings.models or self.settings.plan):
            item.add_marker(pytest.mark.skip(reason=NO_MODEL))
            self.lacked_model = True
        try:
            return not is_skipped(item)
        except pytest.fail.Exception as error:
            self._problem = f"{item.nodeid}: {error}"
            return True

    def _in_chosen_splits(self, benchmark: Benchmark, tasks: list[Task]) -> list[Task]:
        wanted = SPLITS if self.settings.learns or self.settings.plan else self.settings.splits
        if not (chosen := [task for task in tasks if task.split in wanted]):
            raise BadInput(f"{benchmark.name} has no {' or '.join(wanted)} tasks; try --wikiskill-split=all")
        return chosen

    def _params(self, benchmark: Benchmark, tasks: list[Task]) -> dict[str, Task]:
        settings, params = self.settings, dict[str, Task]()
        # Only a plain run has an item for each model and repeat. Other jobs run one item many times.
        models = settings.models if settings.plain and settings.models else [""]
        repeats = range(1, settings.rollouts_per_task + 1) if settings.plain else [1]
        for task, model, repeat in product(tasks, models, repeats):
            name = f"{task.split}-{task.id}"
            if len(models) > 1:
                name += f"-{model}"
            if len(repeats) > 1:
                name += f"-{repeat}"
            params[name] = own = copy(task)  # each item has its own copy, by which `_item_task` knows the item
            self._item_tasks[id(own)] = ItemTask(benchmark, own, model, repeat, len(params))
        return params

    def _load(self, benchmark: Benchmark, metafunc: pytest.Metafunc) -> list[Task]:
        settings, config, source = self.settings, metafunc.config, benchmark.tasks
        may_download = callable(source) or (isinstance(source, str) and source.startswith("hf://"))
        if may_download and not (settings.models or settings.plan or config.option.collectonly):
            return [Task("tasks", "not loaded", split=settings.splits[0])]  # it will only be skipped
        if benchmark not in self._tasks:
            # A download's progress bar is for the user, not for pytest's capture.
            capture = may_download and config.pluginmanager.get_plugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else nullcontext():
                tasks = self._read(benchmark, metafunc.definition)
            if benchmark.skill:
                tasks = [self._with_missing_skill_named(benchmark, task) for task in tasks]
            self._tasks[benchmark] = self._with_splits(benchmark, tasks)
        return self._tasks[benchmark]

    def _read(self, benchmark: Benchmark, test: pytest.Item) -> list[Task]:
        settings, own_test = self.settings, not isinstance(benchmark, FileBenchmark)
        try:
            return load_tasks(benchmark, test.path.parent, settings.data, settings.protocol, scored_by_test=own_test)
        except BadInput as error:
            # One skill's broken list fails a plain run without stopping it. Other jobs would pass over it.
            if settings.plain and isinstance(benchmark, EvalsBenchmark) and not test.session.isinitpath(test.path):
                return [unrunnable(test.path.name, str(error))]
            raise

    def _with_missing_skill_named(self, benchmark: Benchmark, task: Task) -> Task:
        """An agent that was never offered a skill is not wrong to leave it unloaded."""
        wanted = task.meta["skill"] if task.check == "trigger" and task.answer else benchmark.skill
        if wanted == benchmark.skill or not self._skills or self._skills.get(wanted):
            return task
        return replace(task, problem=f"it expects the skill {wanted}, which is not among the given skills")

    def _with_splits(self, benchmark: Benchmark, tasks: list[Task]) -> list[Task]:
        settings = self.settings
        transfers_evolved_skills = settings.transfer and not settings.skills
        if benchmark.is_evals and not (settings.learns or transfers_evolved_skills or settings.split):
            return [replace(task, split="test") for task in tasks]  # nothing learns from them, so all are tests
        if all(task.split for task in tasks):
            return tasks
        saved, runnable = self.saved_splits.get(benchmark.name, {}), [task for task in tasks if not task.problem]
        runnable, assigned = assign_splits(runnable, saved, self._studied, benchmark.name)
        self.new_splits[benchmark.name] = {k: split for k, split in assigned.items() if saved.get(k) != split}
        return runnable + [replace(task, split=task.split or "test") for task in tasks if task.problem]
