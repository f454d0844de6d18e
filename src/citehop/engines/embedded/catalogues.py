"""The records that meet a condition, as one table for each file of them."""

import json
import sqlite3
from itertools import groupby
from typing import Any

from citehop.core.records import Passage
from citehop.engines.embedded.database import SELECT_PASSAGES, PassageReader
from citehop.tables.records import record_table
from citehop.tables.table import Table

MOST_PASSAGES = 500_000
_SELECT = SELECT_PASSAGES.replace("SELECT slot,", "SELECT document, iif(doc_id = file, '', file) AS file, slot,", 1)
_IN_A_CATALOGUE = """(documents.source, documents.file) IN (SELECT source, file FROM documents
    WHERE fields != '{}' AND (doc_id != file OR file LIKE '%.json'))"""


def catalogues(db: sqlite3.Connection, condition: str, parameters: list[Any]) -> list[Table]:
    """Files that are one record each make one table together."""
    query = f"{_SELECT} WHERE {_IN_A_CATALOGUE} AND {condition} ORDER BY document, start LIMIT {MOST_PASSAGES + 1}"
    rows = db.execute(query, parameters).fetchall()
    files: dict[tuple[str, str], list[list[sqlite3.Row]]] = {}
    for _, passages in groupby(rows, lambda row: row["document"]):
        record = list(passages)
        files.setdefault((record[0]["source"], record[0]["file"]), []).append(record)
    return [_table(source, file, records, len(rows) <= MOST_PASSAGES) for (source, file), records in files.items()]


def _table(source: str, file: str, records: list[list[sqlite3.Row]], complete: bool) -> Table:
    def passages(row: int) -> list[Passage]:
        return list(map(PassageReader(), records[row]))

    fields = json.loads(f"[{','.join(record[0]['fields'] for record in records)}]")
    table = record_table(file or source, [record[0]["title"] for record in records], fields, passages)
    table.source, table.complete = source, complete
    table.ids = [record[0]["doc_id"] for record in records]
    table.texts = ["\n\n".join(row["text"] for row in record) for record in records]
    return table
