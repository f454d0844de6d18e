"""From a file's bytes to documents."""

import re
from collections.abc import Callable
from typing import Any

from citehop.core.decoding import decode, json_lines
from citehop.core.errors import InputError
from citehop.core.records import Document

_RESERVED = frozenset({"_id", "title", "text", "groups", "url"})


def read_text(name: str, data: bytes) -> list[Document]:
    """Its category is the one in its front matter, or else its top folder."""
    text, folder = decode(data), name.partition("/")[0] if "/" in name else None
    stated = re.match(r"---\n(?:(?!---).*\n){0,50}?category: *[\"']?([^\n\"']+)", text)
    category = stated[1].strip() if stated else folder
    return [Document(doc_id=name, text=text, fields={"category": category} if category else {})]


def read_records(name: str, data: bytes) -> list[Document]:
    """All of a JSONL file or none of it: a skipped line would read as a deleted record."""
    documents: list[Document] = []
    lines: dict[str, int] = {}
    for number, row in json_lines(decode(data)):
        if isinstance(row, InputError):
            raise row
        try:
            documents.append(_record(row))
        except InputError as error:
            raise InputError(f"line {number} {error}") from None
        if (first := lines.setdefault(documents[-1].doc_id, number)) != number:
            raise InputError(f"line {number} repeats the id '{documents[-1].doc_id}' of line {first}")
    return documents


def _record(row: dict[str, Any]) -> Document:
    row = {known if (known := key.strip().lower()) in _RESERVED else key: value for key, value in row.items()}
    id_key = "_id" if "_id" in row else "id"
    doc_id, groups = row.get(id_key), row.get("groups")
    if isinstance(doc_id, bool) or not isinstance(doc_id, str | int) or doc_id == "":
        raise InputError('needs an "_id" that is a string or a whole number')
    for key in ("title", "text", "url"):
        if isinstance(row.get(key), dict | list):
            raise InputError(f'has a "{key}" that is not a string')
    if isinstance(groups, str):
        groups = groups.split(",")
    if groups is not None and not (isinstance(groups, list) and all(isinstance(g, str) and g.strip() for g in groups)):
        raise InputError('has "groups" that are not a list of names')
    fields = {key: value for key, value in row.items() if key not in _RESERVED and key != id_key}
    text = row.get("text")
    if text is None:  # a catalogue entry: its longest field is its prose
        worded = [key for key, value in fields.items() if isinstance(value, str)]
        if not worded and not row.get("title"):
            raise InputError('has no "text"')
        text = fields.pop(max(worded, key=lambda key: len(fields[key]))) if worded else ""
    return Document(
        doc_id=str(doc_id),
        title=str(row.get("title") or ""),
        text=str(text),
        url=str(row["url"]) if row.get("url") else None,
        fields=fields,
        groups=tuple(sorted({group.strip() for group in groups})) if groups else None,
    )


READERS: dict[str, Callable[[str, bytes], list[Document]]] = {
    ".md": read_text,
    ".markdown": read_text,
    ".mdx": read_text,
    ".txt": read_text,
    ".jsonl": read_records,
    ".ndjson": read_records,
}
