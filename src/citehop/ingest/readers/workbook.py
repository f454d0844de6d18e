"""XLSX: each sheet's cells as a person sees them."""

import io
import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from openpyxl import load_workbook  # type: ignore[import-untyped]
from openpyxl.utils import range_boundaries  # type: ignore[import-untyped]

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest import limits
from citehop.ingest.readers.catalogue import sheet_documents
from citehop.ingest.readers.grid import Cells
from citehop.ingest.readers.hidden_cells import visible_cells
from citehop.ingest.readers.office import checked_archive, saved_at
from citehop.ingest.readers.reading import File
from citehop.tables.cells import typed

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_DECORATION = re.compile(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|\\(.)|([$€£¥ ])|\[[^\]]*\]|[_*].')
_DIGITS = re.compile(r"[#0][#0,]*(?:\.(0*)#*)?")


def read_workbook(file: File) -> list[Document]:
    archive = checked_archive(file.data)
    book = load_workbook(io.BytesIO(file.data), read_only=True, data_only=True, keep_links=False)
    sheets, room = {}, limits.MOST_CELLS
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            file.notes.append(f"the hidden sheet '{sheet.title}' was left out")
            continue
        sheet.reset_dimensions()  # the stated ones are often wrong
        rows: list[Cells] = []
        for cells in sheet.iter_rows():
            last = max((at for at, cell in enumerate(cells, 1) if cell.value is not None), default=0)
            rows.append([_shown(cell) for cell in cells[:last]])
            if (room := room - max(last, 1)) < 0:
                raise InputError(f"it has more than the limit of {limits.MOST_CELLS:,} cells")
        source = archive.read(sheet._worksheet_path)  # a streamed sheet does not tell of its merges or formulas
        _spread(rows, [range_boundaries(area.decode()) for area in _MERGED.findall(source)])
        if _UNCALCULATED.search(source) and b't="str"' not in source:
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


def _shown(cell: Any) -> str:
    value = cell.value
    if value is not None and cell.number_format == ";;;":  # the format that shows nothing
        return ""
    if value is None or isinstance(value, str):
        return re.sub(r"_x000[9AD]_", " ", value or "").strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date):
        return typed(str(value).partition(".")[0], value.isoformat())
    if isinstance(value, int | float):
        return typed(_number(value, cell.number_format or ""), value)
    return str(value)


def _number(value: float, number_format: str) -> str:
    """With its format's percent sign, currency, unit and padding. Digits that the format hides are kept."""
    pattern = number_format.partition(";")[0]
    bare = _DECORATION.sub(lambda match: "\0" * len(match[0]), pattern)
    exact = Decimal(f"{value:.15g}").scaleb(2 * ("%" in bare))
    if not (digits := _DIGITS.search(bare)) or "E" in bare.upper() or "/" in bare or abs(exact) > 1e15:
        return f"{exact:f}"
    places = len(digits[1] or "")
    if len(exact.as_tuple().digits) > 12 and abs(exact) >= 0.1 and exact != round(exact, places + 2):
        # The result of a division, which nobody reads to fifteen places.
        exact = exact.quantize(Decimal(1).scaleb(-places - (0 if places else 2)), ROUND_HALF_UP)
    places = max(places, -int(exact.normalize().as_tuple().exponent))
    padded = len(digits[0]) if set(digits[0]) == {"0"} else 1
    figure = f"{abs(exact):0{padded}{',' if ',' in digits[0] else ''}.{places}f}" + "%" * ("%" in bare)
    before, after = (
        "" if digits[0].endswith(",") else "".join(map("".join, _DECORATION.findall(part)))
        for part in (pattern[: digits.start()], pattern[digits.end() :])
    )
    return f"{'-' if exact < 0 else ''}{before.lstrip()}{figure}{after.rstrip()}"
