"""Requests for records: mark each constraint on each record as met, failed or unknown."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from citehop.answering.contexts import closest_sentence
from citehop.answering.records.joining import same_things
from citehop.answering.records.topics import sentence_about
from citehop.answering.survey import Survey
from citehop.core.moves import Need
from citehop.core.records import Evidence
from citehop.core.results import Match, Standing
from citehop.core.state import RunState
from citehop.core.verdicts import Excerpt, Finding, NeedStatus, Verdict
from citehop.encoders.suite import Encoders
from citehop.questions.inquiry import Inquiry, loose_wish
from citehop.questions.wishes import Wish, wanted_terms, wider_audiences
from citehop.text.fields import leaves
from citehop.text.markup import plain
from citehop.text.names import mention_keys, names, title_key
from citehop.text.quantities import MONEY, quantities, without_figures
from citehop.text.sentences import sentence_spans
from citehop.text.terms import NEGATION, term_set

_CHECKED = 24
_NEAR_THE_BEST = 0.2
_SAME_KIND = 0.65
_SHOWN = 3
_ENTAILED = 0.6
_BOUNDS = {
    r"\b(?:at most|up to|no more than|or less|or under)\b": operator.le,
    r"\b(?:at least|since|or more|or over)\b": operator.ge,
    r"\b(?:under|below|before|less than)\b": operator.lt,
    r"\b(?:over|above|after|more than)\b": operator.gt,
}
_LIMITS = term_set("most up no more less under least over below above")
_OF_TIME = re.compile(r"\b(?:before|after|since|from|in)\b")
_FOR_WHOM = re.compile(r"^(?:\w+ )?for | can \w+$")
_MEANT_FOR = re.compile(r"\bfor (?!(?:his|her|their|its|an?)\b)((?:\w+ ?){1,3})|\b(\w+)-friendly", re.IGNORECASE)
_DECADE = re.compile(r"\b(\d{3})0s\b")


@dataclass(frozen=True)
class Check:
    standing: Standing
    strength: float = 0
    excerpt: Excerpt | None = None


def wish_among_records(inquiry: Inquiry, state: RunState, encoders: Encoders) -> Wish | None:
    """ "Which tent has a porch?" is a wish if the search found records of tents, and it names none of them."""
    best = [item for result in state.searches[:1] for item in result.evidence if item.is_record]
    if not best or not (wish := loose_wish(inquiry)):
        return None
    named = (mention_keys(inquiry.question).get(title_key(item.title)) for item in best)
    if any(span and not inquiry.question[slice(*span)].islower() for span in named):
        return None
    kinds = {item.source.partition(".")[0] for item in best}
    kinds |= {str(item.fields.get(name, "")) for item in best for name in ("kind", "type")}
    noun = encoders.embedder.embed_query(wish.noun)
    return wish if any(noun @ encoders.embedder.embed_query(kind) > _SAME_KIND for kind in kinds if kind) else None


def match_records(wish: Wish, found: Survey, state: RunState, encoders: Encoders, exhausted: bool) -> Verdict:
    """`exhausted` says that no other source or tool is left to try."""
    records = {member.item.document: member.item for member in reversed(found.members)}.values()
    groups = same_things(sorted(records, key=lambda item: -found.relevance[item.handle]), state)[:_CHECKED]
    items = [group[0] for group in groups]
    checks = {item.handle: {c: check_constraint(wish, c, item, encoders) for c in wish.constraints} for item in items}
    for topic in (constraint for constraint in wish.conditions if constraint.startswith("about ")):
        nearest = max(by[topic].strength for by in checks.values())
        for by in checks.values():
            by[topic] = by[topic] if by[topic].strength > nearest - _NEAR_THE_BEST else Check("unknown")
    for first, *others in groups:
        for constraint, check in checks[first.handle].items():
            if check.standing == "unknown" and not constraint.startswith("about "):
                elsewhere = (_check_companion(wish, constraint, other, encoders) for other in others)
                checks[first.handle][constraint] = next((c for c in elsewhere if c.standing != "unknown"), check)

    def merit(handle: str) -> tuple[int, int, float]:
        standings = [check.standing for check in checks[handle].values()]
        topical = sum(checks[handle][condition].standing == "met" for condition in wish.conditions)
        strength = sum(check.strength for check in checks[handle].values())
        return -standings.count("failed"), standings.count("met") + topical, strength + found.relevance[handle] / 10

    ranked = sorted(checks, key=merit, reverse=True)
    listed = [handle for handle in ranked if not merit(handle)[0] and merit(handle)[1]]
    best = checks[listed[0]] if listed else {}
    shown = [handle for handle in listed if merit(handle)[:2] == merit(listed[0])[:2]][:_SHOWN]
    queries = {result.call.arguments.get("query") for result in state.searches}
    statuses = []
    for number, constraint in enumerate(wish.constraints, 1):
        need = Need(id=f"n{number}", text=wish.phrase(constraint), kind="constraint")
        if best and best[constraint].standing == "met":
            statuses.append(NeedStatus(need=need, state="covered"))
        elif need.text in queries and exhausted and all(by[constraint].standing == "unknown" for by in checks.values()):
            statuses.append(
                NeedStatus(need=need, state="no_source", reason=f'no record says whether it is "{constraint}"')
            )
        else:
            statuses.append(NeedStatus(need=need, state="open", reason=f'no match is known to be "{constraint}"'))
    return Verdict(
        needs=tuple(statuses),
        relevance={handle: found.relevance[handle] for handle in [*ranked, *found.relevance]},
        matches=tuple(_match(state.evidence[handle], checks[handle]) for handle in ranked),
        finding=_finding([state.evidence[handle] for handle in shown], checks) if shown else None,
    )


def _match(item: Evidence, checks: dict[str, Check]) -> Match:
    standings = {constraint: check.standing for constraint, check in checks.items()}
    return Match(evidence=item.handle, doc_id=item.doc_id, title=item.title, constraints=standings)


def _finding(items: Sequence[Evidence], checks: dict[str, dict[str, Check]]) -> Finding:
    excerpts = []
    for item in items:
        found = [check.excerpt for check in checks[item.handle].values() if check.excerpt]
        excerpts.append(next((e for e in found if e.evidence == item.handle), None) or closest_sentence(item, ""))
        excerpts += [excerpt for excerpt in found if excerpt.evidence != item.handle]
    strength = min(check.strength for check in checks[items[0].handle].values() if check.standing == "met")
    titles = "; ".join(item.title or str(item.doc_id) for item in items)
    return Finding(kind="matches", short_answer=titles, excerpts=tuple(excerpts), probability=round(0.85 * strength, 4))


def _check_companion(wish: Wish, constraint: str, item: Evidence, encoders: Encoders) -> Check:
    """Another source's word on the same thing. It always has an excerpt, since the answer must cite it."""
    if item.doc_id is not None:
        check = check_constraint(wish, constraint, item, encoders)
        return replace(check, excerpt=check.excerpt or closest_sentence(item, constraint))
    for leaf in leaves(item):
        text = leaf.value if isinstance(leaf.value, str) else ""
        if leaf.name.split()[-1] in ("title", "name", "id", "error") or NEGATION.search(text):
            continue
        alone = item.model_copy(update={"title": "", "text": text, "fields": {leaf.name: leaf.value}})
        check = _by_field(constraint, alone) or _described_as(constraint, wish.noun, alone)
        if check.standing != "unknown":
            return replace(check, excerpt=Excerpt(evidence=item.handle, start=leaf.span[0], end=leaf.span[1]))
    return Check("unknown")


