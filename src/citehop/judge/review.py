"""Review a draft: do its claims stand, does it meet every need, and how likely is it to be right?"""

from collections.abc import Sequence
from typing import NamedTuple

from citehop.core.moves import Cite, Draft, Gap
from citehop.core.results import Citation, Claim, Confidence, Grade
from citehop.core.state import RunState
from citehop.core.verdicts import Finding, NeedStatus, Review
from citehop.encoders.suite import Encoders
from citehop.judge.checks.grounding import USER, Grounding
from citehop.judge.checks.short_answers import short_answer_problem, with_verdicts_checked
from citehop.judge.checks.writes import confirmed_writes
from citehop.judge.signals import confidence_signals
from citehop.questions.grammar import wanted_type
from citehop.questions.requests import action_of
from citehop.ranking.fitted import sigmoid
from citehop.text.quantities import dates, quantities
from citehop.text.terms import share_found, term_set

HIGH = 0.8
"""Answers from here up to 1 are right about nine times in ten."""
_UNCALIBRATED_CEILING = 0.79
_UNADDRESSED = "the answer does not address this"


class _Chance(NamedTuple):
    probability: float
    calibrated: bool = False
    signals: dict[str, float] = {}


def review_draft(draft: Draft, state: RunState, encoders: Encoders, threshold: float, as_fitted: bool) -> Review:
    request, verdict = state.request, state.verdict
    claims, citations = Grounding(state, encoders.entailment).check(draft)
    claims = claims if _by_builtin(state) else with_verdicts_checked(claims, request, encoders.entailment)
    from_sources = {citation.number: citation for citation in citations if citation.evidence != USER}
    standing = [claim for claim in claims if claim.supported and from_sources.keys() & claim.citations]
    quoted = [from_sources[number] for claim in standing for number in claim.citations if number in from_sources]

    def refitted(chance: _Chance, need: str, finding: Finding | None) -> _Chance:
        if not chance.probability or not standing or (finding and finding.conflict):
            return chance
        own = finding if _by_builtin(state) else None
        signals = confidence_signals(chance.probability, need, own, standing, quoted, state)
        if request.calibration and (probability := request.calibration.probability(signals)) is not None:
            return _Chance(probability, True, signals)
        return _Chance(chance.probability, chance.calibrated and as_fitted, signals)

    found = verdict.finding
    chances = [refitted(_Chance(found.probability), request.question, found)] if found else []
    gaps, weighed = list(draft.gaps), []
    for status in verdict.needs:
        if status.need.kind == "constraint":
            gaps += _gaps(status, state) if status.state != "covered" else []
        elif not any(status.need.id in other.need.after and _subsumes(other, status) for other in verdict.needs):
            chance = _chance(status, draft, standing, quoted, state, encoders)
            chances.append(refitted(chance, status.need.text, status.finding))
            weighed += [(status.finding, chances[-1].probability >= threshold)] if status.finding else []
            if chances[-1].probability < threshold or status.state == "conflict":
                gaps += _gaps(
                    status, state, "confidence is too low" if chance.probability >= threshold else _UNADDRESSED
                )
    if request.calibration and _by_builtin(state) and (trimmed := _without_doubted(draft, weighed, state)):
        return review_draft(trimmed, state, encoders, threshold, as_fitted)
    short, problem = draft.short_answer if all(claim.supported for claim in claims) else None, None
    if short and not _by_builtin(state):
        said = " ".join(claim.text for claim in standing)
        problem = short_answer_problem(short, said, request.question, encoders.entailment, request.today)
    confidence, signals = (
        _confidence(chances, threshold, whole=not gaps) if standing and chances else (Confidence(), {})
    )
    return Review(
        claims=claims,
        citations=citations,
        short_answer=None if problem else short,
        short_answer_problem=problem,
        remark=draft.remark,
        gaps=tuple(dict.fromkeys(gaps)),
        confidence=confidence,
        signals=signals,
    )


