"""The chance that an answer in a planner's own words is right for one need."""

import re
from collections.abc import Sequence

from citehop.core.events import RunStarted
from citehop.core.results import Citation, Claim
from citehop.core.state import RunState
from citehop.core.verdicts import Finding, NeedStatus
from citehop.encoders.reranker import Reranker
from citehop.questions.grammar import wanted_type
from citehop.questions.inquiry import inquiry_of
from citehop.ranking.fitted import Features
from citehop.text.markup import plain, searchable
from citehop.text.quantities import dates, quantities
from citehop.text.terms import NEGATION, share_found, term_set

_QUESTION = re.compile(r"[?？؟]")
_ASKS = re.compile(r"[?？؟]|\b(?:confirm|reply|let me know)\b", re.IGNORECASE)
_LIMITS = re.compile(r"\b(?:only|unable|unfortunately|sorry|instead|ineligible|non-?\w+able)\b", re.IGNORECASE)


def answers_the_assistant(request: RunStarted) -> bool:
    """As "yes please" does. Such a message has no subject that a reply could be matched with."""
    asked = [message for message in request.history[-1:] if message.role == "assistant"]
    return bool(asked and _ASKS.search(asked[0].content)) and not is_question(request.question)


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def holds_back(said: str) -> bool:
    """Whether a reply to a command turns it down or asks something first, and does not just pass over it."""
    return bool(NEGATION.search(said) or _LIMITS.search(said) or _ASKS.search(said))


def reply_features(
    status: NeedStatus,
    claims: Sequence[Claim],
    standing: Sequence[Claim],
    quoted: Sequence[Citation],
    state: RunState,
    reranker: Reranker,
) -> Features:
    """The quotes speak for a reply that is in other words, or in another language, than the question."""
    need = inquiry_of(state.request).with_topic(status.need.text)
    said = plain(" ".join(claim.text for claim in standing))
    quotes = plain(" ".join(dict.fromkeys(citation.quote for citation in quoted)))
    cited = [state.evidence[handle] for handle in dict.fromkeys(citation.evidence for citation in quoted)]
    wants_figure = wanted_type(need) in ("number", "date")
    return {
        "rerank": max(reranker.score([(need, text) for text in dict.fromkeys((said, quotes))])),
        "covers": share_found(need, f"{said} {quotes}"),
        "passage_covers": share_found(need, " ".join(map(searchable, cited))),
        "relevance": max(state.verdict.relevance.get(item.handle, 0) for item in cited),
        "from_record": any(item.doc_id is None for item in cited),
        "lacks_figure": wants_figure and not quantities(said) and not dates(said),
        "support": min(claim.score or 0 for claim in standing),
        "removed": sum(not claim.supported for claim in claims) / len(claims),
        **_beside(status.finding, said, quoted, state),
    }


def _beside(finding: Finding | None, said: str, quoted: Sequence[Citation], state: RunState) -> Features:
    """How the reply stands to what the judge itself read, weighed by how sure the judge was."""
    if not finding or not finding.excerpts:
        return {}
    read = [(excerpt.evidence, excerpt.text_in(state.evidence[excerpt.evidence])) for excerpt in finding.excerpts]
    shared = any(
        one.evidence == handle and (one.quote in text or text in one.quote) for one in quoted for handle, text in read
    )
    short = term_set(finding.short_answer or "")
    return {
        "found_there" if shared else "found_elsewhere": finding.probability,
        "same_answer" if short & term_set(said) else "other_answer": finding.probability * bool(short),
    }
