"""The model that edits skills, with prompts that fit its window and bounded repair of its mistakes."""

from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from string import Template
from typing import Any, TypeVar

from ..agent.model import ContextFull, Model
from ..agent.toolbox import json_schema
from ..errors import BadInput, Unscorable
from ..models.messages import Json, Reply, Request, assistant, system, user
from ..models.schemas import bounded
from ..text import clip, line

T = TypeVar("T")
R = TypeVar("R")
REPAIRS = 3
CUT_OFF = "the reply was cut off; write less"
CHARS_PER_TOKEN, MOST_ROOM, LEAST_ROOM = 3, 200_000, 1_500


class Invalid(Exception):
    """The optimizer did not produce anything usable, even after repairs."""


class Refused(Exception):
    """The optimizer's provider turned a request down, as a content filter does."""

    def __init__(self, request: Request, cause: str) -> None:
        super().__init__(cause)
        self.request = request


class Mistakes:
    """The replies of one conversation that could not be used."""

    def __init__(self) -> None:
        self._made: list[tuple[str, str]] = []
        self.last = ""

    def add(self, reply: Reply, problem: str) -> None:
        self.last = CUT_OFF if reply.stop == "tokens" else problem
        said = "" if reply.stop == "tokens" else reply.text + str([call["function"] for call in reply.tool_calls])
        self._made.append((said, self.last))

    @property
    def hopeless(self) -> bool:
        """The repairs are used up, or one brought the same reply again, or a second reply was cut off."""
        return len(self._made) > REPAIRS or len(set(self._made)) < len(self._made)


class Optimizer:
    """One step's use of the model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.unusable = ""
        """What was wrong, if a reply could not be used even after repairs."""
        self.out_of_order = ""
        """The last reply, as long as none has had the form that was asked for."""
        self.needed_repair = False
        """Whether `ask` has had to send a reply back."""
        self._has_answered = False
        self.room = min(MOST_ROOM, (model.info.context - model.info.max_tokens) * CHARS_PER_TOKEN)
        """Characters that a whole prompt may have."""

    async def chat(
        self, compose: Callable[[int], list[Json]], has_form: Callable[[Reply], bool] = bool, **request: Any
    ) -> Reply:
        """`compose(room)` builds the messages. Characters only estimate tokens, so an overflow shrinks the room."""
        room = self.room
        while room >= LEAST_ROOM:
            try:
                return await self._reply(Request(compose(room), **request), has_form)
            except ContextFull:
                room = room * 3 // 5
        raise BadInput(f"the context of {self.model.name} is too small for an optimizer: it needs 8,000 tokens")

    async def send(self, request: Request, redo: bool = False) -> Reply:
        try:
            reply = await self.model.send(request, redo)
        except Unscorable as error:
            raise Refused(request, str(error)) from None
        if reply.stop == "refused":
            raise Refused(request, f"{self.model.name} refuses the request")
        return reply

    async def _reply(self, request: Request, has_form: Callable[[Reply], bool]) -> Reply:
        reply = await self.send(request)
        if reply.replayed and reply.stop == "done" and not (self._has_answered or has_form(reply)):
            reply = await self.send(request, redo=True)  # the record may hold a notice, such as "please sign in"
        self._has_answered = self._has_answered or has_form(reply)
        shown = "it was cut off" if reply.stop == "tokens" else repr(line(reply.text, 200))
        self.out_of_order = "" if self._has_answered else shown
        return reply

    async def ask(self, instructions: str, material: Callable[[int], str], shape: type[T], use: Callable[[T], R]) -> R:
        """`use(reply)`, for a JSON reply of this shape. A ValueError from `use` goes back for repair."""
        mistake: tuple[str, str] | None = None

        def compose(room: int) -> list[Json]:
            repair = [assistant(clip(mistake[0], room // 5) or "(nothing)"), user(mistake[1])] if mistake else []
            room -= len(instructions) + sum(len(message["content"]) for message in repair)
            return [system(instructions), user(material(max(room, 0))), *repair]

        mistakes = Mistakes()
        while not mistakes.hopeless:
            reply = await self.chat(compose, partial(_fits, shape), schema=bounded(json_schema(shape)))
            try:
                return use(reply.parse(shape))
            except ValueError as error:
                mistakes.add(reply, str(error))
                if mistake and reply.stop == "tokens":  # another repair would be slow, and end the same way
                    break
                self.needed_repair = True
                mistake = reply.text, f"Nothing was applied: {mistakes.last}. Send the whole JSON object again."
        self.unusable = mistakes.last
        raise Invalid(mistakes.last)


def _fits(shape: type[Any], reply: Reply) -> bool:
    try:
        reply.parse(shape)
    except ValueError:
        return False
    return True


@cache
def prompt(name: str, **values: str) -> str:
    """A file from `prompts/`, with its `$placeholders` filled."""
    text = files(__package__).joinpath("prompts", f"{name}.md").read_text(encoding="utf-8")
    return Template(text).substitute(values).strip()
