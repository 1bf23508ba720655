"""The brief mode, with an optimizer that can only answer one short question and an agent that can only imitate."""

import json
import re

import pytest

from ..support.optimizer import (
    create,
    is_brief_question,
    is_maintainer,
    is_optimizer,
    iteration,
    maintain,
    with_optimizer,
)
from ..support.server import completion

TOPICS = [f"topic{letter}" for letter in "abcdefghijklmnopqrstuvwxy"]
OWN_TEXT = "Label the message.\n\n## Worked examples\n\nMine, and not to be touched."
SKILLS = "--wikiskill-skills=skills"
RUN = ".wikiskill/labels/sim/wikiskill/1"
SKILL = f"{RUN}/skills/labels/SKILL.md"


@pytest.fixture(autouse=True)
def benchmark(project):
    """The training split is mostly one topic, so examples drawn at random would miss many of the others."""
    train = [TOPICS[0]] * 16 + TOPICS
    rows = [f"message {n} about {topic},{topic.upper()},train" for n, topic in enumerate(train)]
    rows += [f"{split} about {topic},{topic.upper()},{split}" for split in ("val", "test") for topic in TOPICS]
    rows += ["mail ann@example.org about topicz,TOPICZ,train"]
    project.write("labels.tasks.csv", "\n".join(["prompt,answer,split", *rows]))
    project.skill("labels", OWN_TEXT)


def imitate(asked):
    label = asked.prompt.split()[-1].upper()
    return f"<answer>{label if f'<answer>{label}' in asked.system else 'unsure'}</answer>"


def weak(agent=imitate):
    def script(asked):
        if is_brief_question(asked):
            return {"cause": "content"}
        return "I am a helpful assistant." if is_optimizer(asked) else agent(asked)

    return script


def outcomes(result):
    return [step["outcome"] for step in result.json["iterations"]]


def test_it_takes_over_says_so_and_adds_examples_that_cover_the_failures(project, server):
    server.script = weak()
    result = project.evolve(SKILLS, iterations=2)
    assert outcomes(result) == ["accepted"] * 2
    assert [score["score"] for score in result.json["scores"]] == [0, 1]
    assert "the full prompts yielded nothing usable (no tool was called), so the run went on" in result.text
    assert {iteration(asked) for asked in server.asked if is_optimizer(asked)} == {1}
    skill = project.read(SKILL)
    assert skill.startswith(project.read("skills/labels/SKILL.md").rstrip()) and skill.count("## Worked") == 2
    assert not re.search("val about|test about|example.org", skill)


def test_a_maintainer_that_keeps_running_on_is_enough(project, server):
    server.script = lambda asked: completion(asked, '{"a": "b b', "length") if is_maintainer(asked) else weak()(asked)
    result = project.evolve()
    assert outcomes(result) == ["accepted"] and "nothing usable (the reply was cut off" in result.text
    assert [is_maintainer(asked) for asked in server.asked if is_optimizer(asked)] == [True, True]


def test_no_request_is_sent_twice(project, server):
    server.script = weak()
    project.evolve(iterations=2)
    bodies = [json.dumps(asked.body) for asked in server.asked if is_optimizer(asked)]
    assert len(bodies) == len(set(bodies)) > 2


@pytest.mark.parametrize("repair", ["repeats it", "runs on"])
def test_a_maintainer_that_cannot_repair_its_reply_is_enough(project, server, repair):
    wrong = {"archive_patterns": [{"name": "absent", "reason": ""}], "update_index": "", "append_log": ""}

    def script(asked):
        if not is_maintainer(asked):
            return weak()(asked)
        return completion(asked, '{"a": "b b', "length") if asked.turn and repair == "runs on" else wrong

    server.script = script
    result = project.evolve()
    assert outcomes(result) == ["accepted"] and "brief mode" in result.text
    assert [is_maintainer(asked) for asked in server.asked if is_optimizer(asked)] == [True, True]


