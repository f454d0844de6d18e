"""The requests of data/requests/training.txt, each with its small catalogue and what it asks."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citehop.core.records import Passage
from citehop.core.tables import Condition, Reading
from citehop.tables.records import record_table
from citehop.tables.table import Table

FILE = Path(__file__).parent / "data" / "requests" / "training.txt"
_OPS = {"<=": "lte", ">=": "gte", "<": "lt", ">": "gt", "=": "in", "!=": "in"}
_CONDITION = re.compile(r"(.+?) (<=|>=|!=|<|>|=) (.+)")
_SORT = re.compile(r"sort (.+) (asc|desc)(?: \d+)?")


@dataclass
class Labelled:
    table: Table
    question: str
    selecting: set[int]
    """Where each word starts that asks for something which no field settles."""
    conditions: list[Condition]
    sort: tuple[str, bool] | None
    """The field, and whether the highest comes first."""

    def of_field(self, name: str) -> list[Condition]:
        return [one for one in self.conditions if one.field == name]

    def is_read_by(self, reading: Reading | None) -> bool:
        """The same fields, which pick the same rows, the same order, and prose is searched only if it should be."""
        if not reading:
            return False
        read = [one for constraint in reading.constraints for one in constraint.conditions]
        in_prose = any(one.sought for one in reading.constraints)
        sort = (reading.sort.field, reading.sort.descending) if reading.sort else None
        return (self._rows(read), sort, in_prose) == (self._rows(self.conditions), self.sort, bool(self.selecting))

    def _rows(self, conditions: list[Condition]) -> dict[str, set[int]]:
        rows: dict[str, set[int]] = {}
        for one in conditions:
            own = rows.setdefault(one.field, set(range(self.table.size)))
            if self.table.column(one.field).measure or one.op in ("in", "eq", "contains"):
                own &= set(self.table.column(one.field).meeting(one).nonzero()[0].tolist())
        return rows


def labelled_requests() -> Iterator[Labelled]:
    for block in re.split(r"^# ", FILE.read_text("utf-8"), flags=re.MULTILINE)[1:]:
        name, *lines = filter(None, block.splitlines())
        table = _table(name, [json.loads(line) for line in lines if line.startswith("{")])
        yield from (_labelled(line, table) for line in lines if "=>" in line)


def _table(name: str, rows: list[dict[str, Any]]) -> Table:
    titles = [row.pop("title", "") or row.pop("name", "") for row in rows]
    return record_table(name, titles, rows, lambda row: [Passage(title=titles[row], fields=rows[row])])


def _labelled(line: str, table: Table) -> Labelled:
    marked, _, asked = (part.strip() for part in line.partition("=>"))
    starred = re.finditer(r"\*([^*]+)\*", marked)
    selecting = {match.start() - 2 * at + place for at, match in enumerate(starred) for place in range(len(match[1]))}
    conditions, sort = [], None
    for part in filter(None, (part.strip() for part in asked.split(";"))):
        if order := _SORT.fullmatch(part):
            sort = order[1], order[2] == "desc"
        elif match := _CONDITION.fullmatch(part):
            values, op = [_typed(value) for value in match[3].split("|")], _OPS[match[2]]
            field = match[1] if match[1] in table.cells else "title"
            value = values if op == "in" else values[0]
            conditions.append(Condition(field=field, op=op, value=value, negated=match[2] == "!="))
    return Labelled(table, marked.replace("*", ""), selecting, conditions, sort)


def _typed(value: str) -> Any:
    with suppress(ValueError):
        return json.loads(value)
    return value
