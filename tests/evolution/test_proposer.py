"""What the optimizer is shown, what it can read and change, and its trials."""

import json
import re
from contextlib import nullcontext

import pytest
from aiohttp import web

from pytest_wikiskill.errors import Stopped
from pytest_wikiskill.evaluation.outcome import Outcome
from pytest_wikiskill.evolution.clipping import clip_trace
from pytest_wikiskill.tasks.expectation import ExpectationResult

from ..support import needs, sums
from ..support.optimizer import create, is_maintainer, is_proposer, iteration, maintain, patch, traces, with_optimizer
from ..support.server import call, completion
from ..support.simulation import Agent, simulate, suite_of

NO_ACTION = {"action": "no_action"}


def solver(task, skills, sample):
    """Right on the first K tasks of each split, where the skills' last "solves K" gives K."""
    passed = int(re.sub(r"\D", "", task)) < int([4, *re.findall(r"solves (\d+)", skills.text)][-1])
    return Outcome(task, float(passed), transcript=f"[user]\n{task}\n\n[assistant]\nI said {task.upper()}.")


@pytest.fixture
def evolve(tmp_path, server):
    """Each iteration's proposer reads four traces, and then makes these calls."""

    def run(*iterations, rollout=solver, sizes=(12, 12, 1), **options):
        def script(asked):
            if is_maintainer(asked):
                return maintain(asked)
            return [call("read_file", path=traces(asked)[:4]), *iterations[iteration(asked) - 1]][asked.turn]

        server.script = script
        run.agent = Agent(rollout)
        options = {"iterations": len(iterations)} | options
        return simulate(tmp_path, server.url, suite_of(*sizes), run.agent, **options).runs[0]

    return run


def finish(proposal):
    return call("finish", proposal=proposal)


def rollouts(evolve, split):
    return sum(task.startswith(split) for task, *_ in evolve.agent.outcomes)


def last_request(server):
    return list(filter(is_proposer, server.asked))[-1]


def test_a_proposal_that_does_not_help_goes_back_and_costs_no_validation(evolve, server):
    state = evolve([finish(create("solves 4, still")), finish(create("solves 12"))])
    assert [(attempt.outcome, attempt.val) for attempt in state.history] == [("accepted", 1)]
    assert rollouts(evolve, "val") == 2 * 12
    sent_back = last_request(server).last
    assert "Not validated. From 0% to 0% on 6 training tasks: 0 fixed" in sent_back and "I said TRAIN" in sent_back


@pytest.mark.parametrize("then", [finish(create("solves 0")), finish(NO_ACTION)], ids=["repeats it", "gives up"])
def test_history_keeps_a_proposal_that_was_screened_out(evolve, server, then):
    first, _ = evolve([finish(create("solves 0")), then], [finish(NO_ACTION)]).history
    assert (first.outcome, first.val, first.verdict.rule) == ("rejected", None, "screen")
    assert rollouts(evolve, "val") == 12
    for asked in (last_request(server), list(filter(is_maintainer, server.asked))[-1]):
        assert "create learned: rejected" in asked.prompt and asked.prompt.count("solves 0") == 1


def test_trials_show_what_flipped_within_an_allowance(evolve, server):
    def trial(count, *tasks):
        return call("try_proposal", proposal=create(f"solves {count}"), tasks=list(tasks))

    everything = [f"traces/train{n}" for n in range(12)]
    calls = [trial(2, "train1", "train3"), trial(9, "val1"), trial(6, *everything), trial(7, *everything), trial(8)]
    evolve([*calls, finish(NO_ACTION)])
    _, few, held_out, _, cut_short, spent = (m["content"] for m in last_request(server).messages if m["role"] == "tool")
    assert re.findall(r"(?m)^(\w+): trials/1/(\w+)", few) == [("same", "train1"), ("broken", "train3")]
    assert "there is no training task 'val1'" in held_out
    assert cut_short.count("trials/3/") == 10 and "No rollouts are left" in spent
    assert rollouts(evolve, "train") == 12 + 24


def test_a_draft_that_hangs_the_agent_fails_its_screen_and_stops_nothing(evolve):
    def rollout(task, skills, sample):
        return (
            Outcome(task, None, "timed out", agent_fault=True)
            if "loop" in skills.text
            else solver(task, skills, sample)
        )

    state = evolve([finish(create("loop for ever")), finish(create("solves 12"))], rollout=rollout)
    assert state.history[0].outcome == "accepted"


def test_trials_leave_room_for_validation_under_a_cap(evolve):
    draft = create("solves 12")
    state = evolve([call("try_proposal", proposal=draft), finish(draft)], rollouts=39)
    assert (state.history[0].outcome, state.rollout_count.rollouts) == ("accepted", 39)


