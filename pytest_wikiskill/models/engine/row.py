"""One request, as tokens: its prompt, and its reply so far."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from llguidance import LLMatcher

LOOP_TOKENS, LOOP_REPEATS = 256, 4
"""A reply is looping when it ends with at least this many tokens, which are one passage at least this many times."""
COPIED = 6
"""A reply is taken to be copying when this many of its last tokens have occurred before."""


@dataclass(eq=False)
class Row:
    prompt: list[int]
    max_tokens: int
    sample: Callable[[torch.Tensor, list[int]], int]
    ends: list[int]
    grammar: LLMatcher | None = None
    thinking_until: int | None = None
    """The grammar applies after this token."""
    written: list[int] = field(default_factory=list)
    finish: str = ""
    read: int = 0
    """Tokens of the prompt that were read for this row, and not found in the cache."""

    @property
    def reused(self) -> int:
        return max(len(self.prompt) - self.read, 0)

    @property
    def tokens(self) -> list[int]:
        return self.prompt + self.written

    def guess(self, count: int) -> list[int]:
        """If the reply is copying a passage, that passage's next tokens."""
        if len(self.written) < COPIED:
            return []
        text = "".join(map(chr, self.tokens))  # for the speed of a search in a string
        found = text.rfind(text[-COPIED:], 0, -count)  # a whole guess must follow the match
        return self.tokens[found + COPIED :][:count] if found >= 0 else []

    def choose(self, logits: torch.Tensor) -> None:
        grammar = self.grammar if self.thinking_until is None else None
        if grammar:
            allowed = torch.frombuffer(bytearray(grammar.compute_logit_bias()), dtype=torch.uint8)
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        token = self.sample(logits, self.written)
        self.written.append(token)
        if grammar:
            grammar.consume_token(token)
        if token == self.thinking_until:
            self.thinking_until = None
        if token in self.ends:
            self.finish = "stop"
        else:
            self.skip_ahead()

    def skip_ahead(self) -> None:
        """Write whatever the grammar leaves no choice about."""
        if self.grammar and self.thinking_until is None:
            forced = self.grammar.compute_ff_tokens()[: self.max_tokens - len(self.written)]
            self.grammar.consume_tokens(forced)
            self.written += forced
            if self.grammar.is_stopped():
                self.finish = "error" if self.grammar.is_error() else "stop"
        if not self.finish and (len(self.written) >= self.max_tokens or is_looping(self.written)):
            self.finish = "length"


def is_looping(tokens: list[int]) -> bool:
    if len(tokens) < LOOP_TOKENS:
        return False
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        if tokens[-1 - period] == tokens[-1]:
            tail = tokens[-max(LOOP_TOKENS, period * LOOP_REPEATS) :]
            if tail[period:] == tail[:-period]:
                return True
    return False
