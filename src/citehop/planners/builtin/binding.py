"""The values that a piece of text gives for a tool's parameters."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from pydantic import JsonValue

from citehop.planners.builtin.parameters import Parameter
from citehop.questions.requests import direction_of, topics
from citehop.text.names import name_spans
from citehop.text.quantities import dates, quantities, unit_of
from citehop.text.sentences import Span
from citehop.text.terms import STOP_WORDS, term_set, words

_LONGEST_READ = 600
_ORDER = ("pattern", "date", "choice", "number", "boolean", "text")
_TOKEN = re.compile(r"\w[\w.@+/-]{0,62}\w|\w")
_QUOTED = re.compile(r"[\"“]([^\"“”]{1,80})[\"”]|(?<!\w)'([^']{1,80})'(?!\w)")
_DAYS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "day after tomorrow": 2}
_WEEKDAYS = words("monday tuesday wednesday thursday friday saturday sunday")
_RELATIVE = re.compile(rf"\b(?:(last |next )?({'|'.join([*_DAYS, *_WEEKDAYS])})|in (\d{{1,3}}) days)\b", re.IGNORECASE)
_PAST = re.compile(r"\b(?:was|were|did)\b", re.IGNORECASE)
_LIST_JOINT = re.compile(r", ?|,? (?:and|or|&) ")
_JUST_GONE = 30
_REFUSED = re.compile(r"(?:\bnot|n['’]t|\bexcept|\binstead of|\brather than|\bwithout)(?: (?:an?|on|in|the)){0,2} $")
_OBJECT = re.compile(r"\b(?:in|for|of|to|from|at|named|called) (?=([a-z][\w-]*(?: [a-z][\w-]*)?))")


@dataclass(frozen=True)
class Mention:
    value: JsonValue
    span: Span
    guessed: bool = False
    """Nothing but its place in the sentence suggests it."""


@dataclass(frozen=True)
class Reading:
    values: dict[str, list[JsonValue]]
    rest: str
    """The text without them."""
    guessed: frozenset[str]
    """The parameters whose values are only guessed."""


def read(text: str, parameters: Sequence[Parameter], known: frozenset[str], today: date) -> Reading:
    """`known` holds the terms of the tool's own description, which are not taken for names."""
    text = rest = text[:_LONGEST_READ]
    values: dict[str, list[JsonValue]] = {}
    guessed = set()
    for kind in _ORDER:
        peers = [parameter for parameter in parameters if parameter.kind == kind]
        found = {p.name: list(_mentions(p, rest, known, today)) for p in peers}
        for parameter in peers:
            for mention in _own(parameter, peers, found, text):
                start, end = mention.span
                rest = rest[:start] + " " * (end - start) + rest[end:]
                refused = kind != "boolean" and _REFUSED.search(text[max(start - 24, 0) : start])
                if not refused and mention.value not in values.get(parameter.name, []):
                    values.setdefault(parameter.name, []).append(mention.value)
                    guessed |= {parameter.name} if mention.guessed else set()
    return Reading(values, rest, frozenset(guessed))


def _own(parameter: Parameter, peers: list[Parameter], found: dict[str, list[Mention]], text: str) -> list[Mention]:
    """Where several parameters could take a value, the words next to it must say whose it is."""
    ours = found[parameter.name]
    spans = {mention.span for mention in ours}
    rivals = [p for p in peers if p is not parameter and spans & {m.span for m in found[p.name]}]
    cued = [mention for mention in ours if _cued(parameter, mention, text, rivals)]
    for before, mention in pairwise(ours):  # one label serves a whole list: "parcels 100, 101 and 102"
        is_listed = before in cued and _LIST_JOINT.fullmatch(text[before.span[1] : mention.span[0]])
        is_counted = re.match(r" (?!(?:and|or)\b)\w+s\b", text[mention.span[1] :])  # "room 4 and 2 guests"
        if (
            is_listed
            and not is_counted
            and mention not in cued
            and not any(_cued(r, mention, text, [parameter]) for r in rivals)
        ):
            cued.append(mention)
    if cued or (not parameter.required and parameter.kind in ("text", "number")):
        return cued
    free = [mention for mention in ours if not any(_cued(rival, mention, text, [parameter]) for rival in rivals)]
    waiting = [r for r in rivals if r.required and not any(_cued(r, m, text, [parameter]) for m in found[r.name])]
    return [] if waiting else free


