"""What an evolution costs before its final test, beside Algorithm 1 run literally. See learner.py for the models.

    python perf/loop.py [FIRST_SEED LAST_SEED]

The loop's constants were chosen on seeds 100 to 119.
"""

import statistics
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

sys.path.append(str(Path(__file__).resolve().parent.parent))
from learner import Learner

from pytest_wikiskill.evolution.rules import RULES
from tests.support.server import Server
from tests.support.simulation import Agent, simulate, suite_of

# The paper's five benchmarks: training tasks, validation tasks, and model calls per rollout.
SHAPES = [(35, 18, 1), (16, 10, 4), (80, 40, 5), (50, 24, 4), (39, 18, 8)]
SAVINGS = ["trials", "train_as_needed", "end_lost_validation", "stop_when_idle"]


def measure(label, server, seeds, protocol="default", **habits):
    tokens, gains = Counter(), []
    for seed, (train, val, turns) in product(seeds, SHAPES):
        learner = Learner((seed, train), turns, **habits)
        server.script = learner.optimize
        server.asked.clear()
        with tempfile.TemporaryDirectory() as folder:
            suite, agent = suite_of(train, val, test=1), Agent(learner.rollout)
            [run] = simulate(Path(folder), server.url, suite, agent, protocol=protocol).runs
        gains.append(100 * (learner.true_score(run.skills) - learner.true_score(run.start)))
        tokens += learner.tokens
    del tokens["test"]
    gain = f"{statistics.mean(gains):.1f} ± {statistics.stdev(gains) / len(gains) ** 0.5:.1f} points"
    parts = ", ".join(f"{name} {tokens[name] / len(seeds) / 1e6:.2f}" for name in ("train", "val", "optimizer"))
    print(f"{label}: {gain}, {tokens.total() / len(seeds) / 1e6:.2f} million tokens a seed ({parts})", flush=True)


def main(first=1, last=5):
    seeds = range(int(first), int(last) + 1)
    with Server() as server:
        measure("Algorithm 1", server, seeds, "paper")
        measure("Default", server, seeds)
        measure("Algorithm 1, reading files in one turn", server, seeds, "paper", reads_at_once=True)
        measure("Default, with a proposer that tries each draft first", server, seeds, tries_drafts=True)
        for rule in SAVINGS:
            with patch.dict(RULES, default=replace(RULES["default"], **{rule: False})):
                measure(f"Default without {rule}", server, seeds)


if __name__ == "__main__":
    main(*sys.argv[1:])
