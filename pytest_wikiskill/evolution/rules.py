"""Every way in which `wikiskill_protocol=paper` changes an evolution. These are the rows in docs/paper.md."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Rules:
    reuse_rollouts: bool
    """Training rollouts are reused while the skills stand, instead of being drawn again in each iteration."""
    training_breaks_ties: bool
    """Once validation is perfect, the training split judges candidates, instead of the run stopping."""
    look_ahead: bool
    """Work that is certain to be needed starts early, instead of one phase following another."""
    unseen_traces_first: bool
    """The maintainer runs only if there are traces that it has not seen, and gets those first, not a random sample."""
    wiki_upkeep: bool
    """Old pattern pages are merged and archived, instead of all staying active."""
    batched_reads: bool
    """The proposer is asked to read its files in one turn."""
    train_as_needed: bool
    """Training stops once the method has enough traces, instead of running the whole batch."""
    trials: bool
    """The proposer can try drafts and search traces, and its proposal is screened before it is validated."""
    whole_skill: bool
    """The proposer can edit scripts and references, instead of only a SKILL.md with three set sections."""
    brief_history: bool
    """Prompts show each earlier proposal once, instead of its diff and its full text."""
    shorter_tie_wins: bool
    """The proposer is told what a rollout costs, and a tie is accepted if it is clearly shorter."""
    end_lost_validation: bool
    """A validation ends once the candidate can no longer win, instead of running every task."""
    stop_when_idle: bool
    """A run ends once several iterations in a row had nothing accepted."""
    brief_mode: bool
    """An optimizer that cannot follow the prompts is replaced by a search for worked examples."""
    exact_top_tier: bool
    """Reports find the top tier with the sign-flip test, instead of the bootstrap."""


RULES = {
    "default": Rules(**{rule.name: True for rule in fields(Rules)}),
    "paper": Rules(**{rule.name: False for rule in fields(Rules)}),
}
