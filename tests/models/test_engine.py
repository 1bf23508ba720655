"""The embedded engine's decoding, in process, on tiny random models."""

import random
from functools import partial

import pytest

from ..support import needs

pytestmark = pytest.mark.slow

SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
SIZES |= {"head_dim": 16, "num_hidden_layers": 4, "initializer_range": 0.3}
LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2}
LINEAR |= {"linear_num_value_heads": 4}
SLIDING = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"] * 2}
ARCHITECTURES = {
    "llama": {},
    "qwen3_5_text": LINEAR,
    "gemma2": SLIDING | {"attn_logit_softcapping": 1.0},
    "gemma4_text": SLIDING | {"num_kv_shared_layers": 2, "vocab_size_per_layer_input": 200, "global_head_dim": 16},
    "gpt_oss": SLIDING | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
}
PREFIX = [n % 190 + 10 for n in range(300)]


@pytest.fixture(scope="module", autouse=True)
def _engine():
    needs.module("llguidance")
    import torch

    torch.set_num_threads(1)  # threads that spin make tiny models very slow beside other workers


def random_model(kind="llama"):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=200, **SIZES, **ARCHITECTURES.get(kind, {}))
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()


def decoder_for(model, cache_tokens=100_000):
    from pytest_wikiskill.models.engine.decoding import Decoder
    from pytest_wikiskill.models.engine.network import Network

    network = Network(model)
    return Decoder(network, cache_tokens * network.token_bytes)


def row(prompt, max_tokens=6, sample=lambda logits, _: int(logits.argmax())):
    from pytest_wikiskill.models.engine.row import Row

    return Row(prompt, max_tokens, sample, [])


def endless(prompt):
    chance = random.Random(0)
    return row(prompt, 10_000, lambda *_: chance.randrange(200))


def steps(decoder, rows):
    """Yields after each step. `rows` may grow meanwhile."""
    while unfinished := [one for one in rows if not one.finish]:
        decoder.step(unfinished)
        yield


def held(decoder):
    """Tokens in the cache, counted from its tensors."""
    pages = {page for last in [*decoder.last.values(), *decoder.pages.kept] for page in last.path}
    return sum(page.keys[0].shape[1] for page in pages)


@pytest.mark.parametrize("cache_tokens", [100_000, 340])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_batches_late_arrivals_and_a_full_cache_change_no_token(kind, cache_tokens):
    import torch

    model = random_model(kind)
    first = [PREFIX + [7] * n for n in (1, 1, 4, 9, 45)]
    later = [[*PREFIX, 7, 7, 8], [*PREFIX[:20], 5], [3, 4], [5], [*PREFIX[:20], 6]]

    @torch.inference_mode()
    def alone(tokens):
        for _ in range(6):
            tokens = [*tokens, int(model(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax())]
        return tokens

    expected = [alone(prompt) for prompt in first + later]
    rows = [row(prompt) for prompt in first]
    for _ in steps(decoder_for(model, cache_tokens), rows):
        if later:
            rows.append(row(later.pop(0)))
    assert [one.tokens for one in rows] == expected


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_copied_passage_takes_fewer_passes_and_gets_the_same_scores(kind):
    import torch

    model, seen = random_model(kind), []
    reply = [*PREFIX[20:60], 3, *PREFIX[100:140], 4, 5]
    with torch.inference_mode():
        expected = model(torch.tensor([PREFIX + reply]), use_cache=False).logits[0, len(PREFIX) - 1 : -1]

    def copy(logits, written):
        seen.append(logits)
        return reply[len(written)]

    decoder = decoder_for(model)
    passes = len(list(steps(decoder, [row(PREFIX, len(reply), copy)])))
    assert torch.allclose(torch.stack(seen), expected, atol=1e-2)
    assert passes < len(reply) / 2 or decoder.network.state_bytes


@pytest.mark.parametrize("temperature", [0, 0.7])
def test_a_presence_penalty_keeps_tokens_from_coming_again(temperature):
    from pytest_wikiskill.models.engine.chat import _sample

    options = {"temperature": temperature, "top_p": 0.8, "top_k": 20, "penalty": 1e4, "seed": None}
    writing = row(PREFIX, 60, partial(_sample, **options))
    list(steps(decoder_for(random_model("qwen3_5_text")), [writing]))
    assert len(set(writing.written)) == 60


def test_an_architecture_that_pages_cannot_hold_is_refused():
    with pytest.raises(SystemExit, match="cannot run a model of the type bloom"):
        decoder_for(random_model("bloom"))


def test_a_shared_prefix_is_read_once_and_held_once():
    decoder, rows = decoder_for(random_model()), [row([*PREFIX, n, n]) for n in range(20)]
    assert max(held(decoder) for _ in steps(decoder, rows)) <= len(PREFIX) + 20 * 8
    assert sum(one.read for one in rows) == len(PREFIX) + 20 * 2


def test_the_next_turn_reads_only_what_is_new():
    decoder, first = decoder_for(random_model()), row(PREFIX)
    list(steps(decoder, [first]))
    second = row([*first.tokens, 1, 2, 3])
    list(steps(decoder, [second]))
    assert second.read == 4


def test_the_cache_keeps_to_its_size():
    decoder, rows = decoder_for(random_model(), 700), [row([n, *PREFIX]) for n in range(8)]
    assert 600 < max(held(decoder) for _ in steps(decoder, rows)) <= 700


@pytest.mark.parametrize("cache_tokens", [100_000, 320])
def test_a_new_request_does_not_wait_for_a_long_reply(cache_tokens):
    decoder, long = decoder_for(random_model(), cache_tokens), endless([1, 2, 3])
    while len(long.written) < 150:
        decoder.step([long])
    new = row(PREFIX)
    for _ in range(12):
        decoder.step([one for one in (long, new) if not one.finish])
    assert (new.finish, long.finish) == ("length", "")
    assert len(long.written) > 150


@pytest.mark.parametrize(("period", "length"), [(1, 256), (7, 256), (100, 400)])
def test_a_reply_that_only_repeats_itself_ends_as_out_of_tokens(period, length):
    looping = row([1], 10_000, lambda _, written: len(written) % period)
    while not looping.finish:
        looping.choose(None)
    assert (looping.finish, len(looping.written)) == ("length", length)


def test_a_table_whose_lines_differ_is_no_loop():
    table = [token for line in range(100) for token in (line, 101, 102, 103, 104, 105)]
    writing = row([1], 10_000, lambda _, written: table[len(written)])
    for _ in table:
        writing.choose(None)
    assert not writing.finish
