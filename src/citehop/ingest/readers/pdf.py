"""PDF: each page's lines and where they stand, from PDFium."""

import ctypes
import math
import re
from contextlib import closing
from typing import Any
from unicodedata import normalize

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest.readers import writing
from citehop.ingest.readers.dates import iso_date
from citehop.ingest.readers.pdf_layout import CELL_GAP, Cell, Line, laid_out
from citehop.ingest.readers.reading import File

_LINE = re.compile("[^\r\n\ufffe\x02]+[\ufffe\x02]?")
"""PDFium marks a hyphen at the end of a line with one of these two, and leaves out the line break."""
_LIGATURES = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
_NO_TITLE = re.compile(r"(?i)^(?:untitled|microsoft |powerpoint |slide \d|document\d*$)|\.\w{2,4}$|^\W*$")
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_WORD = re.compile(r"\S+")


def read_pdf(file: File) -> list[Document]:
    with closing(_open(file.data)) as pdf:
        pages, fields, scanned = [], [], []
        for number in range(len(pdf)):
            with closing(pdf[number]) as page:
                pages.append(_lines(page))
                fields.append(_form_values(page))
                if not pages[-1] and next(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), None):
                    scanned.append(number + 1)
        stated = {key: _metadata(pdf, key) for key in ("Title", "ModDate", "CreationDate")}
    characters = "".join(line.text for lines in pages for line in lines)
    if not characters and not any(fields):
        raise InputError("it is a scan with no text; run OCR on it" if scanned else "it is empty: no page has any text")
    if len(_UNMAPPED.findall(characters)) > 0.3 * len(characters):
        raise InputError("its fonts do not say which letters they draw, so it has no usable text; run OCR on it")
    if scanned:
        file.notes.append(f"some pages are pictures with no text ({writing.numbers(scanned)}); run OCR to index them")
    text, opening = laid_out(pages, fields)
    title = opening or ("" if _NO_TITLE.search(stated["Title"]) else stated["Title"][:200]) or file.label
    day = _DATE.match(stated["ModDate"] or stated["CreationDate"])
    return [file.document(text, title=title, form="paged", date=iso_date("-".join(day.groups())) if day else None)]


def _open(data: bytes) -> Any:
    if not data:
        raise InputError("it is empty")
    if b"%PDF-" not in data[:1024]:
        raise InputError("it is not a PDF")
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("it is protected by a password") from None
        if error.err_code == raw.FPDF_ERR_SUCCESS:
            raise InputError("it is empty: it has no pages") from None
        raise InputError("it is damaged" if b"%%EOF" in data[-2048:] else "it is truncated") from None
    if b"%%EOF" not in data.rstrip(b"\0")[-2048:] and not raw.FPDF_DocumentHasValidCrossReferenceTable(pdf):
        pdf.close()
        raise InputError("it is truncated")  # PDFium would give what it can salvage, as if that were all
    return pdf


def _metadata(pdf: Any, key: str) -> str:
    try:
        return writing.words(pdf.get_metadata_value(key))
    except UnicodeError:
        return ""


def _lines(page: Any) -> list[Line]:
    with closing(page.get_textpage()) as layer:
        handle, box, count = layer.raw, raw.FS_RECTF(), layer.count_chars()
        text = layer.get_text_range(errors="replace")
        if len(text) != count:  # offsets into the text must be those of the characters
            codes = (raw.FPDFText_GetUnicode(handle, at) for at in range(count))
            text = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)

        def edges(at: int) -> tuple[float, float]:
            raw.FPDFText_GetLooseCharBox(handle, at, box)
            return box.left, box.right

        lines = []
        for match in _LINE.finditer(text):
            if not (spans := [word.span() for word in _WORD.finditer(text, *match.span())]):
                continue
            samples = (spans[0][0], spans[len(spans) // 2][0], spans[-1][0])
            size, bottom = sorted(_size_and_baseline(handle, at) for at in samples)[1]
            cells: list[Cell] = []
            for start, end in spans:
                word, left, right = (
                    _letters(_with_exponent(handle, text, start, end)),
                    edges(start)[0],
                    edges(end - 1)[1],
                )
                if cells and left - cells[-1].right < CELL_GAP * size:
                    cells[-1] = Cell(f"{cells[-1].text} {word}", cells[-1].left, right)
                else:
                    cells.append(Cell(word, left, right))
            lines.append(Line(cells, bottom, size, all(_is_bold(handle, at) for at in samples)))
    return lines


def _size_and_baseline(handle: Any, at: int) -> tuple[float, float]:
    """Many programs set every font at one point, and scale it."""
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(handle, at, matrix)
    raw.FPDFText_GetCharOrigin(handle, at, x, y)
    return abs(raw.FPDFText_GetFontSize(handle, at)) * math.hypot(matrix.c, matrix.d), y.value


def _with_exponent(handle: Any, text: str, start: int, end: int) -> str:
    """A power or a footnote mark must not lengthen the figure that it follows."""
    if end - start < 2 or not text[end - 1].isdigit():
        return text[start:end]
    (size, baseline), cut = _size_and_baseline(handle, start), end
    while cut > start + 1 and _size_and_baseline(handle, cut - 1)[1] > baseline + 0.2 * size:
        cut -= 1
    return text[start:cut] + writing.raised(text[cut:end])


def _letters(word: str) -> str:
    if word.isascii():
        return word.replace("\x02", "\ufffe")
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x02", "\ufffe")
    return _LIGATURES.sub(lambda match: normalize("NFKC", match[0]), word)


def _is_bold(handle: Any, at: int) -> bool:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(handle, at, name, len(name), None)
    return bool(re.search(rb"(?i)bold|black|heavy|cmbx", name.value))


def _form_values(page: Any) -> list[str]:
    """What was typed into a form is no part of the page's text."""

    def entry(annotation: Any, key: bytes) -> str:
        buffer = ctypes.create_string_buffer(raw.FPDFAnnot_GetStringValue(annotation, key, None, 0))
        raw.FPDFAnnot_GetStringValue(annotation, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
        return writing.words(buffer.raw.decode("utf-16-le", "replace"))

    values = []
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, at)
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET and entry(annotation, b"V") not in ("", "Off"):
            name = entry(annotation, b"TU") or entry(annotation, b"T")
            values.append(writing.item(f"{name}: {entry(annotation, b'V')}".removeprefix(": ")))
        raw.FPDFPage_CloseAnnot(annotation)
    return values
