"""How did it get there? Each run's chart, proposals and wiki."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ...evolution.folder import run_folder
from ...evolution.state import Attempt, State
from ...evolution.verdict import Verdict
from ...text import clip
from ..dynamics import actions, wiki_of
from ..grids import ACCESS
from ..table import percent
from ..view import grouped
from .allowance import share
from .changes import group_name

DIFF_CHARS, PATTERN_CHARS = 12_000_000, 4_000_000
"""For all proposals, and for all patterns."""
WIDTH, HEIGHT, DOT = 310, 150, 8.5
"""Of a chart's plot, and the room that one dot needs."""
CITATION = re.compile(r"(traces/[^\s`'\"()\[\]<>,;]*\w|(?:wiki/)?patterns/[\w.-]+\.md)")


class Step(NamedTuple):
    attempt: Attempt
    action: str
    iterations: float
    """How many were done once it ended."""
    held: float
    """The validation score that it left."""
    traces: Mapping[str, str]
    """The file of each task's latest trace."""


class Pattern(NamedTuple):
    anchor: str
    parts: list[tuple[str, str]]
    """Its text in pieces, each with its link if it is a citation."""


class Run(NamedTuple):
    anchor: str
    state: State
    folder: str
    steps: list[Step]
    patterns: dict[str, Pattern]
    room: int
    """For one proposal's diff."""


class Chart:
    """The runs of one benchmark and model."""

    def __init__(self, name: str, runs: list[Run]) -> None:
        self.name, self.runs = name, runs
        attempts = [step.attempt for run in runs for step in run.steps]
        scores = [run.state.baseline or 0 for run in runs] + [a.val for a in attempts if a.val is not None]
        self.low = min(0.8, math.floor(min(scores) * 5) / 5)
        self.high = max(self.low + 0.2, math.ceil(max(scores) * 5) / 5)
        self.last = max((attempt.iteration for attempt in attempts), default=1)

    def x(self, iterations: float) -> float:
        return round(iterations * WIDTH / self.last, 1)

    def y(self, score: float) -> float:
        return round((self.high - score) * HEIGHT / (self.high - self.low), 1)

    def dots(self, method: str) -> Iterator[tuple[Run, Attempt, float, float]]:
        """A dot that would cover another moves sideways, so that each can be clicked."""
        placed: list[tuple[float, float]] = []
        for run in (run for run in self.runs if run.state.id.method == method):
            for step in (step for step in run.steps if step.attempt.val is not None):
                x, y = self.x(step.iterations), self.y(step.attempt.val or 0)
                near = [other for other in placed if abs(other[1] - y) < DOT]
                places = (round(x + side * n * DOT / 2, 1) for n in itertools.count() for side in (-1, 1))
                x = next(x for x in places if x <= WIDTH and all(math.dist((x, y), other) >= DOT for other in near))
                placed.append((x, y))
                yield run, step.attempt, x, y


def charts(states: Sequence[State]) -> list[Chart]:
    started = [state for state in states if state.baseline is not None]
    room = share(DIFF_CHARS, sum(len(state.history) for state in started))
    wikis = sum(state.id.method in ACCESS for state in started)
    runs = [_run(f"run{n}", state, room, wikis) for n, state in enumerate(started, 1)]
    groups = grouped(runs, lambda run: group_name(run.state))
    return [Chart(name, group) for name, group in groups.items()]


def decision(attempt: Attempt) -> str:
    """Why the proposal ended as it did."""
    if verdict := attempt.verdict:
        return verdict.text if verdict.skipped else f"{_cause(verdict)} {verdict.text}"
    if attempt.val is None:
        return "The optimizer's reply could not be used." if attempt.outcome == "invalid" else "Nothing was proposed."
    tie = " The training tasks broke the tie." if attempt.val == attempt.best == 1 else ""
    return f"From {percent(attempt.best)} to {percent(attempt.val)} on validation.{tie}"


def _cause(verdict: Verdict) -> str:
    if verdict.rule == "must_pass":
        return "It broke a task that must pass."
    if math.isclose(verdict.after, verdict.before):
        return "The gate allows this tie." if verdict.accepted else "It gained nothing."
    if verdict.after < verdict.before:
        return "It scored lower."
    return "It scored higher." if verdict.accepted else "Its gain was too little for the gate."


def _run(anchor: str, state: State, room: int, wikis: int) -> Run:
    folder, steps, wiki = run_folder(Path(), state.id).as_posix(), list(_steps(state)), wiki_of(state)
    pages = wiki.archive | wiki.pages if wiki else {}
    anchors = {name: f"{anchor}-pattern{n}" for n, name in enumerate(pages, 1)}
    patterns = {}
    for name, page in pages.items():
        traces = steps[min(page.touched, len(steps) - 1)].traces if steps else {}  # as they were when it was written
        links = {f"traces/{task}": f"./{quote(f'{folder}/{file}')}" for task, file in traces.items()}
        links |= {f"patterns/{other}.md": f"#{target}" for other, target in anchors.items()}
        pieces = CITATION.split(clip(page.text, share(PATTERN_CHARS, wikis * len(pages))))
        parts = [(piece, links.get(piece.removeprefix("wiki/"), "")) for piece in pieces]
        patterns[name] = Pattern(anchors[name], parts)
    return Run(anchor, state, folder, steps, patterns, room)


def _steps(state: State) -> Iterator[Step]:
    held, traces, proposed = state.baseline or 0, dict[str, str](), actions(state)
    for iteration, attempts in grouped(state.history, lambda attempt: attempt.iteration).items():
        for count, attempt in enumerate(attempts, 1):
            if attempt.outcome == "accepted":
                held = attempt.val or 0
            traces = traces | attempt.traces
            yield Step(attempt, next(proposed), iteration - 1 + count / len(attempts), held, traces)
