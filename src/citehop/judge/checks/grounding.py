"""Check each claim of a draft against what this run retrieved. Every failure is reported on its claim."""

import logging
import re
from dataclasses import dataclass, field
from datetime import date

from citehop.answering.scope import wrong_section
from citehop.core.moves import Cite, Draft, DraftClaim
from citehop.core.records import Evidence
from citehop.core.results import Citation, Claim, ClaimVerdict
from citehop.core.state import RunState
from citehop.encoders.entailment import Entailment
from citehop.judge.checks.figures import check_figures
from citehop.judge.checks.quotes import cite, locate
from citehop.judge.checks.record_claims import RecordView
from citehop.judge.checks.support import Source, Support, SupportChecker, misplaced_figure
from citehop.judge.checks.windows import window_holds
from citehop.judge.checks.writes import unproven_deed
from citehop.questions.grammar import in_second_person
from citehop.questions.inquiry import inquiry_of
from citehop.ranking.profiles import roots
from citehop.text.excerpts import as_excerpt, under_heading
from citehop.text.fields import mentions, statements
from citehop.text.markup import plain, searchable
from citehop.text.quantities import quantities, without_figures
from citehop.text.quoting import as_claim, as_match, as_prose
from citehop.text.sentences import Span, enclosing, sentence_spans
from citehop.text.terms import NEGATION, term_set
from citehop.text.units import units_of, whole_units

log = logging.getLogger(__name__)

USER = "user"
_MOST_CLAIMS = 60
_CODE = re.compile(r"\b[A-Z]{1,8}-\d{1,18}\b")
_OF_PERIODS = roots(
    "ago inside within outside past beyond window period limit still therefore today not no longer "
    "cannot eligible qualify since because thus hence"
)
_REPORTED = re.compile(r"You(?: have|['’]ve)? (?:said|say|mentioned|told|wrote|asked|stated)\b(?!.*\b(?:so|but|and)\b)")


@dataclass(frozen=True)
class Place:
    """Where a citation points."""

    item: Evidence
    span: Span
    record: RecordView | None = None
    pointer: str | None = None
    verbatim: bool = False
    """The claim is the record's own statement of this field."""

    @property
    def source(self) -> Source:
        if self.record:
            return self.record.source
        if self.item.handle == USER:
            return Source(f"You said: {in_second_person(self.item.text)}")
        fields = searchable(self.item.model_copy(update={"text": "", "table_header": "", "title": "", "heading": ""}))
        return Source(f"{as_prose(self.item)}\n\n{fields}".strip(), self.item.label)


@dataclass
class _Checked:
    text: str
    places: list[Place] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    quote_found: bool = False
    score: float = 0
    verdict: ClaimVerdict = "refuted"
    elsewhere: str | None = None
    """What its figure is given for, where that is not what the question asks about."""


