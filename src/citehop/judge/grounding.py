"""Check each claim of a draft against what this run retrieved. Every failure is reported on its claim."""

from collections.abc import Mapping

from citehop.core.moves import Cite, Draft, DraftClaim
from citehop.core.records import Evidence
from citehop.core.results import Citation, Claim
from citehop.judge.quotes import cite, locate
from citehop.language.markup import plain
from citehop.language.sentences import Span, sentence_spans
from citehop.language.terms import share_found

_LEAST_OVERLAP = 0.5


def ground(draft: Draft, evidence: Mapping[str, Evidence]) -> tuple[tuple[Claim, ...], tuple[Citation, ...]]:
    citations: dict[tuple[str, Span], Citation] = {}
    claims = []
    for claim in draft.claims:
        numbers, problems = [], [] if claim.cites else [f'"{claim.text}" cites nothing.']
        for given in claim.cites:
            found = _resolve(given, claim, evidence)
            if isinstance(found, str):
                problems.append(found)
                continue
            item, span = found
            numbers.append(citations.setdefault((item.handle, span), cite(len(citations) + 1, item, span)).number)
        claims.append(
            Claim(
                text=claim.text,
                citations=tuple(dict.fromkeys(numbers)),
                quote_found=not problems,
                supported=not problems,
                withheld=bool(problems),
                problems=tuple(problems),
            )
        )
    return tuple(claims), tuple(citations.values())


def _resolve(given: Cite, claim: DraftClaim, evidence: Mapping[str, Evidence]) -> tuple[Evidence, Span] | str:
    """The item and span that a citation points to, or what is wrong with it."""
    name = given.evidence
    items = [evidence[name]] if name in evidence else [item for item in evidence.values() if item.doc_id == name]
    if not items:
        return f"'{name}' was not retrieved in this run."
    if given.quote:
        located = ((item, span) for item in items if (span := locate(given.quote, item.text)))
        return next(located, f"The quote \"{given.quote}\" is not in '{name}'.")
    options = [(item, span) for item in items for span in sentence_spans(item.text)]
    overlaps = [share_found(claim.text, plain(item.text[slice(*span)])) for item, span in options]
    if max(overlaps, default=0) < _LEAST_OVERLAP:
        return f"Nothing in '{name}' says \"{claim.text}\"."
    return options[overlaps.index(max(overlaps))]
