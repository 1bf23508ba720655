"""JSON schemas in the form that every provider accepts."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from .messages import Json, Request

TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
NAMED = ("properties", "$defs")
BOUNDS = {"string": {"maxLength": 40_000}, "array": {"maxItems": 100}}


def with_explicit_schemas(request: Request) -> Request:
    """This is done as the request is sent, so it does not change the request's key in the record."""
    tools = [tool | {"parameters": explicit(tool.get("parameters", {}))} for tool in request.tools]
    return replace(request, tools=tools, schema=explicit(request.schema))


def explicit(schema: Any) -> Any:
    """Gemini needs the type of each enum. It and OpenAI need a schema for the items of each array."""
    return _throughout(schema, _explicit)


def bounded(schema: Json) -> Any:
    """With a limit on each list and string that has none, so that a model which follows it cannot run on for ever."""
    return _throughout(schema, lambda part: BOUNDS.get(str(part.get("type")), {}) | part)


def _throughout(schema: Any, change: Callable[[Json], Json]) -> Any:
    """A copy with `change` applied to the schema and to each one within it."""
    if isinstance(schema, list):
        return [_throughout(one, change) for one in schema]
    if not isinstance(schema, dict):
        return schema
    schema = schema | {key: _throughout(schema[key], change) for key in NESTED if key in schema}
    for key in schema.keys() & NAMED:
        schema[key] = {name: _throughout(one, change) for name, one in schema[key].items()}
    return change(schema)


def _explicit(schema: Json) -> Json:
    if schema.get("type") == "array" and not schema.get("items"):
        schema["items"] = {"anyOf": schema["prefixItems"]} if schema.get("prefixItems") else {}
    if "enum" in schema and "type" not in schema:
        return _typed(schema)
    return schema


def _typed(schema: Json) -> Json:
    by_type: dict[str, list[Any]] = {}
    for value in schema["enum"]:
        if type(value) not in TYPES:
            return schema
        by_type.setdefault(TYPES[type(value)], []).append(value)
    choices = [{"type": name, "enum": values} for name, values in by_type.items()]
    rest = {key: value for key, value in schema.items() if key != "enum"}
    return rest | (choices[0] if len(choices) == 1 else {"anyOf": choices})
