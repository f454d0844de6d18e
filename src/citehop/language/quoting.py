"""A source's own words, as they should stand in an answer."""

from citehop.core.records import Passage
from citehop.language.markup import readable
from citehop.language.sentences import Span
from citehop.language.tables import table_rows


def as_claim(passage: Passage, span: Span) -> str:
    """Without markup. A table's row is spelled out, since it means nothing without its header."""
    rows = (row for row in table_rows(passage.text, passage.table_header) if row.span == span)
    return next((row.spelled_out for row in rows), None) or readable(passage.text[slice(*span)])
