"""Check each claim of a draft against what this run retrieved. Every failure is reported on its claim."""

from citehop.core.moves import Cite, Draft, DraftClaim
from citehop.core.records import Evidence
from citehop.core.results import Citation, Claim
from citehop.core.state import RunState
from citehop.encoders.suite import Encoders
from citehop.judge.quotes import cite, locate
from citehop.language.markup import plain, searchable
from citehop.language.quoting import as_claim
from citehop.language.sentences import Span, enclosing, sentence_spans
from citehop.language.terms import share_found

_ENTAILED = 0.5
Place = tuple[Evidence, Span]


def ground(draft: Draft, state: RunState, encoders: Encoders) -> tuple[tuple[Claim, ...], tuple[Citation, ...]]:
    citations: dict[tuple[str, Span], Citation] = {}
    claims = []
    for claim in draft.claims:
        resolved = [_resolve(given, claim, state) for given in claim.cites]
        places = [place for place in resolved if not isinstance(place, str)]
        problems = (
            [place for place in resolved if isinstance(place, str)] if resolved else [f'"{claim.text}" cites nothing.']
        )
        quote_found = not problems
        problems = problems or _unsupported(claim.text, places, state, encoders)
        numbers = [
            citations.setdefault((item.handle, span), cite(len(citations) + 1, item, span)).number
            for item, span in places
        ]
        claims.append(
            Claim(
                text=claim.text,
                citations=tuple(dict.fromkeys(numbers)),
                quote_found=quote_found,
                supported=not problems,
                withheld=bool(problems),
                problems=tuple(problems),
            )
        )
    return tuple(claims), tuple(citations.values())


def _resolve(given: Cite, claim: DraftClaim, state: RunState) -> Place | str:
    """The item and span that a citation points to, or what is wrong with it."""
    name, evidence = given.evidence, state.evidence
    items = [evidence[name]] if name in evidence else [item for item in evidence.values() if item.doc_id == name]
    if not items:
        return f"'{name}' was not retrieved in this run."
    if given.quote:
        located = ((item, span) for item in items if (span := locate(given.quote, item.text)))
        return next(located, f"The quote \"{given.quote}\" is not in '{name}'.")
    options = [(item, span) for item in items for span in sentence_spans(item.text)]
    overlaps = [share_found(claim.text, plain(item.text[slice(*span)])) for item, span in options]
    if not any(overlaps):
        return f"Nothing in '{name}' says \"{claim.text}\"."
    return options[overlaps.index(max(overlaps))]


def _unsupported(text: str, places: list[Place], state: RunState, encoders: Encoders) -> list[str]:
    item, span = places[0]
    if text.removeprefix(f"- {item.title}: ") == as_claim(item, span) and enclosing(item.text, *span) == span:
        return []
    premise = " ".join(searchable(item) for item, _ in places)
    if encoders.entailment.infer([(premise, text)])[0].entailed < _ENTAILED:
        return [f'The cited evidence does not say "{text}".']
    return []
