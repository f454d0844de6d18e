"""Requests with tools and the right calls: reading them, splitting them by tool, and telling a right call."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from common import FOLDS, Row, read_jsonl

from citehop.tools.adapter import tool_name


def public_requests(data: Path) -> list[Row]:
    """Each has `question`, `tools`, `calls` with the accepted values of each argument, and its `fold`."""
    requests = [request for request in read_jsonl(data / "tool-calls.jsonl") if request["question"].strip()]
    for request in requests:
        for named in (*request["tools"], *request["calls"]):
            named["name"] = tool_name(named["name"])
        request["history"] = [turn for turn in request.get("history", ()) if turn["role"] != "system"]
    assign_folds(requests)
    return requests


def assign_folds(requests: list[Row]) -> None:
    """Requests that share a tool, even through other requests, fall in one fold."""
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while parents.setdefault(name, name) != name:
            name = parents[name]
        return name

    for request in requests:
        for tool in request["tools"]:
            parents[root(tool["name"])] = root(request["tools"][0]["name"])
    sizes, folds = [0] * FOLDS, {}
    for group, size in Counter(root(request["tools"][0]["name"]) for request in requests).most_common():
        folds[group] = sizes.index(min(sizes))
        sizes[folds[group]] += size
    for request in requests:
        request["fold"] = folds[root(request["tools"][0]["name"])]


def undescribed(request: Row) -> Row:
    """As with plain functions, whose parameters have only names and types."""

    def bare(tool: Row) -> Row:
        properties = tool["parameters"]["properties"]
        kept = {name: {k: v for k, v in schema.items() if k != "description"} for name, schema in properties.items()}
        return tool | {"parameters": tool["parameters"] | {"properties": kept}}

    return request | {"tools": [bare(tool) for tool in request["tools"]]}


def is_accepted(value: Any, accepted: list[Any]) -> bool:
    return any(_comparable(value) == _comparable(one) for one in accepted if one != "")


def _comparable(value: Any) -> Any:
    """As the set's own checker has it, text is compared without case, spaces or punctuation."""
    if isinstance(value, list):
        return [_comparable(one) for one in value]
    if isinstance(value, bool):
        return str(value).lower()
    return re.sub(r"[ ,./\-_*^]", "", value).lower() if isinstance(value, str) else value


def is_right(name: str, arguments: Row, expected: Row) -> bool:
    """An argument may be left out only where the empty string is among its accepted values."""
    accepted = expected["arguments"]
    given = all(is_accepted(value, accepted.get(key, [])) for key, value in arguments.items())
    return name == expected["name"] and given and all("" in accepted[key] for key in accepted.keys() - arguments.keys())


def count_right(calls: list[tuple[str, Row]], expected: list[Row]) -> int:
    """Each expected call is matched at most once."""
    left = list(expected)
    for name, arguments in calls:
        if match := next((one for one in left if is_right(name, arguments, one)), None):
            left.remove(match)
    return len(expected) - len(left)
