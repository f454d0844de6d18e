"""Review a draft: do its claims stand, does it meet every need, and how likely is it to be right?"""

import math
from collections.abc import Sequence

from citehop.core.moves import Draft, Gap
from citehop.core.results import Citation, Claim, Confidence, Grade
from citehop.core.state import RunState
from citehop.core.verdicts import Finding, NeedStatus, Review
from citehop.encoders.suite import Encoders
from citehop.judge.grounding import USER, Grounding
from citehop.judge.short_answers import short_answer_problem, with_verdict_checked
from citehop.language.quantities import dates, quantities
from citehop.language.questions import wanted_type
from citehop.language.terms import share_found, term_set
from citehop.ranking.fitted import sigmoid

HIGH = 0.8
"""Answers from here up to 1 are right about nine times in ten."""
_UNCALIBRATED_CEILING = 0.79


def review_draft(draft: Draft, state: RunState, encoders: Encoders, threshold: float, as_fitted: bool) -> Review:
    claims, citations = Grounding(state, encoders.entailment).check(draft)
    claims = claims if _by_builtin(state) else with_verdict_checked(claims, state.request, encoders.entailment)
    from_sources = {citation.number for citation in citations if citation.evidence != USER}
    standing = [claim for claim in claims if claim.supported and from_sources.intersection(claim.citations)]
    verdict = state.verdict
    quoted = [c for c in citations if any(c.number in claim.citations for claim in standing)]
    chances: list[tuple[float, bool]] = []
    gaps: list[Gap] = []
    for status in verdict.needs:
        if status.need.kind == "constraint":
            gaps += [Gap(need=status.need.text, reason=status.reason)] * (status.state != "covered")
        elif not any(status.need.id in other.need.after and _subsumes(other, status) for other in verdict.needs):
            chance = _chance(status, draft, standing, quoted, state, encoders)
            chances.append(chance)
            if chance[0] < threshold or status.state == "conflict":
                gaps += _gaps(status, state)
    if verdict.finding and standing:
        chances.append((verdict.finding.probability, False))
    believed = [chance for chance in chances if chance[0] >= threshold] or sorted(chances)[-1:]
    probability = (
        round(math.prod(chance for chance, _ in believed) ** (1 / len(believed)), 4) if standing and believed else None
    )
    grade: Grade = "LOW" if probability is None or probability < threshold else "MEDIUM"
    calibrated = as_fitted and probability is not None and len(believed) == 1 and believed[0][1]
    short, problem = draft.short_answer if all(claim.supported for claim in claims) else None, None
    if short and not _by_builtin(state):
        said = " ".join(claim.text for claim in standing)
        problem = short_answer_problem(short, said, state.request.question, encoders.entailment, state.request.today)
    return Review(
        short_answer_problem=problem,
        remark=draft.remark,
        claims=claims,
        citations=citations,
        short_answer=None if problem else short,
        gaps=tuple(dict.fromkeys([*gaps, *draft.gaps])),
        confidence=Confidence(
            grade="HIGH" if grade == "MEDIUM" and calibrated and (probability or 0) >= HIGH and not gaps else grade,
            probability=probability,
            calibrated=calibrated,
        ),
    )


def _by_builtin(state: RunState) -> bool:
    return state.steps[-1].move.planner == "builtin"


def _subsumes(later: NeedStatus, earlier: NeedStatus) -> bool:
    """A link or a comparison's side is only a step: answering the need that uses it answers it too."""
    return earlier.need.kind == "link" or len(later.need.after) > 1


def _gaps(status: NeedStatus, state: RunState) -> list[Gap]:
    """The steps that the need still waits on, or else the need itself."""
    waiting = [s for s in state.verdict.needs if s.need.id in status.need.after and s.state != "covered"]
    named = [s for s in waiting if s.need.kind == "fact" and _subsumes(status, s)] or [status]
    return [Gap(need=s.need.text, reason=s.reason or "the answer does not address this") for s in named]


def _chance(
    status: NeedStatus,
    draft: Draft,
    standing: Sequence[Claim],
    quoted: Sequence[Citation],
    state: RunState,
    encoders: Encoders,
) -> tuple[float, bool]:
    """That the draft answers this need rightly, and whether the figure is calibrated."""
    if not standing:
        return 0, False
    finding, said = status.finding, " ".join(claim.text for claim in standing)
    if finding and _restates(finding, quoted, state):
        return finding.probability, finding.calibrated
    if _by_builtin(state):
        return 0, False
    wants_figure = wanted_type(status.need.text) in ("number", "date")
    if wants_figure and not quantities(said) and not dates(said):
        return 0.2, False
    logit = encoders.reranker.score([(status.need.text, said)])[0]
    chance = sigmoid(logit / 3 + 3 * share_found(status.need.text, said) + wants_figure)
    if finding and finding.short_answer and status.state == "covered":
        agrees = term_set(finding.short_answer) & term_set(f"{draft.short_answer or ''} {said}")
        chance = max(chance, finding.probability) if agrees else chance * (1 - finding.probability / 2)
    chance *= 0.8 + 0.2 * min(claim.score or 0 for claim in standing)
    return min(chance, _UNCALIBRATED_CEILING), False


def _restates(finding: Finding, quoted: Sequence[Citation], state: RunState) -> bool:
    """Whether the draft is the judge's own reading, to which the fitted probability applies."""
    quotes = {(citation.evidence, citation.quote) for citation in quoted}
    wanted = {(e.evidence, state.evidence[e.evidence].text[e.start : e.end]) for e in finding.excerpts}
    return _by_builtin(state) and wanted <= quotes
