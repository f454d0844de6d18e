"""From what a service sent to what the planner sees. Whatever is left out is said to be."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from citehop.core.errors import CallError
from citehop.core.paths import value_at
from citehop.tools.options import ToolOptions

HANDFUL = 5
_SHOWN_WHOLE = 12
_TOTALS = ("total_found", "total", "total_count", "totalCount", "meta.total", "count")
_ENVELOPES = ("items", "data", "results", "records")
_MORE = ("has_more", "hasMore", "has_next", "meta.has_more", "pageInfo.hasNextPage")
_NEXT = ("next", "next_cursor", "next_page", "nextPageToken", "links.next", "meta.next")
_OWN_ID = re.compile(r"id|(?!_|request|trace|correlation|scroll|next|last|first)\w+(?:_id|Id)")
_NARROW = "Narrow the query to see others."


@dataclass
class Listing:
    items: list[Any]
    total: int | None = None
    more: bool = False
    """There are items beyond these."""


def most_items(options: ToolOptions, count: int) -> int:
    return options.max_items or (count if count <= _SHOWN_WHOLE else HANDFUL)


def as_listing(data: Any, options: ToolOptions, paged: bool = False) -> Listing | None:
    """None for a single record, even one that holds a list."""
    if options.items:
        if not isinstance(items := value_at(data, options.items), list):
            raise CallError(f"the reply has no list at '{options.items}'", may_have_run=True)
    elif isinstance(data, dict):
        lists = [key for key, value in data.items() if isinstance(value, list)]
        key = next((key for key in _ENVELOPES if key in lists), lists[0] if len(lists) == 1 else None)
        if key is None or not _is_envelope(data, key, options, paged):
            return None
        items = data[key]
    elif not isinstance(items := data, list):
        return None
    totals = (value_at(data, path) for path in ([options.total] if options.total else _TOTALS[: -1 if paged else None]))
    total = next((total for total in map(as_count, totals) if total is not None and total >= len(items)), None)
    return Listing(items, total, bool(says_more(data)) if total is None else total > len(items))


def _is_envelope(data: dict[str, Any], key: str, options: ToolOptions, paged: bool) -> bool:
    """Whether the list at `key` is the reply's subject, and not a part of it, as an order's `items` are."""
    items, named = data[key], {_steps(field)[0] for field in options.fields}
    outside = named & data.keys()
    if key in named or (outside - {*_TOTALS} and key not in _ENVELOPES):
        return False
    if paged:
        return True
    if named and not items:
        return not outside or any(_steps(f)[0] not in data for f in options.fields if not f.endswith("?"))
    inside = {name for name in named if any(isinstance(item, dict) and name in item for item in items)}
    if len(inside) != len(outside):
        return len(inside) > len(outside)
    return key in _ENVELOPES and len(items) > most_items(options, len(items)) and not any(map(_OWN_ID.fullmatch, data))


def as_count(value: Any) -> int | None:
    return int(value) if type(value) in (int, str) and str(value).isdecimal() and len(str(value)) < 15 else None


def says_more(data: Any) -> bool | None:
    """Whether a reply says that more items follow. None if it does not say."""
    flag = next((flag for path in _MORE if isinstance(flag := value_at(data, path), bool)), None)
    return flag if flag is not None else any(value_at(data, path) for path in _NEXT) or None


def shape(data: Any, options: ToolOptions) -> tuple[Any, list[str]]:
    """The record to show, and the named fields that it lacks."""
    listing = data if isinstance(data, Listing) else as_listing(data, options)
    if listing is None:
        picked, missing = _picked(data, options.fields)
        return _fitted(picked, options.max_chars), missing
    shown = most_items(options, len(listing.items) + _SHOWN_WHOLE * listing.more)
    items, missing = _picked(listing.items[:shown], options.fields)
    while len(items) > 1 and _size(items) > options.max_chars - 200:
        items.pop()
    if len(items) == len(listing.items) and not listing.more:
        whole = items if isinstance(data, list) else {"items": items, "total_found": len(items)}
        return _fitted(whole, options.max_chars), missing
    total = listing.total if listing.more else len(listing.items)
    counted = {"total_found": total} | ({"at_least": len(listing.items)} if total is None else {})
    hint = f"{len(items)} of {total or f'at least {len(listing.items)}'} are shown. {_NARROW}"
    return _fitted({"items": items, **counted, "truncated": True, "hint": hint}, options.max_chars), missing


def _steps(field: str) -> list[str]:
    return field.removesuffix("?").replace("[*]", "").replace("[]", "").split(".")


def _picked(data: Any, fields: Sequence[str]) -> tuple[Any, list[str]]:
    """A path runs through lists. A field that ends in "?" may be absent."""
    if not fields or data == []:
        return data, []
    found: set[str] = set()

    def pick(value: Any, wanted: dict[str, list[str]]) -> Any:
        if not all(wanted.values()) or value in ([], None):
            found.update(wanted)
            return value
        if isinstance(value, list):
            return [pick(item, wanted) for item in value]
        keys = dict.fromkeys(steps[0] for steps in wanted.values() if isinstance(value, dict) and steps[0] in value)
        return {key: pick(value[key], {f: s[1:] for f, s in wanted.items() if s[0] == key}) for key in keys}

    picked = pick(data, {field: _steps(field) for field in fields}) if data is not None else None
    missing = [field for field in fields if field not in found and not field.endswith("?")]
    if missing and not found:
        raise CallError(f"the reply has none of the fields {', '.join(missing)}", may_have_run=True)
    return picked, missing


def _size(data: Any) -> int:
    return len(json.dumps(data, ensure_ascii=False))


def _fitted(data: Any, most_chars: int) -> Any:
    if _size(data) <= most_chars:
        return data
    if isinstance(data, str):
        return _cut(data, 0, most_chars - 50)
    hint = "Long text and lists are cut short."
    for entries, characters in ((25, 1000), (HANDFUL, 400), (HANDFUL, 100), (2, 60), (1, 30)):
        cut = _cut(data, entries, characters)
        record = cut if isinstance(cut, dict) else {"items": cut, "total_found": len(data)}
        record |= {"truncated": True, "hint": f"{record['hint']} {hint}" if "hint" in record else hint}
        if _size(record) <= most_chars:
            return record
    return {"text": json.dumps(data, ensure_ascii=False)[: (most_chars - 100) // 2], "truncated": True, "hint": hint}


def cut_short(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}… (cut short, of {len(text):,} characters)"


def _cut(value: Any, entries: int, characters: int) -> Any:
    if isinstance(value, str):
        return cut_short(value, characters)
    if isinstance(value, list):
        rest = [f"… and {len(value) - entries:,} more"] * (len(value) > entries)
        return [_cut(item, entries, characters) for item in value[:entries]] + rest
    if isinstance(value, dict):
        return {key: _cut(item, entries, characters) for key, item in islice(value.items(), 20 * entries)}
    return value
