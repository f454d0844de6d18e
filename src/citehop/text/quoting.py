"""A source's own words, as they should stand in an answer."""

from citehop.core.records import Passage
from citehop.core.results import Citation
from citehop.text.markup import plain, readable
from citehop.text.sentences import Span
from citehop.text.tables import table_rows


def as_prose(passage: Passage) -> str:
    """The whole passage without markup, with each row of a table spelled out."""
    text, position, parts = passage.text, 0, []
    for row in table_rows(text, passage.table_header):
        parts += [plain(text[position : row.span[0]]), row.spelled_out]
        position = row.span[1]
    return "\n\n".join(part for part in [*parts, plain(text[position:])] if part.strip())


def as_claim(passage: Passage, span: Span) -> str:
    """Without markup. A table's row is spelled out, since it means nothing without its header."""
    rows = (row for row in table_rows(passage.text, passage.table_header) if row.span == span)
    return next((row.spelled_out for row in rows), None) or readable(passage.text[slice(*span)])


def as_match(passage: Passage, span: Span) -> str:
    """An item in a list of records."""
    return f"- {passage.title}: {as_claim(passage, span)}" if passage.title else as_claim(passage, span)


def bare_quote(citation: Citation) -> str:
    """A record's text field is quoted as JSON, with quotation marks of its own."""
    quote = citation.quote
    return quote[1:-1] if citation.field and quote[:1] == quote[-1:] == '"' else quote
