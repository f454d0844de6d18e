"""From a run's final state to its result."""

from collections.abc import Iterable
from typing import Any

from citehop.core.moves import Gap
from citehop.core.results import Answer, Claim, SearchResult, Status
from citehop.core.state import RunState
from citehop.core.verdicts import Review
from citehop.harness.stop_rules import stop_reason

NO_ANSWER = "The sources do not settle this question."


def conclude(state: RunState) -> SearchResult:
    common: dict[str, Any] = {
        "id": state.request.id,
        "run_id": state.request.run_id,
        "stop_reason": stop_reason(state),
        "evidence": state.ranked_evidence(),
        "errors": _errors(state),
        "usage": state.usage,
    }
    if state.request.mode == "search":
        return SearchResult(**common, gaps=state.verdict.gaps)
    review = _best_review(state)
    standing = [claim for claim in review.claims if claim.supported]
    asserted = bool(standing) and review.confidence.grade != "LOW"
    status: Status = "answered" if review.complete else "partial" if asserted else "unanswered"
    question, greeting = state.question_for_user, review.remark if not review.claims else ""
    status = "needs_clarification" if question else status
    gaps = () if greeting else review.gaps
    if not gaps and status == "unanswered" and not greeting:
        reason = " ".join(review.problems) or ("confidence is too low" if standing else "no answer was given")
        gaps = (Gap(need=state.request.question, reason=reason),)
    return Answer(
        **common,
        status=status,
        supported=review.supported,
        escalate=status in ("partial", "unanswered") and not greeting,
        pending={"type": "question", "question": question} if question else None,
        text=question or (_text(standing) if asserted else greeting or NO_ANSWER),
        short_answer=review.short_answer if asserted else None,
        candidate=(review.short_answer or _text(standing)) if standing and not asserted else None,
        claims=tuple(
            claim.model_copy(update={"withheld": not (asserted and claim.supported)}) for claim in review.claims
        ),
        citations=review.citations,
        matches=state.verdict.matches,
        confidence=review.confidence,
        gaps=gaps,
    )


def _errors(state: RunState) -> list[str]:
    of_planners = [text for s in state.steps for text in (s.move.warning, s.move.failure and s.move.failure.message)]
    of_tools = [result.error for result in state.results if result.ran]
    return list(dict.fromkeys(text for text in (*of_planners, *of_tools) if text))


def _best_review(state: RunState) -> Review:
    """The last draft, unless a retry lost what an earlier one had established."""
    reviews = [step.review for step in reversed(state.steps) if step.review]
    usable = (r for r in reviews if r.confidence.grade != "LOW" and any(claim.supported for claim in r.claims))
    return next(usable, reviews[0] if reviews else Review(gaps=state.verdict.gaps))


def _text(claims: Iterable[Claim]) -> str:
    parts = [f"{claim.text} {''.join(f'[{number}]' for number in claim.citations)}".rstrip() for claim in claims]
    return ("\n" if any("\n" in part or part.startswith(("- ", "1. ")) for part in parts) else " ").join(parts)
