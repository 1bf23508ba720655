"""What an optimizer is told about the agent, and about how its training tasks went."""

from collections.abc import Sequence

from ..evaluation.outcome import mean
from ..skills.skill import SkillSet
from ..tasks.suite import Case, Suite
from ..text import clip, line, listed
from .clipping import latest
from .schedule import RunConfig
from .trace import Trace

ANSWER = "The answer is the text in the reply's last <answer> tag, or else the whole reply."
CHECKS = {
    "exact": "It must equal the expected text, apart from case, spacing, markup and a full stop.",
    "number": "It must be the expected number.",
    "json": "It must be JSON that equals the expected value.",
    "contains": "The reply must hold the expected words.",
    "regex": "It must match the expected pattern.",
    "judge": "A judge compares it with the expected answer.",
}
LISTED_FILES = 100
WIDTHS = (160, 60, 20, 0)
"""How much of each text an outcome's line shows, from the most that may fit to the least."""


def describe_job(config: RunConfig) -> str:
    """The agent's job, as an optimizer needs to know it."""
    suite = config.suite
    facts = {
        "Benchmark": suite.name,
        "The agent's model": config.model,
        "Its replies are cut off at": f"{config.max_tokens:,} tokens" if config.max_tokens else "",
        "How the agent works": clip(suite.agent, 3_000),
        "Tools": ", ".join(suite.tools) or ("" if suite.agent else "none"),
        "Instructions": clip(suite.instructions.strip(), 3_000) or ("" if suite.agent else "(none)"),
        "How it is scored": _scoring(suite),
    }
    return "\n".join(f"{name}: {fact}" for name, fact in facts.items() if fact)


def describe_skills(skills: SkillSet, own: str) -> str:
    """Each SKILL.md that may change, and the paths of its other files. Other skills compete only to be loaded."""
    parts = []
    for skill in skills:
        if own not in ("", skill.name):
            parts.append(f"### Another skill, {skill.name}\n\n{skill.description}")
            continue
        parts.append(f"### skills/{skill.name}/SKILL.md\n\n{skill.text.strip()}")
        if files := [f"skills/{skill.name}/{path} ({len(skill.files[path]):,} bytes)" for path in skill.resources]:
            parts.append(f"Its other files: {listed(files, LISTED_FILES)}")
    return "\n\n".join(parts)


def outcome_lines(traces: Sequence[Trace], room: int) -> str:
    """Every task, failures first; in less and less detail until they fit."""
    ordered = sorted(traces, key=lambda trace: trace.passed)
    return _fitted([[outcome_line(trace, width) for trace in ordered] for width in WIDTHS], room)


def outcome_line(trace: Trace, width: int, path: str = "") -> str:
    case, outcome = trace.case, trace.outcome
    result = "pass" if trace.passed else f"FAIL ({outcome.score:.2g})" if outcome.score else "FAIL"
    unmet = [one.text for one in outcome.expectations if not one.met]
    repeats_answers = case.answer and outcome.feedback.endswith(f"got {outcome.answer!r}")
    details = {
        "task": case.prompt,
        "gave": outcome.answer if case.answer else "",
        "expected": case.answer,
        "not met": "; ".join(unmet),
        "feedback": "" if unmet or repeats_answers else outcome.feedback,
    }
    shown = [f"{name} {line(text, width)!r}" for name, text in details.items() if text and width]
    return f"{path or trace.alias} {result} {', '.join(shown)}".strip()


def task_lines(cases: Sequence[Case], room: int) -> str:
    """Tasks that have not been run."""

    def task_line(case: Case, width: int) -> str:
        expected = case.answer or "; ".join(case.statements)
        return f"tasks/{case.task} {line(case.prompt, width)!r}" + f", expected {line(expected, width)!r}" * bool(
            expected
        )

    return _fitted([[task_line(case, width) for case in cases] for width in WIDTHS if width], room)


def tokens_per_rollout(traces: Sequence[Trace]) -> int:
    return round(mean(trace.outcome.usage.tokens for trace in traces))


def _scoring(suite: Suite) -> str:
    sentences = [clip(suite.scoring, 1_000)]
    if suite.module.endswith(".py"):
        sentences += ["A Python test checks the agent's work.", ANSWER if suite.scores_text else ""]
    elif checks := sorted({case.check for case in suite.cases if case.answer} & CHECKS.keys()):
        sentences += [ANSWER, *(CHECKS[check] for check in checks), "A reply that is cut off is wrong."]
    if any(case.trigger for case in suite.cases):
        sentences.append("The skill must be loaded where True is expected, and left alone where False is.")
    if any(case.statements for case in suite.cases):
        sentences.append("A judge reads its tool calls, files and reply. The score is the share of expectations met.")
    return " ".join(filter(None, sentences))


def _fitted(versions: Sequence[list[str]], room: int) -> str:
    """The first version of the lines that fits, or else as much of the last as does."""
    for lines in versions:
        if len(kept := latest(lines[::-1], room)[::-1]) == len(lines):
            return "\n".join(lines)
    return "\n".join([*kept, f"({len(lines) - len(kept)} more do not fit)"])
