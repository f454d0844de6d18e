"""Choose how to read the evidence for one question, and notice when it holds more than one answer."""

from citehop.answering.passages import read_list, read_section, read_steps, read_yes_no
from citehop.answering.practical import hedged, read_statements
from citehop.answering.scope import alike, out_of_scope, parallel_sections, siblings, wrong_section
from citehop.answering.spans import read_spans
from citehop.answering.survey import Survey
from citehop.answering.tables import read_table
from citehop.core.records import Evidence
from citehop.core.verdicts import Excerpt, Finding
from citehop.encoders.suite import Encoders
from citehop.questions.grammar import as_statement
from citehop.ranking.profiles import question_profile, roots
from citehop.text.markup import plain
from citehop.text.quantities import dates, quantities
from citehop.text.sentences import sentence_spans
from citehop.text.terms import term_set

_GOOD_ENOUGH = 0.55
_CONFLICT_FLOOR, _CONFLICT_CEILING = 0.1, 0.6
_DOCUMENTS_COMPARED = 4
_PARAGRAPH = 500
_ON_THE_SUBJECT = 1.0
_SECOND_LOOK_BELOW = 0.5
_SECOND_LOOK_SURE = 0.8


def read_answer(found: Survey, encoders: Encoders) -> Finding | None:
    if not found.practical:
        return _read(found, encoders, by_statement=False)
    if len(found.members[0].item.text) <= _PARAGRAPH:
        return _read(found, encoders, by_statement=True)
    if found.best_score < _ON_THE_SUBJECT:
        finding = _read(found, encoders, by_statement=True)
        return finding and hedged(finding)  # statements were fitted on brief pages
    # In prose on the very subject many sentences bear on the question, and it takes the whole passage to choose.
    finding = _read(found, encoders, by_statement=False)
    if finding and finding.probability >= _SECOND_LOOK_BELOW:
        return finding
    # To overrule the first way of reading, the second must be sure.
    second = _read(found, encoders, by_statement=True)
    return hedged(second) if second and second.probability >= _SECOND_LOOK_SURE else finding


def _read(found: Survey, encoders: Encoders, by_statement: bool) -> Finding | None:
    whole = read_steps(found, encoders, strictly=by_statement) or read_section(found)
    if whole and (whole.probability >= _GOOD_ENOUGH or not by_statement):
        return whole
    confirms = as_statement(found.question)
    if confirms and not by_statement:
        return read_yes_no(found, encoders)
    items = {member.item.handle: member.item for member in found.members}
    shapes = () if confirms or whole else (read_list(found), read_table(found))
    shaped = max(filter(None, shapes), key=lambda finding: finding.probability, default=None)
    if shaped and shaped.probability >= _GOOD_ENOUGH:
        return shaped
    read = read_statements if by_statement else read_spans
    spans = [span for span in read(found, encoders) if _in_scope(span, found.question, items)]
    if not spans or (shaped and shaped.probability > spans[0].probability):
        return shaped
    best = spans[0]
    if not _figures(best.short_answer) or found.chained:
        return best
    # Two figures for something that was not asked about are no conflict.
    is_an_answer = best.probability >= _CONFLICT_FLOOR and not best.signals.get("names_lacking")
    conflict = _with_conflict(best, found, items, encoders) if is_an_answer else None
    return conflict or _with_variants(best, found, items) or best


def _in_scope(span: Finding, question: str, items: dict[str, Evidence]) -> bool:
    excerpt = span.excerpts[-1]
    return not _figures(span.short_answer) or not (
        span.signals["out_of_scope"]
        or wrong_section(question, items[excerpt.evidence], _text(excerpt, items), items.values())
    )


def _figures(text: str | None) -> set[tuple[str, float]]:
    stated = {(quantity.dimension, quantity.value) for quantity in quantities(text or "")}
    return stated | {("date", date.ordinal) for date in dates(text or "") if date.month}


def _text(excerpt: Excerpt, items: dict[str, Evidence]) -> str:
    return plain(excerpt.text_in(items[excerpt.evidence]))


def _with_conflict(best: Finding, found: Survey, items: dict[str, Evidence], encoders: Encoders) -> Finding | None:
    """Another document that says the same of the same thing, with another figure."""
    ours, said = items[best.excerpts[-1].evidence], _text(best.excerpts[-1], items)
    short = {quantity.written for quantity in quantities(best.short_answer or "")}
    figures = {(q.dimension, q.value) for q in quantities(said) if q.written in short} or _figures(best.short_answer)
    for item in (m.item for m in found.members[:_DOCUMENTS_COMPARED] if m.item.document != ours.document):
        for start, end in sentence_spans(item.text):
            other = plain(item.text[start:end])
            if (
                _gives_another_figure(said, figures, other)
                and _on_the_same_subject(found.question, ours, said, item, other)
                and encoders.entailment.infer([(other, said)])[0].contradicted > 0.8
            ):
                excerpts = (*best.excerpts, Excerpt(evidence=item.handle, start=start, end=end))
                conflict = f"{ours.doc_id} and {item.doc_id} disagree"
                return Finding(kind="conflict", excerpts=excerpts, probability=_CONFLICT_CEILING, conflict=conflict)
    return None


def _gives_another_figure(said: str, figures: set[tuple[str, float]], other: str) -> bool:
    """Whether `other` is worded like `said`, with a figure of the same kind in place of `figures`."""
    has_rival = any(dimension in dict(figures) for dimension, _ in _figures(other) - _figures(said))
    return has_rival and not figures & _figures(other) and alike(said, other) >= 0.5


def _on_the_same_subject(question: str, ours: Evidence, said: str, theirs: Evidence, other: str) -> bool:
    asked = question_profile(question)
    matched = asked.roots & roots(f"{ours.label} {said}")
    # One word may be all that tells two rules apart, so only a sentence that is otherwise the same may lack any.
    spared = len(matched) / 3 if alike(said, other) >= 0.75 else 0
    lacks_words = len(matched - roots(f"{theirs.label} {other}")) > spared
    lacks_a_name = (asked.name_roots & matched) - roots(f"{theirs.label} {theirs.text}")
    another_case = out_of_scope(question, other, plain(theirs.text), theirs.label) or _contrasted(question, said, other)
    return not (lacks_words or lacks_a_name or another_case)


def _contrasted(question: str, said: str, other: str) -> bool:
    """Whether the two sentences are parallel statements about different things."""
    return bool(out_of_scope(question, other, f"{said}\n\n{other}")) and alike(said, other) > 0.7


def _with_variants(best: Finding, found: Survey, items: dict[str, Evidence]) -> Finding | None:
    """Where the figure depends on something that the question leaves open, such as the tier, give every case."""
    excerpt = best.excerpts[-1]
    item, said, asked = items[excerpt.evidence], _text(excerpt, items), term_set(found.question)
    cases = [other for other in siblings(said, plain(item.text)) if alike(said, other) > 0.75]
    cases = [other for other in cases if term_set(other) & asked == term_set(said) & asked]
    spans = [span for span in sentence_spans(item.text) if plain(item.text[slice(*span)]) in (said, *cases)]
    places = [(item, span) for span in spans]
    if not term_set(item.section) & asked:
        for other, span in parallel_sections(item, said, items.values()):
            same_subject = term_set(plain(other.text[slice(*span)])) & asked == term_set(said) & asked
            places += [(other, span)] * same_subject
    if len(places) < 2:
        return None
    excerpts = tuple(Excerpt(evidence=where.handle, start=start, end=end) for where, (start, end) in places)
    return Finding(kind="cases", excerpts=excerpts, probability=best.probability)