def _cued(parameter: Parameter, mention: Mention, text: str, rivals: Sequence[Parameter]) -> bool:
    start, end = mention.span
    before, own = words(text[:start])[-2:], parameter.terms - {term for rival in rivals for term in rival.terms}
    if parameter.kind == "number":
        unit, stated = _unit(parameter), quantities(text[start:end])
        if unit and stated and stated[0].dimension == unit[0]:
            return True
        return bool(own & term_set(" ".join([*before, *words(text[start:end]), *words(text[end:])[:2]])))
    if direction_of(parameter.words) == "to":
        return before[-1:] in (["to"], ["into"], ["until"]) or (before[-1:] == ["in"] and bool(rivals))
    if direction_of(parameter.words) == "from":
        return before[-1:] == ["from"]
    return bool(rivals or not parameter.required) and bool(own & term_set(" ".join(before)))


def _mentions(parameter: Parameter, text: str, known: frozenset[str], today: date) -> Iterator[Mention]:
    match parameter.kind:
        case "choice":
            yield from list(_choices(parameter, text)) or _weekdays(parameter, text, today)
        case "pattern":
            yield from _matching(parameter, text)
        case "date":
            suffix = "T00:00:00Z" if parameter.schema.get("format") == "date-time" else ""
            yield from (Mention(f"{day}{suffix}", span) for day, span in _days(text, today))
        case "number":
            yield from _numbers(parameter, text)
        case "boolean":
            for match in re.finditer(rf"\b(not |no |non-|without )?{re.escape(parameter.words)}\b", text, re.I):
                yield Mention(not match[1], match.span())
        case "text":
            yield from _names(parameter, text, known)


def _choices(parameter: Parameter, text: str) -> Iterator[Mention]:
    found = []
    for choice in parameter.choices:
        spelled = "[ _-]".join(map(re.escape, re.split(r"[ _-]", str(choice))))
        # A code such as "IN" or "A" is also a word, so its case has to match.
        flags = re.NOFLAG if str(choice).lower() in STOP_WORDS | {"us", "no", "all", "try"} else re.IGNORECASE
        found += [Mention(choice, m.span()) for m in re.finditer(rf"(?<![\w'’]){spelled}s?(?!\w)", text, flags)]
    # A unit may be spelled another way than its code: "euros" or "€" for EUR.
    units = {unit_of(str(choice)): choice for choice in parameter.choices if len(str(choice)) > 1}
    for match in re.finditer(r"[$€£¥]|\b[A-Za-z]{4,12}\b", text):
        unit = unit_of(match[0]) if match[0].isalpha() else (quantities(f"{match[0]}1")[0].dimension, 1)
        if unit and unit in units and all(mention.span != match.span() for mention in found):
            found.append(Mention(units[unit], match.span()))
    for mention in sorted(found, key=lambda one: one.span):
        if not any(
            o.span != mention.span and o.span[0] <= mention.span[0] < mention.span[1] <= o.span[1] for o in found
        ):
            yield mention


def _weekdays(parameter: Parameter, text: str, today: date) -> Iterator[Mention]:
    """Where the choices are days of the week, "tomorrow" is one of them."""
    for day, span in _days(text, today):
        spellings = (_WEEKDAYS[day.weekday()], _WEEKDAYS[day.weekday()][:3])
        yield from (Mention(choice, span) for choice in parameter.choices if str(choice).lower() in spellings)


def _matching(parameter: Parameter, text: str) -> Iterator[Mention]:
    with suppress(re.error):
        pattern = re.compile(parameter.schema.get("pattern", r"[^@]+@[^@]+"))
        measures = [quantity.span for quantity in quantities(text) if quantity.dimension]
        for token in _TOKEN.finditer(text):
            if token[0].isdigit() and any(start <= token.start() < end for start, end in measures):
                continue
            # Any word may fit a loose pattern, so a plain one counts only where it is written as a code.
            spellings = [token[0], token[0].upper()] if not token[0].isalpha() or token[0].isupper() else []
            if value := next((one for one in spellings if pattern.fullmatch(one) and one != "I"), None):
                yield Mention(value, token.span())


