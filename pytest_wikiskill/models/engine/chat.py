"""From a chat request to tokens and a grammar, and from the tokens written back to a message."""

import json
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import llguidance.hf
import torch
from llguidance import LLMatcher, LLTokenizer
from transformers import TopKLogitsWarper, TopPLogitsWarper
from transformers.cli.serving.utils import get_response_template

from ..completions import arguments_of, call_schema, with_calls, written_calls
from ..messages import Json, assistant, content_of, system, user
from .row import Row

# With exactly one way to space JSON, a reply cannot run on in whitespace.
JSON_STYLE: Any = {
    "item_separator": ", ",
    "key_separator": ": ",
    "whitespace_flexible": False,
    "coerce_one_of": True,
    "lenient": True,
}
TOOLS = """\
You can call these tools:
{tools}
To call one, reply with only {{"name": "the tool", "arguments": {{...}}}}. You then get its result."""


class Chat:
    def __init__(self, model: Any, tokenizer: Any, context: int) -> None:
        if not tokenizer.chat_template:
            raise SystemExit("This model has no chat template. Choose an instruction-tuned one.")
        self.tokenizer, self.context = tokenizer, context
        self.vocabulary = model.config.get_text_config().vocab_size
        config = model.generation_config
        ends = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
        self.ends = [end for end in dict.fromkeys([tokenizer.eos_token_id, *ends]) if end is not None]
        temperature = (config.temperature or 1.0) if config.do_sample else 0.0
        self.sampling = {"temperature": temperature, "top_p": config.top_p, "top_k": config.top_k}
        self.markup = get_response_template(tokenizer, model.config.get_text_config()) or get_response_template(
            tokenizer, model.config
        )
        probe = {"type": "function", "function": {"name": "probe_tool", "description": "", "parameters": {}}}
        self.native_tools = bool(self.markup) and "probe_tool" in self._render([user("Hi")], [probe], {})

    def row(self, body: Json) -> Row:
        """Raises ValueError if the request cannot be served."""
        text = self._render(*self._conversation(body), body.get("chat_template_kwargs", {}))
        prompt = self.tokenizer.encode(text, add_special_tokens=False)
        if (room := self.context - len(prompt)) < 1:
            raise ValueError(f"the prompt's {len(prompt)} tokens exceed the context window of {self.context}")
        sampling = {key: body.get(key, default) for key, default in self.sampling.items()}
        seed = torch.Generator().manual_seed(body["seed"]) if "seed" in body else None
        sample = partial(_sample, **sampling, penalty=float(body.get("presence_penalty", 0)), seed=seed)
        row = Row(prompt, min(body.get("max_tokens") or room, room), sample, self.ends, self._grammar(body))
        if text.rstrip().endswith("<think>"):
            row.thinking_until = self.tokenizer.convert_tokens_to_ids("</think>")
        return row

    def message(self, body: Json, row: Row) -> Json:
        parts = {"content": self.tokenizer.decode(row.written, skip_special_tokens=True)}
        if self.markup:
            with suppress(ValueError):  # a malformed call stays text
                parts = self.tokenizer.parse_response(
                    row.written, self.markup, prefix=row.prompt, tools=body.get("tools")
                )
        message = assistant(parts.get("content") or "")
        if thought := parts.get("reasoning_content") or parts.get("thinking"):
            message["reasoning_content"] = thought
        calls = [call["function"] for call in parts.get("tool_calls", [])]
        tools = [tool["function"] for tool in body.get("tools", [])]
        if not calls and (calls := written_calls(message["content"], tools)):
            message["content"] = ""
        return with_calls(message, calls, len(body["messages"]))

    def _conversation(self, body: Json) -> tuple[list[Json], list[Json] | None]:
        messages, tools = body["messages"], body.get("tools")
        if self.native_tools:
            return [_native(message) for message in messages], tools
        messages = [_plain(message) for message in messages]
        if tools:
            listing = TOOLS.format(tools="\n".join(json.dumps(tool["function"]) for tool in tools))
            opening = [messages.pop(0)["content"]] if messages[0]["role"] == "system" else []
            messages.insert(0, system("\n\n".join([*opening, listing])))
        return messages, None

    def _render(self, messages: list[Json], tools: list[Json] | None, switches: Json) -> str:
        switches = {"enable_thinking": False} | switches
        text: str = self.tokenizer.apply_chat_template(
            messages, tools=tools, tokenize=False, add_generation_prompt=True, **switches
        )
        return text

    def _grammar(self, body: Json) -> LLMatcher | None:
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        if body.get("tool_choice") == "required":
            schema = call_schema([tool["function"] for tool in body["tools"]])
        if not schema:
            return None
        grammar = LLMatcher.grammar_from_json_schema(schema, overrides=JSON_STYLE)
        matcher = LLMatcher(self._grammar_tokens, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(f"cannot enforce this schema: {matcher.get_error()}")
        return matcher

    @cached_property
    def _grammar_tokens(self) -> LLTokenizer:
        return llguidance.hf.from_tokenizer(self.tokenizer, max(self.vocabulary, len(self.tokenizer)), self.ends)


def _native(message: Json) -> Json:
    calls = [
        call | {"function": call["function"] | {"arguments": arguments_of(call)}}
        for call in message.get("tool_calls") or []
    ]
    return message | {"content": content_of(message)} | ({"tool_calls": calls} if calls else {})


def _plain(message: Json) -> Json:
    """For a template that knows nothing of tools."""
    if message["role"] == "tool":
        return user(f"Tool result:\n{content_of(message)}")
    calls = [
        json.dumps({"name": call["function"]["name"], "arguments": arguments_of(call)}, ensure_ascii=False)
        for call in message.get("tool_calls") or []
    ]
    return {"role": message["role"], "content": "\n".join(filter(None, [content_of(message), *calls]))}


def _sample(
    logits: torch.Tensor,
    written: list[int],
    temperature: float,
    top_p: float | None,
    top_k: int | None,
    penalty: float,
    seed: torch.Generator | None,
) -> int:
    if penalty:
        logits = logits.clone()  # what the model made in inference mode cannot be changed
        logits[list(set(written))] -= penalty
    if not temperature:
        return int(logits.argmax())
    scores: Any = logits[None] / temperature
    if top_k and top_k > 0:
        scores = TopKLogitsWarper(top_k)(scores, scores)
    if top_p and top_p < 1:
        scores = TopPLogitsWarper(top_p)(scores, scores)
    return int(torch.multinomial(scores.softmax(-1), 1, generator=seed))