def _by_field(constraint: str, item: Evidence) -> Check | None:
    if (by_number := _by_number(constraint, item)) is not None:
        return Check("met" if by_number else "failed", 1)
    wanted = wanted_terms(constraint)
    negated = constraint.startswith("without ")
    for name, value in item.fields.items():
        if isinstance(value, bool) and wanted and wanted <= term_set(name.replace("_", " ")):
            return Check("met" if value != negated else "failed", 1)
        labels = [label for label in (value if isinstance(value, list) else [value]) if isinstance(label, str)]
        if wanted and any(wanted <= term_set(label) and len(label) < 60 for label in labels):
            return Check("failed" if negated else "met", 1)
        if not negated and wider_audiences(wanted).intersection(map(term_set, labels)):
            return Check("met", 0.9)
    return None


def check_constraint(wish: Wish, constraint: str, item: Evidence, encoders: Encoders) -> Check:
    if check := _by_field(constraint, item):
        return check
    wanted = wanted_terms(constraint)
    if constraint in wish.qualities:
        return _described_as(constraint, wish.noun, item)
    stated, excerpt = wanted <= term_set(f"{item.title} {item.text}"), closest_sentence(item, constraint)
    if constraint.startswith("about ") and (stated or not names(constraint)):
        if not (shown := sentence_about(constraint.removeprefix("about "), item.text, encoders)):
            return Check("unknown")
        (start, end), nearness = shown
        return Check("met", min(0.45 + nearness, 1), Excerpt(evidence=item.handle, start=start, end=end))
    if stated and (not _FOR_WHOM.search(constraint) or _is_meant_for(wanted, item)):
        premise = plain(excerpt.text_in(item))
        inference = encoders.entailment.infer([(f"About this {wish.noun}: {premise}", wish.statement(constraint))])[0]
        if max(inference) > _ENTAILED:
            return Check("met" if inference.entailed > _ENTAILED else "failed", max(inference), excerpt)
    return Check("unknown")