def _days(text: str, today: date) -> Iterator[tuple[date, Span]]:
    """A day with no year or week is the next such day, unless it has only just gone or the verb is in the past."""
    past = bool(_PAST.search(text))
    earliest = today - timedelta(364 if past else _JUST_GONE)
    for stated in dates(text):
        with suppress(ValueError):
            year = earliest.year + ((stated.month, stated.day) < (earliest.month, earliest.day))
            yield date(stated.year or year, stated.month, stated.day), stated.span
    for match in _RELATIVE.finditer(text):
        word = (match[2] or "").casefold()
        if word in _WEEKDAYS:
            ahead = (_WEEKDAYS.index(word) - today.weekday()) % 7
            which = (match[1] or ("last " if past else "")).lower()
            ahead = {"last ": ahead - 7, "next ": ahead or 7}.get(which, ahead)
            yield today + timedelta(ahead), match.span()
        else:
            yield today + timedelta(_DAYS.get(word, 0) + int(match[3] or 0)), match.span()


def _unit(parameter: Parameter) -> tuple[str, float] | None:
    described = re.findall(r"\bin (\w+)", str(parameter.schema.get("description", "")))
    return next(filter(None, map(unit_of, [*reversed(parameter.words.split()), *described])), None)


def _numbers(parameter: Parameter, text: str) -> Iterator[Mention]:
    unit, found = _unit(parameter), []
    for quantity in quantities(text):
        if not unit or not quantity.dimension:
            fits = not quantity.dimension or parameter.type != "integer" or "amount" in parameter.terms
            found += [(quantity.written, quantity.span)] * fits
        elif quantity.dimension == unit[0]:
            found.append((round(quantity.value / unit[1], 6), quantity.span))
    for match in re.finditer(r"\b(half )?(?:(one|a single)|an?) (?=(\w+))", text, re.IGNORECASE) if not found else ():
        count, stated = 0.5 if match[1] else 1, unit_of(match[3])
        if unit and stated and stated[0] == unit[0]:
            found.append((count * stated[1] / unit[1], (match.start(), match.end(3))))
        elif match[2] and term_set(match[3]) & parameter.terms:
            found.append((count, match.span()))
    if re.search(r"\band a half\b", text):
        found = [(value + 0.5, span) for value, span in found if len(found) == 1]
    low, high = parameter.schema.get("minimum", float("-inf")), parameter.schema.get("maximum", float("inf"))
    for value, span in found:
        if low <= value <= high and (value == int(value) or parameter.type != "integer"):
            yield Mention(int(value) if value == int(value) else value, span)


def _names(parameter: Parameter, text: str, known: frozenset[str]) -> Iterator[Mention]:
    """What is quoted, or else a code or a name, or else labelled, or else a stray word after a preposition."""

    def is_new(span: Span) -> bool:
        said = text[slice(*span)]
        return bool(topics(said) - known) and not _RELATIVE.fullmatch(said) and not dates(said)

    codes = [token.span() for token in _TOKEN.finditer(text) if any(map(str.isdigit, token[0]))]
    named = []
    for start, end in name_spans(text):
        # The capital that opens a sentence shows nothing, unless the word stands alone, as in a reply.
        if not text[:start].strip() and text[end:].strip(" .!?") and text[start:end].split()[0].istitle():
            first = re.compile(r"\S+ ?").match(text, start, end)
            start = start if re.match(r"['’]s", text[end:]) or not first else first.end()
        titled = "titl" in parameter.terms and start > 4 and text[:start].endswith("The ")
        named += [(start - 4 * titled, end)] if start < end else []
    label = re.escape(parameter.words.removesuffix(" name"))
    labelled = [m.span(m.lastindex or 0) for m in re.finditer(rf"\b([\w-]+) {label}\b|\b{label} ([\w-]+)", text)]
    strays = []
    for match in _OBJECT.finditer(text):
        word, *second = match[1].split()
        whole = second and is_new((match.start(1) + len(word), match.end(1)))
        strays += [(match.start(1), match.end(1) if whole else match.start(1) + len(word))] * (word not in STOP_WORDS)
    quoted = [match.span(1) if match[1] else match.span(2) for match in _QUOTED.finditer(text)]
    if parameter.is_code:
        options = [quoted, codes, [span for span in named if text[slice(*span)].isupper()]]
    else:
        options = [
            quoted,
            [span for span in named if span in labelled],
            named,
            labelled,
            strays if text[1:].islower() else [],
        ]
        options = [list(filter(is_new, spans)) for spans in options]
    # A bare number, or a word in capitals, may be a code. One that mixes letters and digits surely is.
    sure = [*quoted, *([span for span in codes if not text[slice(*span)].isdigit()] if parameter.is_code else named)]
    for span in next(filter(None, options), []):
        yield Mention(text[slice(*span)], span, guessed=span not in sure)
