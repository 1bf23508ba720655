"""What goes to a model and what comes back. Messages have the shape of OpenAI's Chat Completions."""

import re
from typing import Any, Literal, TypeVar

from msgspec import Struct, field, json
from msgspec.structs import astuple, replace

T = TypeVar("T")
Json = dict[str, Any]
Stop = Literal["done", "turns", "tokens", "context", "refused"]


class Usage(Struct, frozen=True, omit_defaults=True):
    requests: int = 0
    replayed: int = 0
    input_tokens: int = 0
    """All of the input, cached or not."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None
    """Dollars, or None when no price is known."""
    cache_write_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def with_cost(self, cost: float | None) -> "Usage":
        return replace(self, cost=cost)

    def times(self, count: int) -> "Usage":
        return Usage(*(None if value is None else value * count for value in astuple(self)))  # type: ignore[arg-type]

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.requests + other.requests,
            self.replayed + other.replayed,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            other.cost if self.cost is None else self.cost + (other.cost or 0),
            self.cache_write_tokens + other.cache_write_tokens,
        )


class ProgramInput(Struct, frozen=True, omit_defaults=True):
    """What an agent program finds in its folder. Files are keyed by relative path."""

    files: dict[str, bytes]
    skills: dict[str, bytes]
    max_turns: int
    tools: tuple[str, ...] = ()
    """The task's built-in tools, by our names. The program is allowed to do the same things."""


class ProgramOutput(Struct, frozen=True):
    """What an agent program did before its last message."""

    trace: list[Json] = []
    skills_used: list[str] = []
    changes: dict[str, bytes | None] = {}
    """The files that it wrote, and None for each that it removed."""
    answers_read: str = ""
    """A path with answers that its trace names, where no sandbox hid them."""
    lacked_commands: bool = False
    """The task's tools include a shell, which it was not given for want of a sandbox."""


class Request(Struct, frozen=True, omit_defaults=True):
    messages: list[Json]
    tools: list[Json] = []
    """Each has `name`, `description` and `parameters` (a JSON schema)."""
    must_call: bool = False
    """The reply must call one of the tools."""
    schema: Json | None = None
    """The reply's text must be JSON that fits this schema."""
    max_tokens: int | None = None
    options: Json = {}
    """Sampling settings and other fields for the request's body."""
    program_input: ProgramInput | None = field(default=None, name="desk")  # its name in the record
    """Asks an agent program for a whole rollout."""


class Reply(Struct, frozen=True, omit_defaults=True):
    message: Json
    """As received, so that signatures and reasoning can go back unchanged."""
    stop: Stop = "done"
    usage: Usage = Usage()
    model: str = ""
    """The model that the server says answered."""
    program_output: ProgramOutput | None = field(default=None, name="work")  # its name in the record
    replayed: bool = False
    """It came from the record."""

    @property
    def text(self) -> str:
        return text_of(self.message)

    @property
    def tool_calls(self) -> list[Json]:
        return self.message.get("tool_calls") or []

    def parse(self, shape: type[T]) -> T:
        """The JSON object in the text, even inside a code fence. Raises ValueError if it does not fit."""
        if "{" not in (text := self.text):
            raise ValueError("the reply holds no JSON object")
        return json.decode(text[text.find("{") : text.rfind("}") + 1], type=shape)


def content_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)


def text_of(message: Json) -> str:
    """What the model said, without the thinking that some servers leave in the content."""
    text = content_of(message).rpartition("</think>")[2]
    return re.sub(r"\A\s*<think>.*", "", text, flags=re.DOTALL).strip()


def system(text: str) -> Json:
    return {"role": "system", "content": text}


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def assistant(text: str) -> Json:
    return {"role": "assistant", "content": text}
