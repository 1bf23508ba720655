"""A simulated agent that samples, and a scripted optimizer whose proposals help, do nothing or harm, with equal odds.

Each task fails for one of six causes, or for none. The agent passes nine times in ten where no cause is left, and
once in ten otherwise. A proposal that helps mends the cause of one failure that the proposer read; one that harms
breaks three tasks in ten. Every proposal adds about 250 tokens to the skill.
"""

import random
import re
from collections import Counter

from pytest_wikiskill.evaluation.outcome import Outcome
from pytest_wikiskill.models.messages import Usage
from tests.support import optimizer
from tests.support.server import call

CAUSES = {"none": 30, "a": 20, "b": 15, "c": 12, "d": 10, "e": 8, "f": 5}
LIKELY, UNLIKELY, HARMED = 0.9, 0.1, 0.3
FILES_READ = 9  # the paper's proposer takes 10 to 20 turns
PROMPT, REPLY, TOOL_OUTPUT, ADVICE = "Context. " * 150, "A thought. " * 36, "A line of output.\n" * 40, "Advice. " * 125


class Learner:
    def __init__(self, seed, turns, reads_at_once=False, tries_drafts=False):
        self.seed, self.turns, self.reads_at_once, self.tries_drafts = seed, turns, reads_at_once, tries_drafts
        self.tokens = Counter()

    def rollout(self, task, skills, sample):
        draw = self._random(task, skills.digest, sample).random()
        passed = draw < self._odds(task, skills.text)
        prompt = len(PROMPT) + len(skills.text)
        read = sum(prompt + turn * len(REPLY + TOOL_OUTPUT) for turn in range(self.turns))
        usage = Usage(self.turns, 0, read // 4, self.turns * len(REPLY) // 4)
        self.tokens[task.rstrip("0123456789")] += usage.tokens
        steps = f"\n\n[assistant]\n{REPLY}\n\n[tool]\n{TOOL_OUTPUT}" * (self.turns - 1)
        transcript = f"[user]\n{PROMPT}{steps}\n\n[assistant]\n{REPLY}"
        return Outcome(task, float(passed), answer="C" if passed else "D", usage=usage, transcript=transcript)

    def true_score(self, skills):
        """On tasks without number, so with no noise from a test split."""
        mended = {"none", *re.findall(r"mends (\w+)", skills.text)}
        solvable = sum(CAUSES[cause] for cause in mended) / 100 * (1 - HARMED) ** skills.text.count("harms ")
        return UNLIKELY + (LIKELY - UNLIKELY) * solvable

    def optimize(self, asked):
        reply = self._maintain(asked) if optimizer.is_maintainer(asked) else self._propose(asked)
        self.tokens["optimizer"] += (
            len(str(asked.messages)) + len(str(asked.body.get("tools"))) + len(str(reply))
        ) // 4
        return reply

    def _maintain(self, asked):
        reply = optimizer.maintain(asked)
        reply["create_patterns"][0]["content"] = "A cause, its evidence and a fix.\n" * 30
        return reply

    def _propose(self, asked):
        paths = optimizer.traces(asked)[:FILES_READ]
        reads = [paths] if self.reads_at_once or "in one turn" in asked.system else paths
        if asked.turn < len(reads):
            return call("read_file", path=reads[asked.turn])
        number = asked.turn - len(reads)
        if asked.last.count("fixed: trials/") > asked.last.count("broken: trials/") and "Rollouts left" in asked.last:
            return call("finish", proposal=self._draft(asked, paths, number - 1))
        may_try = self.tries_drafts and "left for trials: 0" not in asked.text
        return call("try_proposal" if may_try else "finish", proposal=self._draft(asked, paths, number))

    def _draft(self, asked, paths, number):
        draft = f"{optimizer.iteration(asked)}.{number}"
        chance = self._random("proposal", draft)
        mended = {"none", *re.findall(r"mends (\w+)", asked.prompt.partition("## wiki/index.md")[0])}
        failed = [path.removeprefix("traces/") for path in paths if f"{path} FAIL" in asked.prompt]
        causes = [cause for cause in map(self._cause, failed) if cause not in mended]
        effect = chance.choice([f"mends {chance.choice(causes)}" if causes else "idle", "idle", "harms"])
        text = f"{effect} {draft}\n{ADVICE}"
        exists = "### skills/learned/" in asked.prompt
        return optimizer.patch({"op": "append", "content": text}) if exists else optimizer.create(text)

    def _odds(self, task, text):
        harmed = any(self._random(task, harm).random() < HARMED for harm in re.findall(r"harms \S+", text))
        mended = self._cause(task) == "none" or f"mends {self._cause(task)} " in text
        return LIKELY if mended and not harmed else UNLIKELY

    def _cause(self, task):
        return self._random(task).choices(list(CAUSES), list(CAUSES.values()))[0]

    def _random(self, *parts):
        return random.Random(str((self.seed, *parts)))
