"""Each example, run as a team would run it."""

import csv
import re
import shutil

import pytest

from ..support import needs
from ..support.judge import steps, with_judge
from ..support.llama import llama  # noqa: F401
from ..support.optimizer import create, patch, with_optimizer
from ..support.server import call


def copy_example(project, name):
    (project.path / "pytest.ini").unlink()
    ignore = shutil.ignore_patterns(".wikiskill", "__pycache__")
    shutil.copytree(needs.ROOT / "examples" / name, project.path, dirs_exist_ok=True, ignore=ignore)


def follows_the_skill(project, task_file):
    """Answers right whenever the skills mention the answer."""
    answers = {row["prompt"]: row["answer"] for row in csv.DictReader(project.read(task_file).splitlines())}
    return lambda asked: answers[asked.prompt] if f"`{answers[asked.prompt]}`" in asked.system else "unsure"


def test_spreadsheet(project, server):
    copy_example(project, "spreadsheet")
    missing = patch({"op": "append", "content": "- `security`: signs of fraud."}, name="ticket-triage")
    server.script = with_optimizer(follows_the_skill(project, "triage.tasks.csv"), missing)

    project.run("--wikiskill-split=all").assert_outcomes(passed=24, failed=6)
    assert project.evolve("--wikiskill-apply").ret == 0
    project.run("--wikiskill-split=all").assert_outcomes(passed=30)


def test_skill_with_script(project, server):
    def agent(asked):
        receipts = re.search(r"evals/files/\w+\.csv", asked.prompt)[0]
        report = "claim.md" if "claim.md" in asked.prompt else "report.md"
        command = f"python /skills/expense-report/scripts/tally.py {receipts} > {report} || rm {report}"
        return asked.last if asked.turn else call("bash", command=command)

    needs.program("bwrap")
    copy_example(project, "skill-with-script")
    server.script = with_judge(agent, lambda _, shown: "steps" in shown)
    project.run().assert_outcomes(passed=4)
    server.script = with_judge(steps("Done. The report is saved."), lambda _, shown: "steps" in shown)
    project.run("--wikiskill-fresh").assert_outcomes(failed=4)


def test_database(project, server):
    def agent(asked):
        boxes, item = re.match(r"(\d+) boxes of (\w+)", asked.prompt).groups()
        units = int(boxes) * (12 if "holds 12" in asked.system else 1)
        statements = ["no such syntax", f"update stock set units = units + {units} where item = '{item}'"]
        return call("sql", statement=statements[asked.turn]) if asked.turn < 2 else "Done."

    copy_example(project, "database")
    server.script = with_optimizer(agent, create("A box holds 12."))
    assert [score["score"] for score in project.evolve().json["scores"]] == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["quickstart", "routing"])
def test_a_real_model_gains(project, name):
    needs.module("torch")
    copy_example(project, name)
    result = project.pytest("--wikiskill-evolve", timeout=1200)
    assert result.json["comparisons"][0]["delta"] >= 0.3


@pytest.mark.slow
def test_livemath_on_llama_cpp(project, shared, llama):  # noqa: F811
    project.write(
        "conftest.py",
        """
        def pytest_collection_modifyitems(items):
            items.sort(key=lambda item: len(item.callspec.params["task"].prompt))
            counts = {"train": 4, "val": 2, "test": 2}
            items[:] = [i for split, n in counts.items() for i in [i for i in items if f"[{split}" in i.name][:n]]
        """,
    )
    # With the full prompts, so small a model writes for many minutes before the brief mode takes over.
    project.write("pyproject.toml", f"[tool.wikiskill.models.tiny]\nmodel = {llama!r}\nsmall = true\nmax_tokens = 256")
    result = project.pytest(
        *("--pyargs", "wikiskill_benchmarks.livemath", f"--wikiskill-data={shared / 'data'}"),
        *("--wikiskill-model=tiny", "--wikiskill-evolve", "--wikiskill-iterations=1"),
        timeout=1200,
    )
    assert result.ret == 0
    assert [step["outcome"] for step in result.json["iterations"]] in (["accepted"], ["rejected"])
    assert result.json["comparisons"][0]["tasks"] == 2


@pytest.mark.slow
def test_the_papers_configuration_plans_the_whole_study(project, shared):
    needs.module("alfworld")
    config = needs.ROOT / "benchmarks/paper.ini"
    args = ("-c", config, config.parent, "--wikiskill-plan", f"--wikiskill-data={shared / 'data'}", "--wikiskill-dir=w")
    result = project.pytest(*args, "-p", "no:cacheprovider")
    assert result.ret == 0 and len(result.json["plan"]) == 25
