"""Records as a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from citehop.core.records import Passage
from citehop.tables.table import TITLE, Table


def table_of(name: str, passages: Iterable[Passage], complete: bool = False) -> Table:
    """One row for each record among these passages. A row of a document's table is a record of its own."""
    records: dict[object, dict[object, Passage]] = {}
    for passage in passages:
        record = passage.key if is_row(passage) else passage.document
        records.setdefault(record, {}).setdefault(passage.key, passage)
    rows = [sorted(own.values(), key=lambda passage: passage.start or 0) for own in records.values()]
    fields = [{name: value for passage in row for name, value in passage.fields.items()} for row in rows]
    table = record_table(name, [row[0].title for row in rows], fields, rows.__getitem__)
    table.source, table.complete = rows[0][0].source if rows else name, complete
    table.ids = [row[0].doc_id or "" for row in rows]
    table.texts = ["\n\n".join(passage.text for passage in row) for row in rows]
    return table


def is_row(passage: Passage) -> bool:
    return passage.table_header.startswith("|") and "\n" not in passage.text


def record_table(
    name: str, titles: Sequence[str], fields: Sequence[Mapping[str, Any]], passages: Callable[[int], Sequence[Passage]]
) -> Table:
    names = dict.fromkeys(name for record in fields for name in record)
    cells: dict[str, Sequence[Any]] = {name: [record.get(name) for record in fields] for name in names}
    cells = {TITLE: titles} | cells if any(titles) else cells
    return Table(name, name, len(titles), cells, lambda row: passages(row)[0], all_passages=passages)
