"""DOCX, as it reads with its tracked changes accepted."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.parser import parse_xml

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest.readers import writing
from citehop.ingest.readers.numbering import Numbering, W, setting
from citehop.ingest.readers.office import checked_archive, saved_at
from citehop.ingest.readers.reading import File

_UNREAD = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"})
_CHARACTERS = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_ON = ("", "1", "true", "on")


def read_word(file: File) -> list[Document]:
    archive = checked_archive(file.data)
    package: Any = docx.Document(io.BytesIO(file.data))
    parts: dict[str, list[Any]] = {}
    for relation in package.part.rels.values():
        kind = relation.reltype.rpartition("/")[2]
        if kind in ("numbering", "footnotes", "endnotes", "header", "footer") and not relation.is_external:
            parts.setdefault(kind, []).append(parse_xml(relation.target_part.blob))
    reader = _Reader(package.styles.element, parts)
    body = writing.joined(reader.blocks(package.element.body))
    margins = [block for kind in ("header", "footer") for part in parts.get(kind, []) for block in reader.blocks(part)]
    margins = [block for block in dict.fromkeys(margins) if len(re.findall(r"[^\W\d]", block)) > 6]
    if not body and not margins:
        raise InputError("it has no text (is it all pictures?)")
    text = writing.joined([body, *([writing.heading(1, "Page header and footer"), *margins] if margins else [])])
    title = reader.title or writing.words(package.core_properties.title or "") or reader.opening or file.label
    return [file.document(text, title=title, form="converted", date=saved_at(archive))]


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _within(element: Any, *names: str) -> Iterator[Any]:
    """The nearest descendants of these kinds, through content controls and other wrappers."""
    for child in element:
        if _name(child) in names:
            yield child
        elif _name(child) not in _UNREAD:
            yield from _within(child, *names)


class _Reader:
    def __init__(self, styles: Any, parts: dict[str, list[Any]]) -> None:
        self.title = self.opening = ""
        self._begun = False
        self._styles = {style.get(f"{W}styleId"): style for style in styles.iterfind(f"{W}style")}
        self._numbering = Numbering(next(iter(parts.get("numbering", [])), None))
        self._notes = {
            (f"{_name(note)}Reference", note.get(f"{W}id")): note
            for part in (*parts.get("footnotes", []), *parts.get("endnotes", []))
            for note in part
        }

    def blocks(self, container: Any) -> Iterator[str]:
        for element in _within(container, "p", "tbl"):
            yield from self._paragraph(element) if _name(element) == "p" else self._table(element)

    def _paragraph(self, paragraph: Any) -> Iterator[str]:
        """Then its text boxes and footnotes."""
        asides: list[Any] = []
        text = writing.words("".join(self._runs(paragraph, asides)))
        lineage = self._lineage(paragraph)

        def inherited(path: str) -> str | None:
            return next((value for one in lineage if (value := setting(one, path)) is not None), None)

        style, list_id = (inherited("name") or "").lower(), inherited("pPr/numPr/numId")
        depth = min(int(inherited("pPr/numPr/ilvl") or 0), 8)
        label = self._numbering.next_label(list_id, depth) if list_id not in (None, "0") and list_id else ""
        named = re.fullmatch(r"heading (\d)", style)
        level = int(named[1]) if named else int(inherited("pPr/outlineLvl") or 9) + 1
        if style == "title" and text:
            self.title = self.title or text
            yield writing.heading(1, text)
        elif level < 10 and text:
            self.opening = self.opening or ("" if self._begun else text)
            yield writing.heading(level + 1, f"{label.strip('-')} {text}")
        elif not style.startswith("toc "):
            yield writing.item(text, depth, label) if label else writing.paragraph(text)
        self._begun = self._begun or bool(text)
        for aside in asides:
            yield from self.blocks(aside)

    def _lineage(self, paragraph: Any) -> list[Any]:
        lineage, style = [paragraph], self._styles.get(setting(paragraph, "pPr/pStyle"))
        while style is not None and style not in lineage:
            lineage.append(style)
            style = self._styles.get(setting(style, "basedOn"))
        return lineage

    def _runs(self, element: Any, asides: list[Any]) -> Iterator[str]:
        for child in element:
            name = _name(child)
            if name == "t":
                yield child.text or ""
            elif name in _CHARACTERS:
                yield _CHARACTERS[name]
            elif name == "txbxContent":
                asides.append(child)
            elif (name, child.get(f"{W}id")) in self._notes:
                asides.append(self._notes.pop((name, child.get(f"{W}id"))))
            elif name == "r" and setting(child, "rPr/vertAlign") == "superscript":
                yield writing.raised("".join(self._runs(child, asides)))
            elif name not in _UNREAD and not (name == "r" and setting(child, "rPr/vanish") in _ON):
                yield from self._runs(child, asides)

    def _table(self, table: Any) -> Iterator[str]:
        found = [row for row in _within(table, "tr") if setting(row, "trPr/del") is None]
        cells = [list(_within(row, "tc")) for row in found]
        if all(len(row) < 2 for row in cells):  # a box around ordinary text
            yield from (block for row in cells for cell in row for block in self.blocks(cell))
            return
        rows: list[list[str]] = []
        for row, in_row in zip(found, cells, strict=True):
            texts = [""] * min(int(setting(row, "trPr/gridBefore") or 0), 64)
            for cell in in_row:
                continued = setting(cell, "tcPr/vMerge") in ("", "continue") and rows and len(texts) < len(rows[-1])
                text = rows[-1][len(texts)] if continued else writing.in_cell(self.blocks(cell))
                texts += [text] * min(int(setting(cell, "tcPr/gridSpan") or 1), 64)
            rows.append(texts)
        marked = next((at for at, row in enumerate(found) if setting(row, "trPr/tblHeader") not in _ON), 0)
        yield from writing.titled_table(rows, marked)
