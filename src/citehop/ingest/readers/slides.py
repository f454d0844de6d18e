"""PPTX: a page for each slide, under its title, with its tables, charts and speaker's notes."""

import io
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from lxml import etree  # type: ignore[import-untyped]
from pptx import Presentation
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest.readers import writing
from citehop.ingest.readers.number_formats import shown_number
from citehop.ingest.readers.office import checked_archive, saved_at
from citehop.ingest.readers.reading import File
from citehop.ingest.readers.symbols import bullet_marker, drawn
from citehop.ingest.readers.time_formats import shown_time

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_PRIVATE = re.compile("[\uf020-\uf0ff]")
_FIRST_DAY, _LAST_DAY = datetime(1899, 12, 30), 2_900_000
_UNREAD = etree.XPath(
    "*/p:cNvPr[@hidden='1' or @hidden='true'] | */p:nvPr/p:ph[@type='sldNum' or @type='dt']",
    namespaces={"p": "http://schemas.openxmlformats.org/presentationml/2006/main"},
)


def read_slides(file: File) -> list[Document]:
    archive = checked_archive(file.data)
    pages, titles, hidden = [], [], []
    slide: Any
    deck = Presentation(io.BytesIO(file.data))
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") in ("0", "false"):
            hidden.append(number)
            pages.append("")
            continue
        title = slide.shapes.title
        titles.append(writing.words(_text(title.element)) if title is not None and title.has_text_frame else "")
        shapes = [shape for shape in slide.shapes if not _is_off_slide(shape, deck)]
        body = writing.joined([*_shapes(shapes, title), *_diagrams(slide), *_notes(slide)])
        named = titles[-1] or (f"Slide {number}" if body else "")
        pages.append(writing.joined([writing.heading(2, named), body]))
    if not any(pages):
        raise InputError("it has no text, only pictures or hidden slides")
    if hidden:
        file.notes.append(f"hidden slides were left out ({writing.numbers(hidden)})")
    return [file.document(writing.paged(pages), title=titles[0] or file.label, form="paged", date=saved_at(archive))]


def _is_off_slide(shape: Any, deck: Any) -> bool:
    """Authors park old text beside a slide, where no audience sees it."""
    if shape.is_placeholder or None in (shape.left, shape.top, shape.width, shape.height, deck.slide_width):
        return False
    is_before = shape.left + shape.width < 0 or shape.top + shape.height < 0
    return bool(is_before or shape.left >= deck.slide_width or shape.top >= deck.slide_height)


def _text(element: Any) -> str:
    """Of a paragraph, or of all those within a shape or a cell."""
    pieces = []
    for part in element.iter(f"{_A}p", f"{_A}br", f"{_A}r", f"{_A}fld"):
        text, look = part.findtext(f"{_A}t"), part.find(f"{_A}rPr")
        pieces.append(" " if text is None else text if look is None else _as_formatted(text, look))
    return "".join(pieces).strip()


def _as_formatted(text: str, look: Any) -> str:
    if look.get("strike", "noStrike") != "noStrike":
        return ""
    fonts = {font.tag.removeprefix(_A): font.get("typeface") for font in look}
    text = drawn(_PRIVATE.sub(lambda sign: drawn(sign[0], fonts.get("sym")), text), fonts.get("latin"))
    return writing.raised(text) if re.match(r"[1-9]", look.get("baseline", "")) else text


def _paragraphs(shape: Any) -> Iterator[str]:
    found = [(one, text) for one in shape.text_frame.paragraphs if (text := _text(one._p))]
    for paragraph, text in found:
        bullet, font = (paragraph._p.find(f"{_A}pPr/{_A}{name}") for name in ("buChar", "buFont"))
        typeface = None if font is None else font.get("typeface")
        marker = "-" if bullet is None else bullet_marker(bullet.get("char", ""), typeface)
        yield writing.item(text, paragraph.level, marker) if found[1:] or marker != "-" else writing.paragraph(text)


def _shapes(shapes: Any, title: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape == title or _UNREAD(shape.element):
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes, None)
        elif shape.has_text_frame:
            yield from _paragraphs(shape)
        elif getattr(shape, "has_table", False):
            yield from _table(shape.table)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart.element)


def _table(table: Any) -> list[str]:
    cells = [list(row.cells) for row in table.rows]
    rows = [[_text(cell._tc) for cell in row] for row in cells]
    for top, row in enumerate(cells):
        for left, cell in enumerate(row):
            for spanned in rows[top : top + cell.span_height] if cell.is_merge_origin else ():
                spanned[left : left + cell.span_width] = [rows[top][left]] * len(spanned[left : left + cell.span_width])
    grouped = len(rows) > 2 and any(cell.is_merge_origin and 1 < cell.span_width < len(rows[0]) for cell in cells[0])
    return writing.titled_table(rows, 2 if grouped else 1)


def _chart(chart: Any) -> Iterator[str]:
    """From the values cached in it, which every kind of chart keeps in the same way."""

    def points(series: Any, *parts: str) -> dict[str, str]:
        found = (point for part in parts for point in series.iterfind(f"{{*}}{part}//{{*}}pt"))
        return {point.get("idx"): _point_shown(point) for point in found}

    yield writing.paragraph(" ".join(text.text or "" for text in chart.iterfind(".//{*}title//{*}t")))
    if every := chart.findall(".//{*}ser"):
        values = [points(series, "val", "yVal") for series in every]
        labels = points(every[0], "cat", "xVal") or dict.fromkeys(values[0], "")
        header = ["", *(series.findtext("{*}tx//{*}v") or "" for series in every)]
        yield writing.table([header, *([label, *(one.get(at, "") for one in values)] for at, label in labels.items())])


def _point_shown(point: Any) -> str:
    """A chart keeps 15% as 0.15, and a date as a count of days."""
    value, first = point.findtext("{*}v") or "", point.getparent()[0]
    number_format = point.get("formatCode") or (first.text if first.tag.endswith("}formatCode") else None)
    if not number_format or not re.fullmatch(r"-?\d{1,15}(?:\.\d+)?(?:[eE][+-]?\d\d?)?", value):
        return value
    if re.match(r"(?i)(?:\[[^]]*\])?[dmy]", number_format) and 0 < float(value) < _LAST_DAY:
        return shown_time(_FIRST_DAY + timedelta(float(value)), number_format)
    return shown_number(float(value), number_format)


def _diagrams(slide: Any) -> Iterator[str]:
    """SmartArt keeps its words in a part of its own."""
    for relation in slide.part.rels.values():
        if relation.reltype.endswith("/diagramData") and not relation.is_external:
            for one in parse_xml(relation.target_part.blob).iterfind(".//{*}p"):
                yield writing.item(_text(one))


def _notes(slide: Any) -> list[str]:
    frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    text = "" if frame is None else _text(frame._element)
    return [writing.paragraph(f"Notes: {text}")] if text else []
