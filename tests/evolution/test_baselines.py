import re
from collections import Counter
from pathlib import Path

import pytest
import skills_ref

from ..support import sums
from ..support.baselines import baseline_reply, role

BASELINES = ("trace2skill", "evoskill", "skillopt")
ALL = [f"--wikiskill-method={name}" for name in BASELINES]
TRACE2SKILL, EVOSKILL, SKILLOPT = ALL
UNSCORABLE = """
from pytest_wikiskill import Unscorable

def grade(task):
    if task.id == "train0":
        raise Unscorable("no data")
"""


def folder(method):
    return f".wikiskill/sums/sim/{method}/1"


def script(body="solves 5", agent=sums.agent, **replies):
    """`replies` overrides roles: a reply, a function of the request, or a list to go through."""

    def answer(asked):
        reply = replies.get((role(asked) or "").replace(" ", "_"))
        reply = reply(asked) if callable(reply) else reply.pop(0) if isinstance(reply, list) else reply
        return reply or baseline_reply(asked, body) or agent(asked)

    return answer


def patch(*edits):
    return {"patterns": [], "reasoning": "Because.", "edits": list(edits)}


def append(content, **more):
    return {"op": "append", "content": content, **more}


def drafts(*counts):
    return [{"description": "Solves.", "body": f"solves {count}, try {n}"} for n, count in enumerate(counts)]


def calls(server, name):
    return [asked for asked in server.asked if role(asked) == name]


def shown(asked):
    return re.findall(r"(?m)^# traces/(\w+)", asked.prompt)


def outcomes(result, method=None):
    return [step["outcome"] for step in result.json["iterations"] if method in (None, step["method"])]


def skill(project, method, name="sums-guide"):
    return project.read(f"{folder(method)}/skills/{name}/SKILL.md")


@pytest.fixture(autouse=True)
def benchmark(project):
    sums.install(project)


def test_optimizer_calls_follow_table_7(project, server):
    tasks = 40
    sums.install(project, size=tasks)

    def agent(asked):
        asked.system = f"solves 8 {asked.system}"
        return sums.agent(asked)

    merged = patch(*(append(f"solves 9, rule {n}") for n in range(6)))
    server.script = script("solves 9", agent, edit_merger=merged)
    result = project.evolve(*ALL, "-o", "wikiskill_batch_size=40")

    made = {run["method"]: run["optimizer"]["requests"] for run in result.json["runs"]}
    assert made["trace2skill"] == pytest.approx(tasks + (1 + 1 / (5 - 1)) * tasks + 1, abs=1)
    assert made["evoskill"] == 2
    assert 6 <= made["skillopt"] <= 8
    assert Counter(filter(None, map(role, server.asked))) == {
        "failure analyst": 32,
        "success analyst": 8,
        "patch writer": 40,
        "patch merger": 8 + 2 + 1,
        "final editor": 1,
        "skill proposer": 1,
        "skill builder": 1,
        "failure reviewer": 4,
        "success reviewer": 1,
        "edit merger": 2,
        "edit ranker": 1,
    }
    assert {s["skills"]: s["score"] for s in result.json["scores"]} == {
        "none": 8 / tasks,
        **dict.fromkeys(BASELINES, 9 / tasks),
    }
    written = list(project.path.glob(".wikiskill/sums/sim/*/1/skills/*"))
    assert [skills_ref.validate(path) for path in written] == [[], [], []]
    optimizer = "\n".join(asked.text for asked in server.asked if role(asked))
    assert not re.search(r"(val|test)[ -]?\d", optimizer)


@pytest.mark.parametrize("given", ["skills", "skills/mine"])
def test_a_given_skill_keeps_its_frontmatter_and_files(project, server, given):
    project.write("skills/mine/SKILL.md", "---\nname: mine\ndescription: Mine.\nlicense: MIT\n---\nOld.\n")
    project.write("skills/mine/scripts/run.py", "print()")
    server.script = script()
    project.evolve(*ALL, f"--wikiskill-skills={given}")

    for method in BASELINES:
        assert "license: MIT" in skill(project, method, "mine")
        assert "solves 5" in skill(project, method, "mine")
        assert project.read(f"{folder(method)}/skills/mine/scripts/run.py") == "print()"
        assert len(list(project.path.glob(f"{folder(method)}/skills/*"))) == 1


