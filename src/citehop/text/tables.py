"""Rows of Markdown tables, under their headers."""

import re
from dataclasses import dataclass

from citehop.text.markup import plain
from citehop.text.sentences import Span, trim

_ROW = re.compile(r"^[ \t]*\|.*", re.MULTILINE)
_RULE = re.compile(r"[\s:|-]+")
_DIVIDER = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True)
class Row:
    header: tuple[str, ...]
    cells: tuple[str, ...]
    span: Span

    @property
    def spelled_out(self) -> str:
        pairs = zip(self.header, self.cells, strict=True)
        return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell).rstrip(".") + "."


def table_rows(text: str, carried_header: str = "") -> list[Row]:
    """`carried_header` is that of a table which began before `text`."""
    lines = list(_ROW.finditer(text))
    header, rows = _cells(carried_header), []
    for at, line in enumerate(lines):
        if at + 1 < len(lines) and _RULE.fullmatch(lines[at + 1][0]):
            header = _cells(line[0])
        elif not _RULE.fullmatch(line[0]) and len(cells := _cells(line[0])) == len(header) > 1:
            rows.append(Row(header, cells, trim(text, *line.span())))
    return rows


def _cells(line: str) -> tuple[str, ...]:
    return tuple(
        " ".join(plain(cell).split()) for cell in _DIVIDER.split(line.strip().removeprefix("|").removesuffix("|"))
    )