def test_training_runs_only_as_far_as_a_step_needs(evolve, server):
    evolve([finish(NO_ACTION)], sizes=(80, 12, 1))
    opening = last_request(server).prompt
    assert rollouts(evolve, "train") == len(traces(last_request(server))) < 20
    assert len(set(re.findall(r"(?m)^(?:traces|tasks)/(\w+)", opening))) == 80


def overfitted(fixed, broken):
    """With a skill it solves all of training. On validation it fixes and breaks tasks, of which 16 of 20 passed."""

    def rollout(task, skills, sample):
        number, changed = int(re.sub(r"\D", "", task)), bool(skills.text)
        if task.startswith("val"):
            return Outcome(task, float(broken <= number < 16 + fixed if changed else number < 16))
        return Outcome(task, float(changed), transcript="[user]\nA task")

    return rollout


@pytest.mark.parametrize(
    ("fixed", "broken", "outcome", "validated"),
    [(0, 0, "rejected", 4), (1, 1, "rejected", 12), (2, 2, "rejected", 20), (2, 1, "accepted", 20)],
)
def test_a_validation_ends_once_it_is_lost(evolve, fixed, broken, outcome, validated):
    state = evolve([finish(create("A rule"))], rollout=overfitted(fixed, broken), sizes=(12, 20, 1))
    [attempt] = state.history
    assert (attempt.outcome, attempt.best, rollouts(evolve, "val")) == (outcome, 0.8, 20 + validated)
    assert state.rollout_count.rollouts == rollouts(evolve, "val") + rollouts(evolve, "train")
    if validated < 20:
        assert attempt.val is None and f"win, so {20 - validated} validation tasks that passed" in attempt.verdict.text


def test_the_papers_protocol_validates_in_full(evolve):
    state = evolve([finish(create("A rule"))], rollout=overfitted(0, 8), sizes=(12, 20, 1), protocol="paper")
    assert state.history[0].val == 0.4


@pytest.mark.parametrize(("unscored", "stops"), [(("val16", "val17"), False), (("val16", "val0", "val1"), True)])
def test_unscored_tasks_are_counted_over_the_whole_validation(evolve, unscored, stops):
    def rollout(task, skills, sample):
        is_lost = skills.text and task in unscored
        return Outcome(task, None, "no verdict") if is_lost else overfitted(4, 0)(task, skills, sample)

    with pytest.raises(Stopped, match="3 of 20 tasks") if stops else nullcontext():
        assert evolve([finish(create("A rule"))], rollout=rollout, sizes=(12, 20, 1)).history[0].outcome == "accepted"


def test_the_screen_reuses_the_trials_of_its_draft(evolve):
    draft, tasks = create("solves 20"), [f"train{n}" for n in range(4, 16)]
    evolve([call("try_proposal", proposal=draft, tasks=tasks[-6:]), finish(draft)], sizes=(16, 12, 1))
    assert rollouts(evolve, "train") == 16 + 6 + 4


def test_the_screen_is_not_passed_by_quoting_its_tasks(evolve):
    def memorising(task, skills, sample):
        return Outcome(task, float(f"Task {task}." in skills.text), transcript="[user]\nA task")

    quotes = create(" ".join(f"Task train{n}." for n in range(2, 10)))
    state = evolve([finish(quotes), finish(NO_ACTION)], rollout=memorising, sizes=(16, 12, 1))
    assert state.history[0].verdict.rule == "screen"


def test_a_run_stops_when_steps_stop_paying_and_skips_an_idle_maintainer(evolve, server):
    state = evolve(*[[finish(NO_ACTION)]] * 8)
    assert len(state.history) == 3 and "nothing was accepted in the last 3 iterations" in state.ended
    assert [iteration(asked) for asked in filter(is_maintainer, server.asked)] == [1, 2]


@pytest.mark.parametrize(("protocol", "outcome"), [("default", "accepted"), ("paper", "rejected")])
def test_a_tie_that_is_clearly_shorter_wins(evolve, server, protocol, outcome):
    state = evolve([finish(create("solves 8" + " at length" * 99))], [finish(create("solves 8"))], protocol=protocol)
    assert state.history[1].outcome == outcome
    assert ("A rollout takes" in last_request(server).prompt) == (protocol == "default")


def test_the_paper_protocol_has_none_of_the_additions(evolve, server):
    state = evolve(*[[finish(create(f"solves 0, take {n}"))] for n in range(5)], sizes=(20, 12, 1), protocol="paper")
    assert [attempt.val for attempt in state.history] == [0] * 5 and rollouts(evolve, "train") == 5 * 20
    assert last_request(server).tools == ["read_file", "finish"] and "When not to apply" in last_request(server).system
    maintainer = list(filter(is_maintainer, server.asked))[-1].prompt
    assert "From 33% to 0% on 12 validation tasks: 0 fixed, 4 broken." in maintainer and "train19 FAIL" in maintainer


