"""What the judge reports."""

from collections.abc import Sequence
from typing import Literal

from citehop.core.moves import Gap, ModelCall, Need, Spend
from citehop.core.records import Evidence, Many, Record
from citehop.core.results import Citation, Claim, Confidence, Match
from citehop.core.tables import Reading


class Excerpt(Record):
    """A span of an evidence item's `text`."""

    evidence: str
    start: int
    end: int
    fields: tuple[str, ...] = ()
    """Those of its record that are shown with it."""

    def text_in(self, item: Evidence) -> str:
        return item.text[self.start : self.end]

    def joined_with(self, others: Sequence["Excerpt"]) -> "Excerpt":
        """Widened over those that it overlaps, and over those that they do."""
        touching = [o for o in others if o.evidence == self.evidence and o.start < self.end and self.start < o.end]
        start, end = min(o.start for o in (self, *touching)), max(o.end for o in (self, *touching))
        wider = Excerpt(evidence=self.evidence, start=start, end=end)
        return self if wider == self else wider.joined_with(others)


class Finding(Record):
    """What the judge itself read in the evidence for one need."""

    kind: str
    short_answer: str | None = None
    excerpts: tuple[Excerpt, ...]
    probability: float = 0
    calibrated: bool = False
    conflict: str | None = None
    signals: dict[str, float] = {}


class NeedStatus(Record):
    need: Need
    state: Literal["covered", "open", "conflict", "no_source"]
    reason: str = ""
    finding: Finding | None = None
    leads: Many[str] = ()
    """The handles that are worth following."""


class Verdict(Record):
    needs: Many[NeedStatus] = ()
    relevance: dict[str, float] = {}
    """From 0 to 1 for each handle, against the whole request. Best first."""
    matches: Many[Match] = ()
    finding: Finding | None = None
    """For a request to find records, where no one need holds the answer."""
    reading: Reading | None = None
    summary: str = ""
    """How such a request was read, and how many records meet it."""
    spend: Spend = Spend()
    model_call: ModelCall | None = None

    @property
    def leads(self) -> tuple[str, ...]:
        return tuple(handle for status in self.needs for handle in status.leads)

    @property
    def sufficient(self) -> bool:
        return bool(self.needs) and not self.gaps

    @property
    def covered(self) -> frozenset[str]:
        return frozenset(status.need.id for status in self.needs if status.state == "covered")

    @property
    def gaps(self) -> tuple[Gap, ...]:
        return tuple(Gap(need=s.need.text, reason=s.reason) for s in self.needs if s.state != "covered")


class Review(Record):
    """A draft, checked."""

    claims: Many[Claim] = ()
    citations: Many[Citation] = ()
    short_answer: str | None = None
    gaps: Many[Gap] = ()
    confidence: Confidence = Confidence()
    short_answer_problem: str | None = None
    remark: str = ""
    in_own_words: bool = False
    """It says more than the judge's own reading. Only such a draft is still shown when it is graded LOW."""
    signals: dict[str, float] = {}
    """What `confidence` rests on, before any calibration."""
    spend: Spend = Spend()
    model_call: ModelCall | None = None

    @property
    def problems(self) -> tuple[str, ...]:
        of_claims = (problem for claim in self.claims for problem in claim.problems)
        return (*of_claims, *filter(None, [self.short_answer_problem]))

    @property
    def supported(self) -> bool:
        """A reply that cites nothing, such as "I'll hold off", counts only if it was rated as an answer."""
        return not self.problems and any(claim.citations or self.confidence.grade != "LOW" for claim in self.claims)

    @property
    def delivers(self) -> bool:
        """Whether it has supported claims that answer something."""
        is_shown = self.in_own_words or self.confidence.grade != "LOW"
        return is_shown and any(claim.supported for claim in self.claims)

    @property
    def complete(self) -> bool:
        return self.supported and not self.gaps and self.confidence.grade != "LOW"