def _confidence(chances: list[_Chance], threshold: float, whole: bool) -> tuple[Confidence, dict[str, float]]:
    """That of the weakest part that is asserted, and its signals. The weights were fitted on answers of one part."""
    chances = sorted(chances, key=lambda chance: chance[:2])
    weakest, *others = [chance for chance in chances if chance.probability >= threshold] or chances[-1:]
    probability, calibrated = weakest.probability, weakest.calibrated and not others
    grade: Grade = "HIGH" if calibrated and whole and probability >= HIGH else "MEDIUM"
    grade = "LOW" if probability < threshold else grade
    return Confidence(grade=grade, probability=round(probability, 4), calibrated=calibrated), weakest.signals


def _without_doubted(draft: Draft, weighed: Sequence[tuple[Finding, bool]], state: RunState) -> Draft | None:
    """A calibration may doubt one part that the judge took as covered. It must not go out beside a sure one."""

    def quotes(findings: Sequence[Finding]) -> set[Cite]:
        excerpts = (excerpt for finding in findings for excerpt in finding.excerpts)
        return {Cite(evidence=e.evidence, quote=e.text_in(state.evidence[e.evidence])) for e in excerpts}

    sure = [finding for finding, is_sure in weighed if is_sure]
    doubted = quotes([finding for finding, is_sure in weighed if not is_sure]) - quotes(sure)
    claims = tuple(claim for claim in draft.claims if doubted.isdisjoint(claim.cites))
    if not sure or len(claims) == len(draft.claims):
        return None
    short = draft.short_answer and "; ".join(dict.fromkeys(f.short_answer for f in sure if f.short_answer))
    return draft.model_copy(update={"claims": claims, "short_answer": short or None})


def _by_builtin(state: RunState) -> bool:
    return state.steps[-1].move.planner == "builtin"


def _subsumes(later: NeedStatus, earlier: NeedStatus) -> bool:
    """A link or a comparison's side is only a step: answering the need that uses it answers it too."""
    return earlier.need.kind == "link" or len(later.need.after) > 1


def _gaps(status: NeedStatus, state: RunState, otherwise: str = _UNADDRESSED) -> list[Gap]:
    """The steps that the need still waits on, or else the need itself."""
    waiting = [s for s in state.verdict.needs if s.need.id in status.need.after and s.state != "covered"]
    named = [s for s in waiting if s.need.kind == "fact" and _subsumes(status, s)] or [status]
    return [Gap(need=s.need.text, reason=s.reason or otherwise) for s in named]


def _chance(
    status: NeedStatus,
    draft: Draft,
    standing: Sequence[Claim],
    quoted: Sequence[Citation],
    state: RunState,
    encoders: Encoders,
) -> _Chance:
    """That the draft answers this need rightly."""
    if not standing:
        return _Chance(0)
    finding, said = status.finding, " ".join(claim.text for claim in standing)
    if action_of(status.need.text, state.request.write_tools) and state.request.other_tools:
        written = {item.handle for result in confirmed_writes(state) for item in result.evidence}
        reported = finding and finding.kind == "write" and any(citation.evidence in written for citation in quoted)
        return _Chance(finding.probability if finding and reported else 0)
    if finding and _restates(finding, quoted, state):
        return _Chance(finding.probability, finding.calibrated)
    if _by_builtin(state):
        return _Chance(0)
    wants_figure = wanted_type(status.need.text) in ("number", "date")
    if wants_figure and not quantities(said) and not dates(said):
        return _Chance(0.2)
    logit = encoders.reranker.score([(status.need.text, said)])[0]
    chance = sigmoid(logit / 3 + 3 * share_found(status.need.text, said) + wants_figure)
    if finding and finding.short_answer and status.state == "covered":
        agrees = term_set(finding.short_answer) & term_set(f"{draft.short_answer or ''} {said}")
        chance = max(chance, finding.probability) if agrees else chance * (1 - finding.probability / 2)
    chance *= 0.8 + 0.2 * min(claim.score or 0 for claim in standing)
    return _Chance(min(chance, _UNCALIBRATED_CEILING))


def _restates(finding: Finding, quoted: Sequence[Citation], state: RunState) -> bool:
    """Whether the draft is the judge's own reading, to which the fitted probability applies."""
    quotes = {(citation.evidence, citation.quote) for citation in quoted}
    wanted = {(e.evidence, e.text_in(state.evidence[e.evidence])) for e in finding.excerpts}
    return _by_builtin(state) and wanted <= quotes
