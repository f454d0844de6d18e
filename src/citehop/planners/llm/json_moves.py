"""Moves written as one JSON object, for small models and for servers that drop tools."""

from typing import Any

from citehop.core.moves import Cite, Draft, ToolCall
from citehop.llm.content import json_values
from citehop.llm.exchange import tool_call
from citehop.planners.llm.markers import parse_answer


def read_json_move(text: str, taken: set[str], question: str) -> tuple[list[ToolCall], Draft | None] | None:
    """None if the text holds no move."""
    moves = [
        value for value, _, _ in json_values(text) if isinstance(value, dict) and value.keys() & {"calls", "answer"}
    ]
    if not moves:
        return None
    listed = [call for move in moves for call in _objects(move.get("calls"))]
    calls = [tool_call(None, call.get("tool", call.get("name")), call.get("arguments"), taken) for call in listed]
    drafts = [_draft(move, question) for move in moves if move.get("answer") or ("answer" in move and not calls)]
    return calls, Draft.merged(drafts)


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _draft(move: dict[str, Any], question: str) -> Draft:
    drafts = [parse_answer(move["answer"], question)] if isinstance(move["answer"], str) else []
    for item in _objects(move["answer"]):
        given = item.get("evidence") or []
        cites = tuple(Cite(evidence=str(handle)) for handle in (given if isinstance(given, list) else [given]))
        parsed = parse_answer(str(item.get("claim") or ""), question)
        cited = {"cites": cites, "has_marker": True} if cites else {}
        claims = tuple(claim.model_copy(update=cited) for claim in parsed.claims)
        drafts.append(parsed.model_copy(update={"claims": claims, "document": ""}))
    draft = Draft.merged(drafts) or Draft()
    short = str(move.get("short_answer") or "").strip()
    return draft.model_copy(update={"short_answer": short if short and draft.claims else None})
