"""PDF, through PDFium."""

import re
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from citehop.core.dates import iso_date
from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest.readers import writing
from citehop.ingest.readers.pdf_columns import in_reading_order
from citehop.ingest.readers.pdf_fields import fields_on
from citehop.ingest.readers.pdf_forms import with_fields
from citehop.ingest.readers.pdf_layout import Line, laid_out
from citehop.ingest.readers.pdf_lines import page_lines
from citehop.ingest.readers.pdf_marks import Marks
from citehop.ingest.readers.reading import File

_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
_NO_TITLE = re.compile(r"(?i)^(?:untitled|microsoft |powerpoint |slide \d|document\d*$)|\.\w{2,4}$|^\W*$")
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def read_pdf(file: File) -> list[Document]:
    with closing(_open(file.data)) as pdf:
        pages, scanned = [], []
        if pdf.get_formtype() in (raw.FORMTYPE_ACRO_FORM, raw.FORMTYPE_XFA_FOREGROUND):
            pdf.init_forms()
        for number in range(len(pdf)):
            with closing(pdf[number]) as page:
                pages.append(_lines_of(page, pdf.formenv))
                if not pages[-1] and next(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), None):
                    scanned.append(number + 1)
        stated = {key: _metadata(pdf, key) for key in ("Title", "ModDate", "CreationDate")}
    characters = "".join(line.text for lines in pages for line in lines)
    if not characters:
        raise InputError("it is a scan with no text; run OCR on it" if scanned else "it is empty: no page has any text")
    if len(_UNMAPPED.findall(characters)) > 0.3 * len(characters):
        raise InputError("its fonts do not say which letters they draw, so it has no usable text; run OCR on it")
    if scanned:
        file.notes.append(f"some pages are pictures with no text ({writing.numbers(scanned)}); run OCR to index them")
    text, opening = laid_out(pages)
    title = opening or ("" if _NO_TITLE.search(stated["Title"]) else stated["Title"][:200]) or file.label
    day = _DATE.match(stated["ModDate"] or stated["CreationDate"])
    return [file.document(text, title=title, form="paged", date=iso_date("-".join(day.groups())) if day else None)]


def _lines_of(page: Any, form: Any) -> list[Line]:
    marks, fields = Marks(page), fields_on(page, form)
    is_form = bool(fields or marks.boxes)
    lines = page_lines(page, marks, by_word=is_form)
    return in_reading_order(with_fields(lines, fields, marks.boxes) if is_form else lines)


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