@pytest.mark.slow
def test_several_given_skills_are_left_alone_by_the_methods_that_keep_one_document(project, server):
    given = {name: project.skill(name, "Old.").read_text() for name in ("one", "two")}
    server.script = script()
    project.evolve(TRACE2SKILL, SKILLOPT, "--wikiskill-skills=skills")

    for method in ("trace2skill", "skillopt"):
        assert {name: skill(project, method, name) for name in given} == given
        assert "solves 5" in skill(project, method)


@pytest.mark.slow
def test_plain_markdown_stays_plain(project, server):
    project.write("best_skill.md", "# Tips\n\n---\n\nOld.\n\n---\n")
    server.script = script()
    project.evolve(*ALL, "--wikiskill-skills=best_skill.md")

    assert skill(project, "evoskill", "best_skill") == "solves 5\n"
    for method in ("trace2skill", "skillopt"):
        assert skill(project, method, "best_skill").split() == ["#", "Tips", "---", "Old.", "---", "solves", "5"]


@pytest.mark.parametrize("method", ["trace2skill", "evoskill", "skillopt"])
def test_an_optimizer_that_never_sends_json_stops_the_run(project, server, method):
    server.script = lambda asked: "I would rather not." if role(asked) else sums.agent(asked)
    result = project.evolve(f"--wikiskill-method={method}", iterations=3)

    assert result.ret == 2 and "gave no usable reply" in result.text
    if method == "evoskill":
        fallbacks = [len(shown(asked)) for asked in calls(server, "skill proposer") if asked.turn == 0]
        assert fallbacks[0] > 3 and fallbacks[1:4] == [3, 2, 1]


@pytest.mark.slow
def test_traces_that_all_pass_or_cannot_be_scored(project, server):
    def agent(asked):
        return f"answer-train-{asked.prompt[6:]}" if asked.prompt.startswith("train") else "no idea"

    server.script = script(agent=agent)
    result = project.evolve(*ALL)
    assert [outcomes(result, m) for m in BASELINES] == [["rejected"], ["no_action"] * 2, ["rejected"]]

    sums.install(project, extra=", grade=grade", before=UNSCORABLE)
    result = project.evolve(*ALL, "-o", "wikiskill_batch_size=1")
    assert [outcomes(result, method).count("no_action") for method in BASELINES] == [1, 10, 1]


@pytest.mark.slow
def test_prompts_fit_a_context_of_8k(project, server):
    server.listed = [{"id": "sim", "max_model_len": 8192}]
    server.script = script("solves 5 " + "and so on " * 500, lambda asked: "Hmm. " * 9_000 + sums.agent(asked))
    result = project.evolve(*ALL, iterations=2)

    assert [outcomes(result, method)[0] for method in BASELINES] == ["accepted"] * 3
    assert max(len(asked.text) for asked in server.asked if role(asked)) <= (8192 - 2048) * 3 + 1
    assert len(shown(calls(server, "failure reviewer")[0])) == 8


def test_equal_budgets(project, server):
    server.script = script(
        skill_builder=drafts(3, 4, 5, 6, 7, 8), final_editor=lambda a: patch(append(f"n{len(server.asked)}"))
    )
    result = project.evolve(*ALL, "-o", "wikiskill_rollouts=65", iterations=8)

    for run in result.json["runs"]:
        assert 65 - 30 < run["rollouts"] <= 65
        assert run["ended"] == "another step could pass 65 rollouts"


@pytest.mark.slow
def test_the_plan_counts_each_methods_calls(project):
    result = project.evolve(*ALL, "--wikiskill-plan")

    [plan] = result.json["plan"]
    assert plan["usage"]["requests"] - plan["rollouts"] == 23 + 2 * 2 + 5