def test_a_proposer_that_runs_on_after_its_maintainer_erred_is_enough(project, server):
    def script(asked):
        if is_maintainer(asked):
            return maintain(asked) if asked.turn else "{not json"
        return completion(asked, "and so on", "length") if is_optimizer(asked) else weak()(asked)

    server.script = script
    assert outcomes(project.evolve()) == ["accepted"]
    assert [is_maintainer(asked) for asked in server.asked if is_optimizer(asked)] == [True, True, False]


def test_the_agent_is_prompted_as_it_will_be_used(project, server):
    server.script = weak()
    project.write("pyproject.toml", f'[tool.wikiskill.models.sim]\nmodel = "sim@{server.url}"\nsmall = true\n')
    result = project.pytest("--wikiskill-evolve", "--wikiskill-model=sim", SKILLS)
    assert "sets small = true" in result.text and not any(map(is_optimizer, server.asked))
    rollouts = [asked for asked in server.asked if not is_brief_question(asked)]
    assert all("End your reply" in asked.system and "response_format" not in asked.body for asked in rollouts)


def test_after_a_rejection_it_tries_something_else(project, server):
    server.script = weak(lambda asked: imitate(asked) if "`<answer>" in asked.system else "unsure")
    assert outcomes(project.evolve(iterations=2)) == ["rejected", "accepted"]


def test_examples_are_replaced_when_more_do_not_help(project, server):
    server.script = weak(lambda asked: "unsure" if asked.system.count("</answer>") > 22 else imitate(asked))
    result = project.evolve(iterations=4)
    assert outcomes(result)[:3] == ["accepted", "rejected", "rejected"]
    assert re.search(r"(?m)^-message", json.loads(project.read(f"{RUN}/state.json"))["history"][3]["diff"])


def test_long_examples_are_replaced_once_there_is_no_room_for_more(project, server):
    rows = [f"{'long ' * 55}{n} about {TOPICS[n % 25]},{TOPICS[n % 25].upper()},train" for n in range(75)]
    rows += [f"{split} about {topic},{topic.upper()},{split}" for split in ("val", "test") for topic in TOPICS[:5]]
    project.write("labels.tasks.csv", "\n".join(["prompt,answer,split", *rows, "val about x,X,val"]))
    server.script = weak()
    project.evolve(iterations=5)
    history = json.loads(project.read(f"{RUN}/state.json"))["history"]
    assert all(len(step["text"]) < 8_200 for step in history)
    assert any(len(re.findall(r"(?m)^-long", step["diff"])) >= 10 for step in history)


def test_every_list_and_string_that_an_optimizer_writes_is_bounded(project, server):
    server.script = weak()
    project.evolve()
    schema = json.dumps(next(filter(is_maintainer, server.asked)).body["response_format"])
    assert schema.count('"array"') == schema.count("maxItems") > 0
    assert schema.count('"string"') == schema.count("maxLength") + schema.count('"enum"')


def test_a_resumed_run_stays_in_it(project, server):
    server.script = weak()
    project.evolve(SKILLS, iterations=1)
    server.asked.clear()
    assert outcomes(project.evolve(SKILLS, iterations=2)) == ["accepted"] * 2
    assert not any(map(is_optimizer, server.asked)) and project.read(SKILL).count("## Worked") == 2


def test_an_optimizer_that_fails_once_keeps_the_full_prompts(project, server):
    capable = with_optimizer(imitate, None, create("Say <answer>TOPICA</answer>.", "labels"))
    server.script = lambda a: (weak() if is_optimizer(a) and not is_maintainer(a) and iteration(a) == 1 else capable)(a)
    result = project.evolve(iterations=2)
    assert outcomes(result) == ["invalid", "accepted"] and "brief mode" not in result.text


def test_the_papers_protocol_has_none(project, server):
    server.script = weak()
    result = project.evolve("-o", "wikiskill_protocol=paper", iterations=2)
    assert result.ret == 2 and "gave no usable reply" in result.text
