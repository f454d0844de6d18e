"""PPTX: a page for each slide, under its title, with its tables, charts and speaker's notes."""

import io
from collections.abc import Iterator
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest.readers import writing
from citehop.ingest.readers.office import checked_archive, saved_at
from citehop.ingest.readers.reading import File

_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE)


def read_slides(file: File) -> list[Document]:
    archive = checked_archive(file.data)
    pages, titles, hidden = [], [], []
    slide: Any
    for number, slide in enumerate(Presentation(io.BytesIO(file.data)).slides, 1):
        if slide.element.get("show") in ("0", "false"):
            hidden.append(number)
            pages.append("")
            continue
        title = slide.shapes.title
        titles.append(writing.words(title.text) if title is not None and title.has_text_frame else "")
        body = writing.joined([*_shapes(slide.shapes, title), *_diagrams(slide), *_notes(slide)])
        named = titles[-1] or (f"Slide {number}" if body else "")
        pages.append(writing.joined([writing.heading(2, named), body]))
    if not any(pages):
        raise InputError("it has no text, only pictures or hidden slides")
    if hidden:
        file.notes.append(f"hidden slides were left out ({writing.numbers(hidden)})")
    return [file.document(writing.paged(pages), title=titles[0] or file.label, form="paged", date=saved_at(archive))]


def _shapes(shapes: Any, title: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape == title or (shape.is_placeholder and shape.placeholder_format.type in _FURNITURE):
            continue
        if shape.element.xpath("./*/p:cNvPr[@hidden='1' or @hidden='true']"):
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes, None)
        elif shape.has_text_frame:
            paragraphs = [one for one in shape.text_frame.paragraphs if one.text.strip()]
            for one in paragraphs:
                yield writing.item(one.text, one.level) if paragraphs[1:] else writing.paragraph(one.text)
        elif getattr(shape, "has_table", False):
            yield _table(shape.table)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart.element)


def _table(table: Any) -> str:
    cells = [list(row.cells) for row in table.rows]
    rows = [[cell.text for cell in row] for row in cells]
    for top, row in enumerate(cells):
        for left, cell in enumerate(row):
            for spanned in rows[top : top + cell.span_height] if cell.is_merge_origin else ():
                spanned[left : left + cell.span_width] = [cell.text] * len(spanned[left : left + cell.span_width])
    grouped = len(rows) > 2 and any(cell.is_merge_origin and 1 < cell.span_width < len(rows[0]) for cell in cells[0])
    return writing.table([writing.one_header(rows[:2]), *rows[2:]] if grouped else rows)


def _chart(chart: Any) -> Iterator[str]:
    """From the values cached in it, which every kind of chart keeps in the same way."""

    def points(series: Any, *parts: str) -> dict[str, str]:
        found = (point for part in parts for point in series.iterfind(f"{{*}}{part}//{{*}}pt"))
        return {point.get("idx"): point.findtext("{*}v") or "" for point in found}

    yield writing.paragraph(" ".join(text.text or "" for text in chart.iterfind(".//{*}title//{*}t")))
    if every := chart.findall(".//{*}ser"):
        values = [points(series, "val", "yVal") for series in every]
        labels = points(every[0], "cat", "xVal") or dict.fromkeys(values[0], "")
        header = ["", *(series.findtext("{*}tx//{*}v") or "" for series in every)]
        yield writing.table([header, *([label, *(one.get(at, "") for one in values)] for at, label in labels.items())])


def _diagrams(slide: Any) -> Iterator[str]:
    """SmartArt keeps its words in a part of its own."""
    for relation in slide.part.rels.values():
        if relation.reltype.endswith("/diagramData") and not relation.is_external:
            for one in parse_xml(relation.target_part.blob).iterfind(".//{*}p"):
                yield writing.item("".join(text.text or "" for text in one.iterfind(".//{*}t")))


def _notes(slide: Any) -> list[str]:
    frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    return [writing.paragraph(f"Notes: {frame.text}")] if frame is not None and frame.text.strip() else []