def test_outcomes_and_traces_show_which_expectations_failed(evolve, server):
    results = ExpectationResult("Saves a chart", False, "no file"), ExpectationResult("Is polite", True)
    evolve([finish(NO_ACTION)], rollout=lambda task, *_: Outcome(task, 0.5, expectations=results))
    asked = last_request(server)
    assert "traces/train0 FAIL (0.5) task 'Task train0', expected 'C', not met 'Saves a chart'" in asked.prompt
    assert "- NOT MET: Saves a chart (no file)\n- Met: Is polite" in asked.last
    assert "The agent's model: sim" in asked.prompt


LONG = "[user]\nGo." + "".join(
    f"\n\n[assistant]\n-> bash(step {n})\n\n[tool]\n{'x' * 3000}<{n}>{'x' * 3000}" for n in range(20)
)


@pytest.mark.parametrize("limit", [15_000, 2_000])
def test_clipping_keeps_every_command(limit):
    clipped = clip_trace(LONG, limit)
    assert len(clipped) <= limit and all(f"bash(step {n})" in clipped for n in range(20))


def test_what_was_clipped_can_be_found_and_read(evolve, server):
    offset = LONG.index("<7>")
    calls = [call("search_traces", text="<7>"), call("read_file", path="traces/train1", offset=offset)]
    evolve([*calls, finish(NO_ACTION)], rollout=lambda task, *_: Outcome(task, 0.0, transcript=LONG))
    clipped, found, part = (m["content"] for m in last_request(server).messages if m["role"] == "tool")
    assert "<7>" not in clipped and "Found in 12 of 12 traces" in found and "<7>" in part


@pytest.mark.parametrize("window", [10**9, 110_000], ids=["all fits", "an overflow"])
def test_thinking_goes_back_only_after_the_messages_that_it_followed(tmp_path, server, window):
    def script(asked):
        if is_maintainer(asked):
            return maintain(asked)
        for position, message in enumerate(asked.messages):
            assert message.get("reasoning_content") in (None, str(hash(str(asked.messages[:position]))))
        if len(asked.text) > window:
            return web.json_response({"error": "maximum context length"}, status=400)
        reply = call("read_file", path=traces(asked)[:7]) if asked.turn < 4 else finish(NO_ACTION)
        body = json.loads(completion(asked, reply).body)
        body["choices"][0]["message"]["reasoning_content"] = str(hash(str(asked.messages)))
        return web.json_response(body)

    server.script = script
    agent = Agent(lambda task, *_: Outcome(task, 0.0, transcript=LONG))
    [attempt] = simulate(tmp_path, server.url, suite_of(12, 2, 1), agent, iterations=1).runs[0].history
    signed = sum("reasoning_content" in message for message in last_request(server).messages)
    assert attempt.outcome == "no_action" and (signed == 4 if window > 10**6 else signed < 4)


def test_a_script_is_mended_in_the_sandbox_and_apply_names_it(project, server):
    def agent(asked):
        return asked.last if asked.turn else call("bash", command=f"python3 /skills/twice/run.py {asked.prompt}")

    needs.program("bwrap")
    project.write("twice.tasks.csv", "prompt,answer,tools\n" + "".join(f"{n},{2 * n},bash\n" for n in range(3, 9)))
    project.skill("twice", "Run run.py.")
    project.write("skills/twice/run.py", "import sys\nprint(int(sys.argv[1]) + 2)\n")
    mend = {"op": "replace", "file": "run.py", "target": "+ 2", "content": "* 2"}
    add = {"op": "append", "file": "references/why.md", "content": "Twice."}
    server.script = with_optimizer(agent, patch(mend, add, name="twice"))
    result = project.evolve("--wikiskill-skills=skills", "--wikiskill-apply")

    assert "skills/twice/run.py (39 bytes)" in last_request(server).prompt
    assert "read it before you run it: twice/run.py" in result.text
    assert "* 2" in project.read("skills/twice/run.py") and project.read("skills/twice/references/why.md") == "Twice.\n"


def test_the_optimizer_is_told_how_a_benchmarks_own_agent_works(project, server):
    agent = 'def agent(task):\n    "It remembers two steps."\n    return "no"\n'
    sums.install(project, extra=", agent=agent", before=agent)
    server.script = with_optimizer(None, NO_ACTION)
    project.evolve()
    assert "How the agent works: It remembers two steps." in last_request(server).prompt
    assert "Tools: none" not in last_request(server).prompt


def test_the_optimizer_is_told_where_the_agents_replies_are_cut(project, server):
    sums.install(project)
    project.write("pyproject.toml", f'[tool.wikiskill.models.sim]\nmodel = "sim@{server.url}"\nmax_tokens = 100\n')
    server.script = with_optimizer(sums.agent, NO_ACTION)
    project.pytest("--wikiskill-evolve", "--wikiskill-model=sim", "--wikiskill-iterations=1")
    assert "Its replies are cut off at: 100 tokens" in last_request(server).prompt