@pytest.mark.slow
def test_a_resumed_run_equals_an_unbroken_one(project, server):
    def memories(workspace):
        files = sorted((project.path / workspace).glob("sums/sim/*/1/wiki/*.md"))
        return {f"{path.parts[-4]}/{path.name}": path.read_text() for path in files}

    server.script = script()
    whole = project.evolve(*ALL, "--wikiskill-dir=whole", iterations=3)
    project.evolve(*ALL, "-o", "wikiskill_rollouts=60", iterations=3)
    interrupted = memories(".wikiskill")
    resumed = project.evolve(*ALL, iterations=3)

    assert resumed.json["iterations"] == whole.json["iterations"]
    assert interrupted != memories(".wikiskill") == memories("whole")
    assert {"evoskill/history.md", "skillopt/notes.md"} <= memories("whole").keys()


def test_trace2skill_keeps_reference_files_linked_and_inside_the_skill(project, server):
    edits = [
        append("solves 5"),
        {"op": "replace", "target": "absent", "content": "solves 0"},
        append("See references/kept.md."),
        append("Details.", file="references/kept.md"),
        append("See references/unwritten.md."),
        append("Details.", file="references/unlinked.md"),
    ]
    finals = [patch(append("x", file="../../escaped.md")), patch(append("line\n" * 501)), patch(*edits)]
    server.script = script(final_editor=finals, patch_merger="not JSON")
    project.evolve(TRACE2SKILL)

    first, second, third = calls(server, "final editor")
    assert first.prompt.count("solves 5") == 10  # a failed merge loses no edit
    assert "is not allowed" in second.last and "more than 500 lines" in third.last
    assert skill(project, "trace2skill").endswith("---\n\nsolves 5\nSee references/kept.md.\n")
    assert [path.name for path in project.path.rglob("references/*")] == ["kept.md"]
    assert not list(project.path.rglob("escaped.md"))
    assert all(len(shown(asked)) == 1 for asked in calls(server, "failure analyst"))


def test_evoskill_labels_by_its_frontier_and_stops_after_five_misses(project, server):
    server.script = script(skill_builder=drafts(0, 1, 3, 1, 2, 2, 1, 0, 2, 1))
    result = project.evolve(EVOSKILL, iterations=8)

    history = project.read(f"{folder('evoskill')}/wiki/history.md")
    assert re.findall(r"learned: (\w+)", history) == [
        *("kept", "kept", "improved", "discarded", "kept"),
        *["discarded"] * 5,
    ]
    assert result.json["runs"][0]["ended"] == "the method's own stopping rule"
    assert "solves 3" in skill(project, "evoskill", "learned")
    proposers = calls(server, "skill proposer")
    assert "improved, validation 0.300 (+0.100). Active skills: none" in proposers[-1].prompt
    assert not any("Result: passed" in asked.prompt for asked in proposers)
    assert not any("train" in asked.prompt for asked in calls(server, "skill builder"))


def test_evoskill_takes_categories_in_turn(project, server):
    rows = [f"{c}{n},{c}{n},yes,train,{c}" for c in "dcba" for n in range(3)]
    rest = ["v,v,yes,val,a", "t,t,yes,test,a"]
    project.write("kinds.tasks.csv", "\n".join(["id,prompt,answer,split,category", *rows, *rest]))
    idea = {"justification": "j", "action": "create", "name": "../../Out Side", "change": "c"}
    server.script = script(agent=lambda asked: "no", skill_proposer=idea)
    result = project.evolve(EVOSKILL, "kinds.tasks.csv")

    batches = [shown(asked) for asked in calls(server, "skill proposer")]
    assert ["".join(task[0] for task in batch) for batch in batches] == ["aabbcc", "ddabcd"]
    assert len({*batches[0], *batches[1]}) == 12
    assert {step["name"] for step in result.json["iterations"]} == {"out-side"}


