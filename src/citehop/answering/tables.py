"""Answers from tables: a cell by its row and column, or the rows that have something.

No labelled set covers these, so their probabilities are rules of thumb and are marked uncalibrated.
"""

import re

from citehop.answering.passages import DENIAL, considered, finding_in
from citehop.answering.survey import Survey
from citehop.core.verdicts import Excerpt, Finding
from citehop.questions.grammar import wanted_type
from citehop.questions.requests import topics
from citehop.ranking.fitted import sigmoid
from citehop.ranking.pool import Member
from citehop.ranking.profiles import question_profile, roots
from citehop.text.markup import plain
from citehop.text.quantities import MONEY, quantities
from citehop.text.ranges import gives_figure, holds_figure
from citehop.text.tables import Row, table_rows

_TABLES_READ = 5
_LONGEST_SHORT = 60
_EVERY_WORD_MET = 0.75
_WHICH_HAS = re.compile(
    r"(?:which|what) ([a-z-]+) (?:includes?|ha(?:s|ve)|offers?|comes? with|supports?|gives?|allows?) (.+)", re.I
)
_TICKS = re.compile(r"yes|included|[✓✔✅]\W*", re.IGNORECASE)
_PRICES = roots("price cost fee charge")
_FRAMING = roots("get much many")


def read_table(found: Survey) -> Finding | None:
    options: list[tuple[float, Finding]] = []
    for member in considered(found, _TABLES_READ):
        rows = table_rows(member.item.text, member.item.table_header)
        options += filter(None, [_rows_that_have(found.question, member, rows)])
        by_range = not any(gives_figure(row, found.question) for row in rows)
        options += filter(None, (_cell(found.question, member, row, by_range) for row in rows))
    return max(options, key=lambda option: option[0])[1] if options else None


def is_named(asked: frozenset[str], cell: str) -> bool:
    cell_roots = roots(cell)
    return bool(cell_roots) and len(cell_roots & asked) / len(cell_roots) > 0.6


def _cell(question: str, member: Member, row: Row, by_range: bool) -> tuple[float, Finding] | None:
    """The cell whose row and column the question names, with its merit. A figure names the range that it falls in."""
    asked, item = question_profile(question), member.item
    around = roots(f"{item.label} {plain(item.text.partition('|')[0])}")
    in_range = by_range and holds_figure(row, question)
    figure = question[slice(*quantities(question)[0].span)] if in_range else ""
    named = [0] if figure else [at for at, cell in enumerate(row.cells) if is_named(asked.roots, cell)]
    named = [at for at in named if figure or not _is_another_measure(question, row.cells[at])]
    others = [at for at, cell in enumerate(row.cells) if at not in named and cell]
    if not named or not others:
        return None
    keys = roots(figure or " ".join(row.cells[at] for at in named))
    sought = asked.roots - keys | (_PRICES if "price" in topics(question) else set())
    column = max(others, key=lambda at: _column_fit(sought, row.header[at]))
    if len(others) > 1 and not _column_fit(sought, row.header[column])[0]:
        return None
    keys |= _PRICES | roots("much") if _PRICES & sought & roots(row.header[column]) else set()
    if wanted_type(question) == "number" and not any(map(str.isdigit, row.cells[column])):
        return None
    own = asked.share(keys | roots(row.header[column]))
    known = keys | roots(" ".join(row.header)) | around | (_FRAMING if figure else set())
    short = row.cells[column] if len(row.cells[column]) < _LONGEST_SHORT else None
    fit = asked.share(known) ** 1.5 * _relevance(member) * (1 if short else 0.85)
    if own < 0.3 or (named[0] > 1 and not short):
        return None
    return own + fit, finding_in("table", member, row.span, fit, short)


def _rows_that_have(question: str, member: Member, rows: list[Row]) -> tuple[float, Finding] | None:
    """For "Which plans include phone support?", each row with "phone" under Support, or a tick under that name."""
    if not (asking := _WHICH_HAS.match(question)) or DENIAL.search(question):
        return None
    kind, wanted = roots(asking[1]), roots(asking[2])

    def has_it(header: str, cell: str) -> bool:
        is_stated = wanted & roots(cell) or _TICKS.fullmatch(cell)
        return bool(is_stated) and wanted <= roots(f"{header} {cell}") and not DENIAL.search(cell)

    having = [row for row in rows if kind & roots(row.header[0]) and any(map(has_it, row.header[1:], row.cells[1:]))]
    if not wanted or not having:
        return None
    fit = max(_relevance(member), _EVERY_WORD_MET)
    finding = finding_in("table", member, having[0].span, fit, "; ".join(r.cells[0] for r in having))
    excerpts = tuple(Excerpt(evidence=member.item.handle, start=row.span[0], end=row.span[1]) for row in having)
    return 1 + fit, finding.model_copy(update={"excerpts": excerpts})


def _is_another_measure(question: str, cell: str) -> bool:
    """The 5 in "5 gateways" does not name the cell "5%"."""
    symbolic = {one.dimension for one in quantities(cell)} & {"percent", *MONEY}
    return bool(symbolic - {one.dimension for one in quantities(question)})


def _relevance(member: Member) -> float:
    return sigmoid(member.blend / 2 + 3)


def _column_fit(asked: frozenset[str], header: str) -> tuple[int, int]:
    return len(asked & roots(header)), -len(roots(header))
