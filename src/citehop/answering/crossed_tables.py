"""A question that names a row of one table and a column of another. Neither has its answer, though each looks close."""

from collections.abc import Sequence

from citehop.answering.selector import Candidate
from citehop.text.tables import Row, table_rows
from citehop.text.terms import term_set


def asks_across_tables(question: str, candidates: Sequence[Candidate]) -> bool:
    best = max(candidates, key=lambda candidate: candidate.chance)
    if best.unit.kind != "row":
        return False
    asked = term_set(question)
    items = {one.item.handle: one.item for one in candidates if one.item.document == best.item.document}
    rows = [row for item in items.values() for row in table_rows(item.text, item.table_header)]
    named = [row for row in rows if _is_named(row.cells[0], asked)]
    with_column = {row.header for row in rows if any(_is_named(name, asked) for name in row.header[1:])}
    sought = asked.intersection(term for header in with_column for name in header[1:] for term in term_set(name))
    labels = " ".join(item.label for item in items.values())  # a heading may say what a whole table gives
    return (
        bool(named and sought) and not any(_says(row, sought) for row in named) and sought.isdisjoint(term_set(labels))
    )


def _is_named(cell: str, asked: frozenset[str]) -> bool:
    return bool(term_set(cell)) and term_set(cell) <= asked


def _says(row: Row, sought: frozenset[str]) -> bool:
    return not sought.isdisjoint(term_set(" ".join((*row.header, *row.cells))))
