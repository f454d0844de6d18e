"""A few words to lead an excerpt with, where one unit answers and the reader is sure of them. Never a gate."""

import re

from citehop.answering.excerpts import Selection
from citehop.answering.selector import Candidate
from citehop.encoders.reader import AnswerSpan, Reader
from citehop.encoders.suite import Encoders
from citehop.questions.grammar import as_addressed, as_statement, asks_for_a_value
from citehop.ranking.fitted import Features
from citehop.text.quantities import quantities
from citehop.text.quoting import as_claim
from citehop.text.sentences import OPENING_VERDICT
from citehop.text.terms import NEGATION, share_found, term_set, terms

_SURE_UNIT = 0.4
_RIVAL_SHARE = 0.6
_SURE_MARGIN, _SURE_SHARE = 0.0, 0.3
_WIDEST_MARGIN = 10
_MOST_WORDS = 10
_ENTAILED, _CONTRADICTED = 0.6, 0.8


def short_answer(question: str, selection: Selection, encoders: Encoders) -> str | None:
    best, *others = selection.units
    if best.chance < _SURE_UNIT or best.unit.kind == "code":
        return None
    rivals = [other for other in others if other.chance > _RIVAL_SHARE * best.chance]
    if statement := as_statement(question):
        return None if rivals else _yes_or_no(question, statement, best, encoders)
    if not asks_for_a_value(question) or any(_is_another_case(best, rival) for rival in rivals):
        return None
    return _value(question, best, encoders)


def reader_signals(question: str, best: Candidate, reader: Reader) -> Features:
    """The reader was trained to tell a near miss from an answer, which the reranker was not."""
    if not asks_for_a_value(question) or best.unit.kind == "code":
        return {}
    margin = max((span.margin for span in _read(question, best, reader)[1]), default=-_WIDEST_MARGIN)
    return {"read": 1, "read_margin": round(min(max(margin / _WIDEST_MARGIN, -1), 1), 4)}


def _read(question: str, best: Candidate, reader: Reader) -> tuple[str, tuple[AnswerSpan, ...]]:
    text = f"{best.item.label}\n{as_claim(best.item, best.unit.span)}".strip()
    return text, reader.read([(as_addressed(question), text)])[0]


def _is_another_case(best: Candidate, rival: Candidate) -> bool:
    """One figure, item or row of several would mislead."""
    return best.unit.kind == rival.unit.kind != "prose" or bool(quantities(best.text) and quantities(rival.text))


def _value(question: str, best: Candidate, encoders: Encoders) -> str | None:
    said = as_claim(best.item, best.unit.span)
    text, spans = _read(question, best, encoders.reader)
    for span in spans[:1]:
        value = _whole_tokens(text, span.start, span.end).rpartition(" > ")[2]
        is_sure = span.margin > _SURE_MARGIN and span.share > _SURE_SHARE
        is_brief = len(value.split()) <= _MOST_WORDS and "; " not in value
        # "Not later than noon" does not answer "noon".
        drops_a_denial = NEGATION.search(text[: span.start].rpartition("\n")[2]) and not NEGATION.search(question)
        if is_sure and is_brief and value in said and not drops_a_denial and share_found(value, question) < 1:
            return value
    return None


def _whole_tokens(text: str, start: int, end: int) -> str:
    """The reader may stop inside an address, a path or an amount."""
    while start and not text[start - 1].isspace() and text[start - 1] not in '("“—':
        start -= 1
    while end < len(text) and not text[end].isspace() and text[end] not in ")\"”—'’":
        end += 1
    return text[start:end].strip(" ,;:").removesuffix(".")


def _yes_or_no(question: str, statement: str, best: Candidate, encoders: Encoders) -> str | None:
    """Only where the unit entails or plainly denies what was asked. Under a lead-in it may mean the opposite."""
    said = as_claim(best.item, best.unit.span)
    if best.unit.kind == "item":
        return None
    if (own_question := as_statement(best.item.section)) and (reply := OPENING_VERDICT.match(said)):
        # The page's "No" answers the page's question, so it carries over only if the two ask the same.
        return (
            reply[1].lower() if encoders.entailment.infer([(own_question, statement)])[0].entailed > _ENTAILED else None
        )
    inference = encoders.entailment.infer([(said, statement)])[0]
    restricts = NEGATION.search(said) or re.search(r"\b(?:only|except|unless)\b", said)
    if inference.entailed > _ENTAILED and not restricts:
        return "yes"
    # To an entailment model "no buses" contradicts "trams" too, so what is denied must be named.
    is_named = set(terms(question)[-1:]) <= term_set(said)
    return "no" if inference.contradicted > _CONTRADICTED and restricts and is_named else None
