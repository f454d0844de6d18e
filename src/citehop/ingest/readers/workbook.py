"""XLSX: each sheet's cells as a person sees them."""

import io
import re
from datetime import datetime, time, timedelta
from typing import Any

from openpyxl import load_workbook  # type: ignore[import-untyped]
from openpyxl.utils import range_boundaries  # type: ignore[import-untyped]

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest import limits
from citehop.ingest.readers.catalogue import sheet_documents
from citehop.ingest.readers.grid import Cells
from citehop.ingest.readers.hidden_cells import visible_cells
from citehop.ingest.readers.number_formats import shown_number, shown_text
from citehop.ingest.readers.office import checked_archive, saved_at
from citehop.ingest.readers.reading import File
from citehop.ingest.readers.symbols import drawn, signs_of
from citehop.ingest.readers.time_formats import shown_time
from citehop.ingest.readers.workbook_parts import as_shown, boxes
from citehop.tables.cells import typed

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NEAR, _WIDEST = 200, 200


def read_workbook(file: File) -> list[Document]:
    archive = checked_archive(file.data)
    data, uncalculated = as_shown(file.data, archive)
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    sheets, room = {}, limits.MOST_CELLS
    has_odd_fonts = any(font.strike or signs_of(font.name or "") for font in book._fonts)
    shown = _in_its_font if has_odd_fonts else _shown
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            file.notes.append(f"the hidden sheet '{sheet.title}' was left out")
            continue
        sheet.reset_dimensions()  # the stated ones are often wrong
        rows: list[Cells] = []
        for cells in sheet.iter_rows():
            last = max((at for at, cell in enumerate(cells, 1) if cell.value is not None), default=0)
            rows.append([shown(cell) for cell in cells[:last]])
            if (room := room - max(last, 1)) < 0:
                raise InputError(f"it has more than the limit of {limits.MOST_CELLS:,} cells")
        source = archive.read(sheet._worksheet_path)  # a streamed sheet does not tell of its merges or formulas
        for row, column, label in boxes(archive, sheet._worksheet_path):
            _add(rows, row, column, label)
        _spread(rows, [range_boundaries(area.decode()) for area in _MERGED.findall(source)])
        if sheet._worksheet_path in uncalculated:
            file.notes.append(f"the sheet '{sheet.title}' has formulas with no saved result; open it and save it again")
        sheets[sheet.title] = visible_cells(rows, source)
        if _filled(sheets[sheet.title]) < _filled(rows):
            file.notes.append(f"the hidden rows and columns of the sheet '{sheet.title}' were left out")
    return sheet_documents(file, sheets, None, saved_at(archive))


def _filled(rows: list[Cells]) -> int:
    return sum(len(row) - row.count("") for row in rows)


def _spread(rows: list[Cells], merges: list[tuple[int, int, int, int]]) -> None:
    """A cell that is merged down several rows belongs to each of them."""
    for left, top, _, bottom in merges:
        if top <= len(rows) and left <= len(rows[top - 1]):
            for row in filter(any, rows[top:bottom]):
                row += [""] * (left - len(row))
                row[left - 1] = rows[top - 1][left - 1]


def _add(rows: list[Cells], row: int, column: int, label: str) -> None:
    """A box takes the place of the TRUE or FALSE that it sets in the cell beneath it."""
    if row < len(rows) + _NEAR and column < _WIDEST:
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        beneath = rows[row][column]
        rows[row][column] = f"{label} {'' if beneath in ('TRUE', 'FALSE') else beneath}".strip()


def _in_its_font(cell: Any) -> str:
    if cell.value is None or cell.font.strike:
        return ""
    return drawn(_shown(cell), cell.font.name) if isinstance(cell.value, str) else _shown(cell)


def _shown(cell: Any) -> str:
    if (value := cell.value) is None:
        return ""
    number_format = cell.number_format or ""
    if isinstance(value, str):
        return shown_text(re.sub(r"_x000[9AD]_", " ", value), number_format).strip()
    if isinstance(value, bool):
        return shown_text(str(value).upper(), number_format).strip()
    if isinstance(value, int | float):
        text = shown_number(value, number_format)
        return typed(text, value) if re.search(r"\d|^\W+$", text) else text  # a format may turn 1 into "Yes"
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = shown_time(value, number_format)
    return text if isinstance(value, time | timedelta) else typed(text, value.isoformat())
