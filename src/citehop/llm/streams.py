"""A streamed reply, put together as the provider would have sent it whole. None means that it broke off."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from citehop.llm.exchange import Json

_TEXTS = ("content", "reasoning", "reasoning_content", "refusal", "arguments", "text", "summary")
"""The fields of a Chat Completions message that come in pieces. Servers repeat the others."""


def is_stream(text: str) -> bool:
    """Some servers ignore `stream`, and some that heed it give another content type."""
    return text.lstrip().startswith(("data:", "event:", "id:", "retry:", ":"))


def events_in(text: str) -> Iterator[Json]:
    """The data of each server-sent event. The closing `[DONE]` is given as {"done": True}."""
    *whole, rest = re.split(r"\n\n+", re.sub(r"\r\n?", "\n", text))
    for event in whole:
        if data := _data(event):
            yield _decoded(data)
    try:
        yield _decoded(_data(rest))
    except ValueError:  # there is none, or it broke off in the middle
        return


def whole_message(events: Sequence[Json]) -> Json | None:
    """Anthropic Messages. A call's input stays JSON text, which may be cut off."""
    message: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                message = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                _extend_block(blocks[event["index"]], event["delta"])
            case "message_delta":
                usage = _given(message.get("usage")) | _given(event.get("usage"))
                message |= event["delta"] | {"usage": usage}
    return message | {"content": list(blocks.values())} if message.get("stop_reason") else None


def whole_response(events: Sequence[Json]) -> Json | None:
    """OpenAI Responses. The last event repeats everything, though some gateways leave its output empty."""
    items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    for event in events:
        if event.get("type") in ("response.completed", "response.incomplete", "response.failed"):
            return dict(event["response"], output=event["response"].get("output") or items)
    return None


def whole_completion(events: Sequence[Json]) -> Json | None:
    """Chat Completions. Unknown fields are kept, since a provider may want its signatures back."""
    body: Json = {}
    message: Json = {}
    calls: list[Json] = []
    finish_reason = None
    for event in events:
        body |= {name: event[name] for name in ("id", "model", "usage", "done") if event.get(name)}
        for choice in event.get("choices") or ():
            delta = _given(choice.get("delta"))
            for piece in delta.pop("tool_calls", ()):
                _extend(_call_for(piece, calls), piece)
            _extend(message, delta)
            finish_reason = choice.get("finish_reason") or finish_reason
    if not finish_reason and "done" not in body:
        return None
    message["tool_calls"] = [{name: value for name, value in call.items() if name != "index"} for call in calls]
    return body | {"choices": [{"message": message, "finish_reason": finish_reason}]}


def _data(event: str) -> str:
    return "\n".join(line.removeprefix("data:") for line in event.split("\n") if line.startswith("data:")).strip()


def _decoded(data: str) -> Any:
    return {"done": True} if data == "[DONE]" else json.loads(data)


def _given(fields: Json | None) -> Json:
    return {name: value for name, value in (fields or {}).items() if value is not None}


def _extend_block(block: Json, delta: Json) -> None:
    match delta["type"]:
        case "input_json_delta":
            block["input"] = (block.get("input") or "") + delta["partial_json"]
        case "text_delta" | "thinking_delta" | "signature_delta":
            name = delta["type"].removesuffix("_delta")
            block[name] = (block.get(name) or "") + delta[name]


def _call_for(piece: Json, calls: list[Json]) -> Json:
    """Gemini gives no index, and some servers give every call the same one, so a new name may also begin a call."""
    index, function = piece.get("index"), piece.get("function") or {}
    last = next((call for call in reversed(calls) if index is None or call.get("index") == index), None)
    if last and function.get("name") and last.get("function", {}).get("name"):
        has_new_id = piece.get("id") and piece["id"] != last.get("id")
        if has_new_id or (index is None and not piece.get("id")):
            last = None
    if last is None:
        calls.append(last := {})
    return last


def _extend(whole: Json, piece: Json) -> None:
    for name, value in _given(piece).items():
        known = whole.get(name)
        if not known:
            whole[name] = value
        elif isinstance(known, dict) and isinstance(value, dict):
            _extend(known, value)
        elif isinstance(known, list) or isinstance(value, list):
            whole[name] = _joined_parts(_as_parts(known), _as_parts(value))
        elif name in _TEXTS:
            whole[name] = known + value


def _as_parts(content: Any) -> list[Any]:
    """Mistral's content is a list while it thinks, and then text."""
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _joined_parts(parts: list[Any], more: list[Any]) -> list[Any]:
    for part in more:
        last = parts[-1] if parts else None
        are_objects = isinstance(part, dict) and isinstance(last, dict)
        if last and are_objects and _is_continued(last, part):
            _extend(last, part)
        else:
            parts.append(part)
    return parts


def _is_continued(last: Json, part: Json) -> bool:
    """Encrypted reasoning, in `data`, comes whole."""
    return all(last.get(key) == part.get(key) for key in ("type", "index")) and "data" not in part