def test_skillopt_selects_edits_and_applies_them_one_by_one(project, server):
    project.skill("mine", "alpha one\nbeta\nbeta\ngamma")
    edits = [
        append("not chosen"),
        {"op": "insert_after", "target": "alpha", "content": "below"},
        {"op": "replace", "target": "beta", "content": "solves 5"},
        {"op": "insert_after", "target": "absent", "content": "at the end"},
        {"op": "delete", "target": "Mine"},
        append("over the limit"),
    ]
    ranking = {"reasoning": "", "ranking": [1, 1, 99, -1, 2, 3, 4, 5]}
    server.script = script(edit_merger=patch(*edits), edit_ranker=ranking)
    project.evolve(SKILLOPT, "--wikiskill-skills=skills")

    assert skill(project, "skillopt", "mine") == (
        "---\nname: mine\ndescription: A skill.\n---\nalpha one\nbelow\nsolves 5\nbeta\ngamma\n\nat the end\n"
    )


def test_skillopt_over_epochs(project, server):
    def merged(asked):
        if "slow update -->" in asked.prompt:  # the block must withstand this
            return patch({"op": "delete", "target": "Lasting."}, append("Later."))
        return patch(append("solves 5" if "## SKILL.md\n\nsolves 3" in asked.prompt else "solves 3"))

    def agent(asked):
        solves = 7 if "Later." in asked.system else 6 if "Lasting." in asked.system else None
        asked.system += f"solves {solves}" * bool(solves)
        return sums.agent(asked)

    server.script = script(agent=agent, edit_merger=merged, epoch_reviewer={"reasoning": "", "text": "Lasting."})
    result = project.evolve(SKILLOPT, iterations=3)

    assert [(step["iteration"], step["val"]) for step in result.json["iterations"]] == [
        *((1, 0.3), (2, 0.5), (2, 0.6), (3, 0.7), (3, None))
    ]
    assert skill(project, "skillopt").endswith(
        "solves 5\n\nLater.\n\n<!-- slow update -->\nLasting.\n<!-- end of slow update -->\n"
    )
    first, second = calls(server, "epoch reviewer")
    trends = Counter(re.findall(r"(?m)^## ([a-z ]+): train", first.prompt))
    assert trends == {"still passing": 3, "improved": 2, "still failing": 5}
    assert "## What you wrote last time\n\nLasting." in second.prompt
    readers = {role(asked) for asked in server.asked if "Prefer concrete rules." in asked.text}
    assert readers == {"failure reviewer", "success reviewer", "edit merger", "optimizer coach"}


def test_skillopt_decays_its_budget_and_empties_its_buffer_each_epoch(project, server):
    server.script = script("solves 0", edit_merger="not JSON")
    result = project.evolve(SKILLOPT, "-o", "wikiskill_batch_size=4", iterations=2)

    assert outcomes(result) == ["rejected"] * 7  # the slow update is gated too
    prompts = [asked.prompt for asked in calls(server, "failure reviewer")]
    assert [re.search(r"Edit budget\s+(\d)", prompt)[1] for prompt in prompts] == list("443222")
    assert [prompt.count("was rejected (validation 0.000") for prompt in prompts] == [0, 1, 2] * 2
    assert [prompt.count("A recurring slip.") for prompt in prompts] == [0, 1, 2] * 2
    assert "+solves 0" in prompts[1]


def test_the_documented_hook_adds_a_method(project, server):
    manual = (Path(__file__).parents[2] / "docs/methods.md").read_text(encoding="utf-8")
    project.write("conftest.py", re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])

    def agent(asked):
        asked.system += "solves 5" * ("answer-train-3" in asked.system)
        return sums.agent(asked)

    server.script = agent
    assert outcomes(project.evolve("--wikiskill-method=one-example")) == ["rejected"]
    assert outcomes(project.evolve("--wikiskill-method=one-example", iterations=2)) == ["rejected", "accepted"]
    assert "Shows train3." in project.read(f"{folder('one-example')}/skills/example/PURPOSE.md")
