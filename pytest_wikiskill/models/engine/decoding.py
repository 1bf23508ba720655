"""Continuous batching: rows join and leave between any two passes of the model.

A pass gives every row in it equally many tokens. That needs no padding, so it is right for recurrent layers too.
"""

import math
from collections.abc import Sequence

from .network import Network
from .pages import PAGE_TOKENS, Page, Pages, shared
from .row import Row

FEW = 4
"""A row with more unread tokens than this gets a second pass in each step."""
LONG_REPLY = 128
"""Tokens after which a row gives way to newer ones, when the cache cannot hold them all."""
GUESSED = 7
"""Tokens guessed at once. A small pass mostly waits for memory, so they add little to its time."""
MOST_GUESSING_ROWS = 4


class Decoder:
    def __init__(self, network: Network, cache_bytes: float) -> None:
        self.network, self.cache_bytes = network, cache_bytes
        # A CPU gains nothing from larger passes, and other rows wait while one runs.
        self.pass_tokens = 128 if network.model.device.type == "cpu" else 1024
        self.pages = Pages()
        self.last: dict[Row, Page] = {}
        """The page that each running row has reached."""

    def step(self, rows: Sequence[Row]) -> None:
        """Move on every row that the cache has room for. `rows` are the unfinished ones, oldest first."""
        self._admit(sorted(rows, key=lambda row: len(row.written) > LONG_REPLY))
        self._pass(list(self.last))
        self._pass([row for row in self.last if len(self._unread(row)) > FEW and not row.finish])

    def _admit(self, rows: list[Row]) -> None:
        """The first row always runs. One that loses its place later reads again what the cache has dropped."""
        before, self.last = self.last, {}
        used: set[Page] = set()
        free = self.cache_bytes
        for row in rows:
            page = self.pages.furthest(before.get(row, self.network.root), row.tokens[:-1])
            needed = sum(map(self._bytes, set(page.path) - used)) + self._growth(row, page)
            if needed > free and self.last:
                break
            self.last[row], free = page, free - needed
            used.update(page.path)
        for row, page in before.items():
            if row not in self.last:
                self.pages.keep(page)
        for page in reversed([page for page in self.pages.kept if page not in used]):
            free -= self._bytes(page)
            if free < 0:
                del self.pages.kept[page]

    def _pass(self, rows: list[Row]) -> None:
        for row in rows:
            self.last[row] = self.pages.furthest(self.last[row], row.tokens[:-1])
        for row in rows:
            if not self.last[row].room:
                self._begin_page(row)
        ready = [row for row in rows if self.last[row].room]
        ready.sort(key=lambda row: [id(page) for page in self.last[row].path])
        if guesses := self._guesses(ready):
            self._read_guesses(ready, guesses)
        elif ready:
            self._read(ready)

    def _begin_page(self, row: Row) -> None:
        """Give the row a page to fill, unless another row is filling one that it can use."""
        page = self.last[row]
        forks = {
            other: shared(row.tokens[page.end : -1], other.tokens[page.end :]) for other in self._rivals(row, page)
        }
        if not any(self.last[other].room and fork >= self.last[other].size for other, fork in forks.items()):
            self.last[row] = self.pages.begin(page, row.tokens[page.end : -1], forks.values())

    def _read(self, rows: list[Row]) -> None:
        pages, unread = [self.last[row] for row in rows], [self._unread(row) for row in rows]
        count = min(self.pass_tokens // len(rows) or 1, *map(len, unread), *(page.room for page in pages))
        logits = self.network.read(pages, [tokens[:count] for tokens in unread])
        for row, page, scores in zip(rows, pages, logits, strict=True):
            row.read += len(row.prompt[page.end - count : page.end])
            if not page.room:
                self.pages.keep(page)
            if not self._unread(row):
                row.choose(scores[-1])

    def _guesses(self, rows: list[Row]) -> list[list[int]]:
        """Prompt lookup decoding: each row's unread token, and a guess at the next. Empty unless all are copying."""
        if len(rows) > MOST_GUESSING_ROWS or self.network.state_bytes:
            return []
        if any(len(self._unread(row)) > 1 or self.last[row].room <= GUESSED + 1 for row in rows):
            return []
        guesses = [self._unread(row) + row.guess(GUESSED) for row in rows]
        return guesses if all(len(guess) > 1 for guess in guesses) else []

    def _read_guesses(self, rows: list[Row], guesses: list[list[int]]) -> None:
        """Choose tokens as usual while they match the guess, and drop the rest of it from the cache."""
        pages = [self.last[row] for row in rows]
        logits = self.network.read(pages, guesses, last=GUESSED + 1)
        for row, page, guess, scores in zip(rows, pages, guesses, logits, strict=True):
            start = page.end - len(guess)
            while not row.finish and (chosen := row.tokens[start:]) == guess[: len(chosen)]:
                row.choose(scores[len(chosen) - 1])
            page.cut(shared(row.tokens[page.start : -1], page.tokens))

    def _unread(self, row: Row) -> list[int]:
        return row.tokens[self.last[row].end :]

    def _rivals(self, row: Row, page: Page) -> list[Row]:
        """The other rows that go on from this page, and have not yet filled the next."""
        return [
            other
            for other, last in self.last.items()
            if other is not row and (last.parent if last.room else last) is page
        ]

    def _bytes(self, page: Page) -> int:
        return len(page.tokens) * self.network.token_bytes + self.network.state_bytes

    def _growth(self, row: Row, page: Page) -> int:
        """The bytes that the row will add, which leaves out what its rivals will read for it."""
        start = max([page.end, *(shared(row.tokens, other.tokens) for other in self._rivals(row, page))])
        tokens = len(row.tokens) - start
        pages = math.ceil(max(tokens - page.room, 0) / PAGE_TOKENS)
        return tokens * self.network.token_bytes + pages * self.network.state_bytes
