"""Chat Completions requests in the form that the most servers accept."""

import json
from collections.abc import Sequence
from typing import Any

from citehop.llm.exchange import Json

_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems")
_LARGEST_BOUND = 100
_ONE_SCHEMA = ("items", "additionalProperties", "not")
_LISTED_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED_SCHEMAS = ("properties", "$defs", "definitions")
_NOT_BLANK = (r"\S", r"\w")


def portable(schema: Any) -> Any:
    """llama.cpp's grammars fail on patterns and large bounds, and Gemini takes only enums of typed strings.

    What is left out is still checked by the harness.
    """
    if not isinstance(schema, dict):
        return schema
    kept: Json = {}
    for key, value in schema.items():
        if key in _ONE_SCHEMA:
            kept[key] = portable(value)
        elif key in _LISTED_SCHEMAS:
            kept[key] = [portable(option) for option in value]
        elif key in _NAMED_SCHEMAS:
            kept[key] = {name: portable(inner) for name, inner in value.items()}
        elif key not in _BOUNDS or value <= _LARGEST_BOUND:
            kept[key] = value
    notes = []
    if (pattern := kept.pop("pattern", None)) and pattern not in _NOT_BLANK:
        notes.append(f"Matches {pattern}")
    if "enum" in kept and all(isinstance(value, str) for value in kept["enum"]):
        kept["type"] = "string"
    elif "enum" in kept:
        notes.append(f"One of {json.dumps(kept.pop('enum'), ensure_ascii=False)}")
    if notes:
        kept["description"] = ". ".join(filter(None, [kept.get("description", "").rstrip("."), *notes]))
    return kept


def alternating(history: Sequence[Json]) -> list[Json]:
    """Mistral, and many chat templates, refuse a user's message that does not follow the assistant's."""
    messages: list[Json] = []
    for message in history:
        before = messages[-1]["role"] if messages else None
        if message["role"] == "user" and before == "user":
            message = {"role": "user", "content": f"{messages.pop()['content']}\n\n{message['content']}"}
        elif message["role"] == "user" and before == "tool":
            messages.append({"role": "assistant", "content": "I have read the results."})
        messages.append(message)
    return messages
