"""The judge that runs on local encoders, shared by all planners."""

import asyncio
import math

from citehop.core.moves import Draft, Need
from citehop.core.results import Confidence, Grade
from citehop.core.state import RunState
from citehop.core.verdicts import Excerpt, Finding, NeedStatus, Review, Verdict
from citehop.encoders.suite import Encoders
from citehop.judge.grounding import ground
from citehop.language.markup import strip_markup
from citehop.language.sentences import enclosing

_READ = 3
_HIGH = 0.9


def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


class LocalJudge:
    def __init__(self, encoders: Encoders, threshold: float) -> None:
        self._encoders, self._threshold = encoders, threshold

    async def assess(self, state: RunState) -> Verdict:
        return await asyncio.to_thread(self._assess, state)

    async def review(self, draft: Draft, state: RunState) -> Review:
        claims, citations = ground(draft, state.evidence)
        findings = [status.finding for status in state.verdict.needs if status.finding]
        probability = findings[0].probability if findings and any(claim.supported for claim in claims) else None
        grade: Grade = (
            "LOW" if (probability or 0) < self._threshold else "MEDIUM" if (probability or 0) < _HIGH else "HIGH"
        )
        return Review(
            claims=claims,
            citations=citations,
            short_answer=draft.short_answer if all(claim.supported for claim in claims) else None,
            gaps=state.verdict.gaps + draft.gaps,
            confidence=Confidence(grade=grade, probability=probability),
        )

    def _assess(self, state: RunState) -> Verdict:
        need = Need(id="n1", text=state.request.question)
        items = sorted(state.evidence.values(), key=lambda item: -item.scores.get("blend", -20))
        relevance = {item.handle: _sigmoid(item.scores.get("blend", -20)) for item in items}
        if state.request.mode == "search" or not items:
            covered = max(relevance.values(), default=0) > 0.5
            status = NeedStatus(need=need, state="covered" if covered else "open", reason="no passage is relevant")
            return Verdict(needs=(status,), relevance=relevance)
        best = [(item, strip_markup(item.text)) for item in items[:_READ]]
        findings = []
        readings = self._encoders.reader.read([(need.text, text.text) for _, text in best])
        for (item, text), spans in zip(best, readings, strict=True):
            for span in spans[:1]:
                start, end = enclosing(item.text, *text.source_span(span.start, span.end))
                probability = _sigmoid(span.margin / 3) * _sigmoid(item.scores.get("blend", 0) + 3)
                findings.append(
                    Finding(
                        kind="span",
                        short_answer=text.text[span.start : span.end],
                        excerpts=(Excerpt(evidence=item.handle, start=start, end=end),),
                        probability=round(probability, 3),
                    )
                )
        finding = max(findings, key=lambda found: found.probability, default=None)
        if finding and finding.probability >= self._threshold:
            return Verdict(needs=(NeedStatus(need=need, state="covered", finding=finding),), relevance=relevance)
        status = NeedStatus(need=need, state="open", reason="no passage states the answer", finding=finding)
        return Verdict(needs=(status,), relevance=relevance)
