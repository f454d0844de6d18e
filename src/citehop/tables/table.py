"""A table: the records of one file or source, or the rows of one table in a document."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

from citehop.core.engine import Filter
from citehop.core.errors import ToolError, did_you_mean
from citehop.core.records import Caller, Passage
from citehop.core.tables import ROW
from citehop.tables.cells import decimal_mark
from citehop.tables.columns import Column

TITLE = "title"


@dataclass(eq=False)
class Table:
    name: str
    """What a reader would call it."""
    source: str
    size: int
    cells: Mapping[str, Sequence[Any]]
    """By column, in the order of the rows."""
    passage: Callable[[int], Passage]
    """One row as evidence that can be cited."""
    doc_id: str | None = None
    """Of the document that holds it, whose cells are text as it was written. Records have None."""
    ids: Sequence[str] = ()
    texts: Sequence[str] = ()
    """Each record's id and prose."""
    complete: bool = True
    """False where the source may have more rows than it gave."""
    all_passages: Callable[[int], Sequence[Passage]] | None = None
    """Of a record, which may be too long for one."""
    is_alone: bool = True
    """False where it is one part of a page, and not a sheet or a catalogue."""
    _columns: dict[str, Column] = field(default_factory=dict, init=False)

    @property
    def columns(self) -> list[Column]:
        return [self.column(name) for name in self.cells]

    @cached_property
    def _point(self) -> str:
        return decimal_mark(self.cells)

    @cached_property
    def naming_column(self) -> Column:
        """The one by which a person would call a row."""
        if TITLE in self.cells:
            return self.column(TITLE)
        texts = [column for column in self.columns if column.kind == "text" and not column.measure]
        telling = (column for column in (*texts, *self.columns) if 2 * len(column.shown) > self.size)
        return next(telling, self.column(next(iter(self.cells), ROW)))

    def typed_cells(self, name: str) -> Sequence[Any]:
        if self.doc_id is None:
            return self.cells[name]
        column = self.column(name)
        return [column.values[code] for code in column.codes.tolist()]

    def passages(self, row: int) -> Sequence[Passage]:
        return self.all_passages(row) if self.all_passages else [self.passage(row)]

    def as_record(self, row: int) -> Sequence[Passage]:
        """A document's row is given its name as its title, and its cells as fields."""
        if self.doc_id is None:
            return self.passages(row)
        typed = {column.name: column.values[column.codes[row]] for column in self.columns}
        fields = {name: value for name, value in typed.items() if value is not None}
        return [self.passage(row).model_copy(update={"title": str(self.naming_column.cell(row)), "fields": fields})]

    def column(self, name: str) -> Column:
        """Also ROW, and parts of a date, such as "month of Ordered"."""
        if name not in self._columns:
            self._columns[name] = self._new_column(name)
        return self._columns[name]

    def _new_column(self, name: str) -> Column:
        if name in self.cells:
            as_written = self.doc_id is not None
            return Column(name, self.cells[name], as_written, self._point if as_written else ".")
        if name == ROW:
            return Column(ROW, range(1, self.size + 1))
        if same := next((own for own in self.cells if own.casefold() == name.casefold()), None):
            return self.column(same)
        part, _, whole = name.partition(" of ")
        if whole in self.cells and (derived := self.column(whole).part(part)):
            return derived
        known = ", ".join(list(self.cells)[:40])
        raise ToolError(f"{self.name} has no field '{name}'.{did_you_mean(name, self.cells)} Its fields are: {known}.")


@runtime_checkable
class Catalogued(Protocol):
    """An engine that can give all of its records at once."""

    async def catalogues(self, caller: Caller, filters: Sequence[Filter]) -> list[Table]:
        """Only the records that the caller may see and that meet `filters`."""
