"""One pass of the model, over rows that are each at a position of their own."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import DynamicCache

from . import attention
from .pages import Page

LAYERS = {"full_attention", "sliding_attention", "linear_attention", "conv"}


class Network:
    def __init__(self, model: Any) -> None:
        model.set_attn_implementation(attention.NAME)
        self.model = model
        self.root = Page(None, 0, 0)
        """What comes before the first token."""
        probe = self.root.follow(1)
        self.read([probe], [[0]])
        config = model.config.get_text_config()
        if not probe.keys or set(getattr(config, "layer_types", None) or ()) - LAYERS:
            raise SystemExit(f"The embedded engine cannot run a model of the type {config.model_type}. Try vllm:.")
        self.root.states = {name: torch.zeros_like(state) for name, state in probe.states.items()}
        self.token_bytes = sum(part.nbytes for part in (*probe.keys.values(), *probe.values.values()))
        self.state_bytes = sum(state.nbytes for state in probe.states.values())

    @torch.inference_mode()
    def read(self, pages: Sequence[Page], tokens: Sequence[list[int]], last: int = 1) -> torch.Tensor:
        """Add equally many tokens to each page, and score what could come after each of the `last` of them."""
        ids = torch.tensor(tokens, device=self.model.device)
        positions = torch.tensor([range(page.end, page.end + ids.shape[1]) for page in pages], device=ids.device)
        for page, new in zip(pages, tokens, strict=True):
            page.tokens += new
        cache, batch = self._cache(pages), attention.Batch(pages, positions)
        output = self.model(ids, position_ids=positions, cache=cache, use_cache=True, logits_to_keep=last, batch=batch)
        for row, page in enumerate(pages):
            page.states = {name: states[row].clone() for name, states in _states(cache)}
        logits: torch.Tensor = output.logits.float().cpu()
        return logits

    def _cache(self, pages: Sequence[Page]) -> DynamicCache:
        """It holds the recurrent states alone: attention finds its past in the pages."""
        cache = DynamicCache(config=self.model.config)
        for layer, kind, number in pages[0].states:
            states = torch.stack([page.states[layer, kind, number] for page in pages])
            getattr(cache.layers[layer], f"update_{kind}_state")(states, number)
        return cache


def _states(cache: DynamicCache) -> Iterator[tuple[tuple[int, str, int], torch.Tensor]]:
    for layer, held in enumerate(cache.layers):
        for kind in ("conv", "recurrent"):
            for number, states in getattr(held, f"{kind}_states", {}).items():
                if states is not None:
                    yield (layer, kind, number), states
