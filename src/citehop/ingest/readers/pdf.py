"""PDF, through PDFium."""

import ctypes
import re
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from citehop.core.dates import iso_date
from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest.readers import writing
from citehop.ingest.readers.pdf_layout import laid_out
from citehop.ingest.readers.pdf_lines import page_lines
from citehop.ingest.readers.reading import File

_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
_NO_TITLE = re.compile(r"(?i)^(?:untitled|microsoft |powerpoint |slide \d|document\d*$)|\.\w{2,4}$|^\W*$")
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def read_pdf(file: File) -> list[Document]:
    with closing(_open(file.data)) as pdf:
        pages, fields, scanned = [], [], []
        for number in range(len(pdf)):
            with closing(pdf[number]) as page:
                pages.append(page_lines(page))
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
