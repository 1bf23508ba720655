"""What the harness enforces on the maintainer and the proposer."""

import json

import pytest
from aiohttp import web

from ..support import sums
from ..support.optimizer import create, is_maintainer, is_optimizer, is_proposer, iteration, maintain, traces
from ..support.optimizer import with_optimizer as scripted
from ..support.server import call
from ..support.sums import RUN


@pytest.fixture(autouse=True)
def benchmark(project):
    sums.install(project)


def test_four_traces_must_be_read_first(project, server):
    def script(asked):
        if not is_proposer(asked):
            return scripted(sums.agent)(asked)
        finish, paths = call("finish", proposal=create("solves 5")), traces(asked)
        return [call("read_file", path=paths[:3] * 2), finish, call("read_file", path=paths[3]), finish][asked.turn]

    server.script = script
    assert project.evolve().json["iterations"][0]["outcome"] == "accepted"
    assert "read 1 more of the traces" in list(filter(is_proposer, server.asked))[2].last


def test_the_maintainer_repairs_and_nothing_is_half_applied(project, server):
    page = {"name": "../../Escape_me.md", "content": "same same"}
    ambiguous = {"name": "escape-me", "edits": [{"op": "replace", "target": "same", "content": "x"}]}
    half = {"create_patterns": [page], "update_patterns": [ambiguous], "update_index": "", "append_log": "half"}

    def script(asked):
        if not is_maintainer(asked):
            return scripted(sums.agent, *[{"action": "no_action"}] * 2)(asked)
        if iteration(asked) == 1:
            return half
        return f"```json\n{json.dumps(half | {'update_patterns': []})}\n```" if asked.turn else "{not json"

    server.script = script
    project.evolve(iterations=2)
    assert [iteration(asked) for asked in filter(is_maintainer, server.asked)] == [1, 1, 2, 2]
    assert "occurs more than once" in project.read(f"{RUN}/wiki/logs.md")
    assert [path.read_text() for path in project.path.rglob("*scape*")] == ["same same\n"]
    assert "(wiki/patterns/escape-me.md)" in project.read(f"{RUN}/wiki/index.md")


def test_the_proposer_reads_and_writes_only_its_own_files(project, server):
    wanted = ["../../../../../test_sums.py", str(project.path / "test_sums.py"), "traces/val1", "state.json"]

    def script(asked):
        if is_proposer(asked) and asked.turn == 0:
            return call("read_file", path=[*wanted, *traces(asked)[:4]])
        return scripted(sums.agent, create("solves 5", "../../../../../Out_Side"))(asked)

    server.script = script
    project.evolve()
    assert list(filter(is_proposer, server.asked))[-1].last.count("There is no file") == 4
    assert [path.parent for path in project.path.rglob("*ut*ide")] == [project.path / RUN / "skills"]


def verbose(asked):
    """Long traces, pages and rejected skills, every iteration."""
    if is_maintainer(asked):
        reply = maintain(asked)
        reply["create_patterns"][0]["content"] += "evidence " * 150
        return reply
    proposals = [create(f"try {k} " + "advice " * 300) for k in range(100)]
    return scripted(lambda asked: "thinking " * 3000 + sums.agent(asked), *proposals)(asked)


def test_prompts_fit_an_8k_window_even_when_tokens_are_dense(project, server):
    def script(asked):
        overflows = len(json.dumps(asked.messages)) / 2.2 + asked.body["max_tokens"] > 8192
        return web.json_response({"error": "maximum context length"}, status=400) if overflows else verbose(asked)

    server.listed, server.script = [{"id": "sim", "max_model_len": 8192}], script
    result = project.evolve(iterations=32)  # it waits 12 of them for a gain
    assert [step["outcome"] for step in result.json["iterations"]] == ["rejected"] * 12
    assert len(traces(list(filter(is_proposer, server.asked))[-1])) == 10


NEVER_IDLE = """
from dataclasses import replace
from pytest_wikiskill.evolution.rules import RULES
RULES["default"] = replace(RULES["default"], stop_when_idle=False, unseen_traces_first=False)
"""


@pytest.mark.slow
def test_optimizer_input_stays_flat_over_100_iterations(project, server):
    project.write("conftest.py", NEVER_IDLE)
    server.script = verbose
    project.evolve(iterations=100)

    sizes = dict.fromkeys(range(1, 101), 0)
    for asked in filter(is_optimizer, server.asked):
        sizes[iteration(asked)] += len(asked.text)
    assert sizes[100] < sizes[25] * 1.05
    wiki = project.path / RUN / "wiki"
    assert [len(list((wiki / folder).iterdir())) for folder in ("patterns", "archive")] == [20, 80]


def test_the_maintainer_can_merge_and_archive(project, server):
    def script(asked):
        if is_maintainer(asked) and iteration(asked) == 2:
            return maintain(asked) | {"archive_patterns": [{"name": "pattern-1.md", "reason": "merged into pattern-2"}]}
        return scripted(sums.agent, *[{"action": "no_action"}] * 2)(asked)

    server.script = script
    project.evolve(iterations=2)
    assert "pattern-1" not in project.read(f"{RUN}/wiki/index.md")
    assert "merged into pattern-2\n\n# A pattern" in project.read(f"{RUN}/wiki/archive/pattern-1.md")


def test_the_optimizer_sees_missed_triggers_and_can_patch_a_description(project, server):
    (project.path / "test_sums.py").unlink()
    project.skill("tides", "Tide tables.", description="Vague.")
    queries = [
        {"query": f"{word} {n}", "should_trigger": word == "tide"} for word in ("tide", "rain") for n in range(12)
    ]
    project.write("skills/tides/evals/triggers.json", json.dumps(queries))

    def agent(asked):
        wanted = asked.prompt.startswith("tide") and "about tides" in asked.system and asked.turn == 0
        return call("load_skill", name="tides") if wanted else "done"

    edit = {"op": "replace", "target": "Vague.", "content": "Use for questions about tides."}
    gutting = {"op": "replace", "target": "Tide tables.", "content": "None."}

    def script(asked):
        edits = [edit, gutting] if asked.turn == 1 else [edit]
        return scripted(agent, {"action": "patch", "name": "tides", "edits": edits})(asked)

    server.script = script
    result = project.evolve("--wikiskill-skills=skills")
    assert result.json["scores"][0]["score"] < result.json["scores"][1]["score"] == 1
    assert "Skills in use: none" in next(filter(is_maintainer, server.asked)).prompt
    assert any("only its description can change" in asked.last for asked in server.asked)
    assert "patch its `description`" in next(filter(is_proposer, server.asked)).system
