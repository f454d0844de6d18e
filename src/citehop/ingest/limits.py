"""What one file may cost. Each limit is well above ordinary files; docs/limits.md states them."""

import json
from collections.abc import Callable, Sequence, Sized

from citehop.core.errors import InputError
from citehop.core.records import Document

MIB = 1 << 20

LARGEST_RECORDS = 1024 * MIB
LARGEST_BINARY = 512 * MIB
LARGEST_TEXT = 64 * MIB
LARGEST_EXTRACT = 256 * MIB
LARGEST_CODE = 4 * MIB
LARGEST_DOWNLOAD = 64 * MIB

MOST_UNPACKED = 1024 * MIB
MOST_EXPANSION = 200
FREE_EXPANSION = 32 * MIB
"""An archive that unpacks to less than this may have any ratio."""
MOST_PARTS = 20_000
MOST_CELLS = 10_000_000
DEEPEST_MARKUP = 250
MOST_LINES = 2_000_000
LONGEST_TITLE = 10_000
MOST_FIELDS = 1000
MOST_REPEATED = 64 * MIB

PARSE_SECONDS = 180
PARSE_MEMORY = 4096 * MIB

MOST_PAGES = 50_000
MOST_SITEMAPS = 500


def check_size(size: int, limit: int, subject: str = "it is") -> None:
    if size > limit:
        raise InputError(f"{subject} larger than the limit of {limit // MIB:,} MiB")


def check_archive(sizes: Sequence[int], packed: int) -> None:
    """From the size that each part declares, and that of the archive itself."""
    if len(sizes) > MOST_PARTS:
        raise InputError(f"it has more than the limit of {MOST_PARTS:,} parts")
    check_size(sum(sizes), MOST_UNPACKED, "unpacked, it is")
    if sum(sizes) > max(FREE_EXPANSION, MOST_EXPANSION * packed):
        raise InputError(f"it unpacks to more than the limit of {MOST_EXPANSION} times its size")


def check_shape(document: Document) -> None:
    """Each line costs the Markdown parser a kilobyte, and a title and fields go with every passage."""
    name, text = document.doc_id[:80], document.text
    if document.form in ("markdown", "rst", "cells") and text.count("\n") + text.count("|") > MOST_LINES:
        raise InputError(f"'{name}' has more than the limit of {MOST_LINES:,} lines and table cells")
    if len(document.title) > LONGEST_TITLE:
        raise InputError(f"the title of '{name}' is longer than the limit of {LONGEST_TITLE:,} characters")
    if len(document.fields) > MOST_FIELDS:
        raise InputError(f"'{name}' has more than the limit of {MOST_FIELDS:,} fields")


def check_repetition(document: Document, split: Callable[[Document], Sized]) -> None:
    """Fields are searched with each passage, and an outside engine stores them with each."""
    size = len(json.dumps(document.fields, ensure_ascii=False)) if document.fields else 0
    could_pass = size * len(document.text) > MOST_REPEATED  # which spares most documents a second split
    if could_pass and (passages := len(split(document))) > 1 and size * passages > MOST_REPEATED:
        raise InputError(
            f"the fields of '{document.doc_id[:80]}' go with each of its {passages:,} passages, and come to more than "
            f"the limit of {MOST_REPEATED // MIB} MiB; drop its largest fields, or cut it into several records"
        )
