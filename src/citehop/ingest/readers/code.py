"""Source code and configuration."""

import re

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest.readers.reading import File, Skipped

_MINIFIED_LINE = 500
_DECLARED = re.compile(rb"(?:coding[:=]\s*|encoding=[\"'])([\w.-]+)")


def read_code(file: File) -> list[Document]:
    declared = _DECLARED.search(file.data[:200])
    try:
        text = file.text(declared[1].decode() if declared else None)
    except InputError:
        if b"\0" in file.data[:4096]:  # such as a video that is named .ts
            raise Skipped("binary") from None
        raise
    if len(text) > 4 * _MINIFIED_LINE and len(text) > _MINIFIED_LINE * (text.count("\n") + 1) and _is_script(file):
        raise Skipped("minified")
    return [code_document(file, text)]


def code_document(file: File, text: str) -> Document:
    return file.document(text, title=file.name, form="code")


def _is_script(file: File) -> bool:
    return file.name.lower().endswith((".js", ".mjs", ".cjs", ".css"))
