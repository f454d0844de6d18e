"""A claim that rests on a pipeline's answer is given that pipeline's own citations."""

from collections.abc import Iterable

from citehop.core.markers import Reference
from citehop.core.pipelines import answer_in
from citehop.core.records import Evidence
from citehop.core.results import Citation
from citehop.judge.checks.quotes import cite
from citehop.text.sentences import Span


def passed_on(item: Evidence, span: Span, evidence: Iterable[Evidence]) -> list[Citation]:
    """Not yet numbered. There are none for other evidence, or where the answer cites nothing."""
    answer = answer_in(item)
    parts = [part for part in answer.parts if part.start < span[1] and span[0] < part.end] if answer else []
    return [_citation(reference, item, evidence) for part in parts for reference in part.references]


def _citation(reference: Reference, item: Evidence, evidence: Iterable[Evidence]) -> Citation:
    """Into the passage itself, where the run holds it."""
    quote = reference.quote
    for passage in evidence if quote and reference.doc_id else ():
        if passage.doc_id == reference.doc_id and (start := passage.text.find(quote)) >= 0:
            return cite(0, passage, (start, start + len(quote)))
    return Citation(**reference.model_dump(exclude={"number"}), number=0, evidence=item.handle, source=item.source)