class Grounding:
    def __init__(self, state: RunState, entailment: Entailment) -> None:
        request = state.request
        self._state, self._question = state, request.question
        self._checker = SupportChecker(entailment, request.today, inquiry_of(request).with_topic(request.question))
        said = [*(message.content for message in request.history if message.role == "user"), request.question]
        said += state.replies
        self._user = Evidence(handle=USER, source=USER, text="\n\n".join(said))

    def check(self, draft: Draft) -> tuple[tuple[Claim, ...], tuple[Citation, ...]]:
        checked = [self._check(claim, position) for position, claim in enumerate(draft.claims)]
        # A figure for another tier or period is fine as an aside that says so, but not in place of the answer.
        answered = any(quantities(one.text) and not one.problems and not one.elsewhere for one in checked)
        for one in checked:
            if one.elsewhere and not (answered and term_set(one.elsewhere) <= term_set(one.text)):
                one.problems.append(
                    f'"{one.text}" gives the figure for "{one.elsewhere}", which is not what was asked.'
                )
        citations: dict[tuple[str, Span], Citation] = {}
        claims = []
        for one in checked:
            numbers = [
                citations.setdefault(
                    (p.item.handle, p.span), cite(len(citations) + 1, p.item, p.span, p.pointer)
                ).number
                for p in one.places
            ]
            claims.append(
                Claim(
                    text=one.text,
                    citations=tuple(dict.fromkeys(numbers)),
                    quote_found=one.quote_found,
                    supported=not one.problems,
                    verdict=one.verdict if one.problems else "supported",
                    withheld=bool(one.problems),
                    score=round(one.score, 4),
                    problems=tuple(one.problems),
                )
            )
        return tuple(claims), tuple(citations.values())

    def _check(self, claim: DraftClaim, position: int) -> _Checked:
        checked = _Checked(claim.text)
        if not claim.asserts:
            return _Checked(claim.text, quote_found=True, score=1)
        if position >= _MOST_CLAIMS or not claim.cites:
            cause = f"is past the limit of {_MOST_CLAIMS} claims" if claim.cites else "cites nothing"
            checked.problems.append(f'"{claim.text}" {cause}.')
            return checked
        for found in (self._resolve(given, claim.text) for given in claim.cites):
            if isinstance(found, str):
                checked.problems.append(found)
            else:
                checked.places.append(found)
        checked.quote_found = not checked.problems
        if checked.quote_found:
            support = self._support(claim.text, checked.places)
            checked.score = support.score
            if not support.supported:
                checked.verdict = support.verdict
                checked.problems.append(f'"{claim.text}" is not supported: {support.problem}.')
        if not checked.problems and not _shows_its_context(claim.text, checked.places):
            sources = [place.source for place in checked.places if not place.record]
            sections = (
                wrong_section(self._question, p.item, plain(p.item.text[slice(*p.span)]), self._state.evidence.values())
                for p in checked.places
            )
            checked.elsewhere = misplaced_figure(self._question, claim.text, sources) or next(
                filter(None, sections), None
            )
        return checked

    def _support(self, text: str, places: list[Place]) -> Support:
        try:
            verbatim = _is_verbatim(text, places)
            if not _REPORTED.match(text):
                places = [place for place in places if place.item is not self._user]
            if not places:
                return Support(0, 'the user\'s words show only what they said, as in "You said that ..."')
            shown = [said for place in places if place.record for said in place.record.affirmed]
            passages = [place.source.text for place in places if not place.record]
            if self._state.request.other_tools and (deed := unproven_deed(text, shown, passages, self._state)):
                return Support(0, f'no confirmed write shows that anything was "{deed}"')
            if verbatim:
                return Support(1)
            sources = list(dict.fromkeys(place.source for place in places))
            return _by_records(text, places, self._state.request.today) or self._checker.check(text, sources)
        except Exception as error:  # a checker that fails has shown nothing
            log.debug("The support check failed", exc_info=True)
            return Support(0, f"the check itself failed ({type(error).__name__})")

    def _resolve(self, given: Cite, text: str) -> Place | str:
        """Where a citation points, or what is wrong with it."""
        name, evidence = given.evidence, {**self._state.evidence, USER: self._user}
        items = [evidence[name]] if name in evidence else [item for item in evidence.values() if item.doc_id == name]
        if not items:
            return f"'{name}' was not retrieved in this run."
        if items[0].doc_id is None and (record := RecordView.of(items[0], self._state, text)):
            if given.quote and not locate(given.quote, items[0].text):
                return f"The quote \"{given.quote}\" is not in '{name}'."
            arguments = next(r.call.arguments for r in self._state.results if items[0].handle in r.new)
            own = statements(items[0], arguments)
            if leaf := next((leaf for leaf, said in own.items() if said == text), None):
                return Place(items[0], leaf.span, record, leaf.pointer, verbatim=True)
            found = record.field_for(text)
            return Place(items[0], found[1], record, found[0]) if found else f"No field of '{name}' says \"{text}\"."
        if given.quote:
            located = (Place(item, span) for item in items if (span := locate(given.quote, item.text)))
            return next(located, f"The quote \"{given.quote}\" is not in '{name}'.")
        wanted, figures = roots(text), {quantity.written for quantity in quantities(text)}

        def closeness(place: Place) -> float:
            said = plain(place.item.text[slice(*place.span)])
            shared_figures = figures & {quantity.written for quantity in quantities(said)}
            return (
                len(wanted & roots(said)) + 2 * len(shared_figures) + 0.1 * len(wanted & roots(searchable(place.item)))
            )

        best = max(
            (Place(item, span) for item in items for span in sentence_spans(item.text)), key=closeness, default=None
        )
        return best if best and closeness(best) else f"Nothing in '{name}' says \"{text}\"."


def _by_records(text: str, places: list[Place], today: date) -> Support | None:
    """What the cited records settle by rule, either way."""
    if not (records := [place.record for place in places if place.record]):
        return None
    whole = " ".join(f"{place.source.label} {place.source.text} {place.item.text}" for place in places)
    if code := next((code for code in _CODE.findall(text) if not mentions(whole, code)), None):
        return Support(0, f'the evidence does not mention "{code}"')
    if len(places) == 1:
        problem = records[0].objection(text, today)
        return Support(0, problem) if problem else Support(1) if records[0].plainly_says(text, today) else None
    if len(records) == 1 and (problem := records[0].misreading(text)):
        return Support(0, problem)
    policy = "\n\n".join(place.source.text for place in places if not place.record)
    if text in policy:
        return None  # it only gives the rule
    holds = window_holds(text, [field for record in records for field in record.fields], policy, today)
    if holds is False:
        return Support(0, "the record's date falls on the other side of that period")
    return _only_places_a_date(text, places, today) if holds else None


def _only_places_a_date(text: str, places: list[Place], today: date) -> Support | None:
    """The days have been counted, so a claim that adds no words of its own stands."""
    whole = "\n\n".join(f"{place.source.label}\n\n{place.source.text}" for place in places)
    added = roots(without_figures(text)) - roots(whole) - _OF_PERIODS
    rest = re.sub(r"\b(?:not|no longer) (?=inside|within|eligible|qualify)|\bcan(?:not|['’]t| no longer)", "", text)
    plainly = not added and not NEGATION.search(rest) and not check_figures(text, whole, "", today).wrong
    return Support(1) if plainly else None


def _shows_its_context(text: str, places: list[Place]) -> bool:
    """A quote of several sentences or rows says for itself what each figure is for."""
    item, (start, end) = places[0].item, places[0].span
    return sum(start <= unit.span[0] < end for unit in units_of(item.text)) > 1 and _is_verbatim(text, places)


def _is_verbatim(text: str, places: list[Place]) -> bool:
    """Whole sentences of one document in its own words. Part of one is not enough: it may leave out a "not"."""
    item, span = places[0].item, places[0].span
    if len(places) == 1 and places[0].verbatim:
        return True
    if len(places) > 1 or item.doc_id is None:
        return False
    if whole_units(item.text, span) == span and text in (under_heading(item, span), as_excerpt(item, span)):
        return True
    return enclosing(item.text, *span) == span and text in (as_claim(item, span), as_match(item, span))