def _is_meant_for(audience: frozenset[str], item: Evidence) -> bool:
    """A text that only mentions someone is not meant for them."""
    return any(audience & term_set(match[1] or match[2]) for match in _MEANT_FOR.finditer(plain(item.text)))


def _by_number(constraint: str, item: Evidence) -> bool | None:
    """Compare with the one numeric field that the constraint can mean. None if there is no such field."""
    decade, stated = _DECADE.search(constraint), quantities(constraint)
    if not decade and not stated:
        return None
    value = 10 * int(decade[1]) if decade else stated[0].written
    dimension = stated[0].dimension if stated else ""
    is_year = 1000 < value < 2200 and not dimension and bool(decade or _OF_TIME.search(constraint))
    # "Under 700", with no word of what, is a price.
    is_price = dimension in MONEY or not (dimension or is_year or wanted_terms(without_figures(constraint)) - _LIMITS)
    hints = term_set(f"{constraint} {'year' if is_year else ''} {'price cost' if is_price else ''}")
    fields = [
        number / (100 if "cents" in name else 1)
        for name, number in item.fields.items()
        if isinstance(number, int | float) and not isinstance(number, bool) and term_set(name.replace("_", " ")) & hints
    ]
    if len(fields) != 1:
        return None
    if holds := next((holds for cue, holds in _BOUNDS.items() if re.search(cue, constraint)), None):
        return bool(holds(fields[0], value))
    return value <= fields[0] < value + 10 if decade else fields[0] == value


def _described_as(quality: str, noun: str, item: Evidence) -> Check:
    """The record itself must be called so. A plot that involves a family does not make a family film."""
    word, kind = re.escape(quality.removesuffix("-friendly")), re.escape(noun.removesuffix("s"))
    other_words = r"(?:(?!(?:about|of|with|who|that|which|for|in|by)\b)[\w-]+,? ){0,6}"
    called = rf"\b(?:is|was) an? {other_words}(?:\w+-)?{word}\b(?=[ ,-])"
    for number, (start, end) in enumerate(sentence_spans(item.text)):
        sentence = plain(item.text[start:end])
        if re.search(rf"\b(?:not|never)(?: an?)? {word}\b|\bnon-{word}\b", sentence, re.IGNORECASE):
            return Check("failed", 1)
        defined = not number and re.search(called, sentence, re.IGNORECASE)
        if defined or re.search(
            rf"\b{word}(?:-friendly| {kind})|\b(?:{kind}|it) is (?:\w+ly )?{word}\b", sentence, re.IGNORECASE
        ):
            return Check("met", 0.9, Excerpt(evidence=item.handle, start=start, end=end))
    return Check("unknown")
