"""The cache: a tree of pages, so that requests which begin alike hold their beginning once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os.path import commonprefix

import torch

PAGE_TOKENS = 256
LEAST_SHARED = 8
"""Fewer tokens than this are not worth a page of their own."""


@dataclass(eq=False)
class Page:
    """What the model made of a run of tokens. One request fills it; once full it never changes, and any may use it."""

    parent: "Page | None"
    start: int
    size: int
    tokens: list[int] = field(default_factory=list)
    keys: dict[int, torch.Tensor] = field(default_factory=dict)
    """By layer, with the shape (heads, tokens, width). So are `values`."""
    values: dict[int, torch.Tensor] = field(default_factory=dict)
    states: dict[tuple[int, str, int], torch.Tensor] = field(default_factory=dict)
    """The recurrent layers' states after the last token, by layer, kind and number."""

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)

    @property
    def room(self) -> int:
        return self.size - len(self.tokens)

    @property
    def path(self) -> list["Page"]:
        """The pages from the first token to this one."""
        pages = [self]
        while pages[-1].parent:
            pages.append(pages[-1].parent)
        return pages[-2::-1]

    def follow(self, size: int) -> "Page":
        return Page(self, self.end, size, states=self.states)

    def append(self, layer: int, keys: torch.Tensor, values: torch.Tensor) -> None:
        for held, new in ((self.keys, keys), (self.values, values)):
            held[layer] = torch.cat([held[layer], new] if layer in held else [new], dim=1)

    def cut(self, length: int) -> None:
        """Take back all but the first tokens. Recurrent states cannot be taken back."""
        del self.tokens[length:]
        for held in (self.keys, self.values):
            held.update({layer: tensor[:, :length] for layer, tensor in held.items()})


class Pages:
    """The pages that can be reused, least recently used first. A page always comes before its parent."""

    def __init__(self) -> None:
        self.kept: dict[Page, None] = {}

    def keep(self, page: Page) -> None:
        page.size = len(page.tokens)
        for used in reversed(page.path):
            self.kept.pop(used, None)
            self.kept[used] = None

    def furthest(self, page: Page, tokens: list[int]) -> Page:
        """The last of the kept pages that go on from `page` and hold only a beginning of `tokens`."""
        if page.room:
            return page
        matching = [child for child in self._children(page) if child.tokens == tokens[child.start : child.end]]
        ends = [self.furthest(child, tokens) for child in matching]
        return max(ends, key=lambda found: found.end, default=page)

    def begin(self, page: Page, unread: list[int], forks: Iterable[int]) -> Page:
        """A page to follow `page`. It ends at the first of the `forks`, or where `unread` parts from a kept page."""
        forks = [*forks, *(shared(unread, child.tokens) for child in self._children(page))]
        return page.follow(min([PAGE_TOKENS, *(fork for fork in forks if fork >= LEAST_SHARED)]))

    def _children(self, page: Page) -> list[Page]:
        return [child for child in self.kept if child.parent is page]


def shared(*runs: list[int]) -> int:
    return len(commonprefix(runs))  # noqa: RUF071 (these are not paths)
