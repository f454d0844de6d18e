"""Whether a text holds the kind of thing that a question asks for: a price, a time, a count of something."""

import re
from collections.abc import Callable

from citehop.text.quantities import MONEY, dates, quantities, unit_of

_PERIOD = re.compile(r"(?i)\b(?:second|minute|hour|day|night|week|fortnight|month|quarter|year|term)s?\b|\d ?[smhd]\b")
_INTERVAL = re.compile(r"(?i)\b(?:every(?: \w+)?|each|per) [a-z]+")
_RECURRENCE = re.compile(r"(?i)\b(?:every|each|once|twice|times|(?:hour|dai|night|week|month|quarter|year|annual)ly)\b")
_CLOCK = re.compile(r"(?i)\d ?[ap]\.?m\b|\d:\d\d|\b(?:noon|midnight|o['’]clock|(?:at|by|and|to|until) \d\d?\b)|^\d\d?$")
_DAY = re.compile(
    r"(?i)\b(?:morning|afternoon|evening|weekend|\w{3,6}day)s?\b|\d(?:st|nd|rd|th)\b"
    r"|\b(?:january|february|march|april|(?-i:May)|june|july|august|september|october|november|december)\b"
)
_EVENT = re.compile(r"(?i)\b(?:when|if|after|before|until|as soon as|immediately|at the (?:end|start))\b")
_OTHER_PRICE = re.compile(
    r"(?i)\bfree\b|\bno (?:extra )?(?:charge|cost|fee)\b|\bmonths?['’]|\d[pc]\b|\b(?:half|full)\b"
)
_BARE_PRICE = re.compile(r"(?i)\b(?:price|cost|fee)\w{0,9}(?::| is| of)? \d|^[\d.,]+$")
_SPEED = re.compile(r"(?i)\w/[hs]\b|\b(?:mph|\wbps|rpm)\b")
_TEXT_LENGTH = re.compile(r"(?i)\b(?:characters|words|letters|digits|pages)\b")
_COUNT_WORD = re.compile(r"(?i)\b(?:one|once|twice|single|unlimited|no limit|any number)\b")
_BEFORE_A_UNIT = re.compile(r"\b(?:extra|more|further|consecutive|unused|full) ")
_IN_A_YEAR = re.compile(r"\b(?:in|since|until) (?:19|20)\d\d\b")
_COUNTED = re.compile(r"(?i)\bhow many ([\w-]+(?: [\w-]+){0,2})")
_TIME_TAKEN = re.compile(r"(?i)\bhow long (?:does|do|did|will|would|should)\b.{0,200}\btake\b")
_TIME_ALLOWED = re.compile(
    r"(?i)\b(?:kept|retained|stored|held|valid|expires?|deleted)\b|\b(?:can|may|must)\b[^.]{0,200}\bwithin\b"
)
_CONDITION = re.compile(r"(?i)(?<=\w) (?:if|when|after|because) .*")


def _has(text: str, *dimensions: str) -> bool:
    return any(quantity.dimension in dimensions for quantity in quantities(text))


def _price(text: str) -> bool:
    return _has(text, *MONEY, "cent", "percent") or bool(_OTHER_PRICE.search(text) or _BARE_PRICE.search(text))


def _duration(text: str) -> bool:
    return bool(_PERIOD.search(_INTERVAL.sub("", text))) or "until" in text


def _time(text: str) -> bool:
    return bool(dates(text)) or any(cue.search(text) for cue in (_CLOCK, _DAY, _PERIOD, _RECURRENCE, _EVENT))


def _amount(text: str) -> bool:
    return any(map(str.isdigit, text)) or bool(quantities(text) or _COUNT_WORD.search(text)) or _price(text)


_KINDS: dict[str, Callable[[str], object]] = {
    r"\bhow (?:often|frequently)\b": lambda text: _RECURRENCE.search(text) or _PERIOD.search(text),
    r"\bhow (?:soon|quickly)\b|\bhow long\b.{0,200}\b(?:take|last|keep|kept|wait|valid)\b": _duration,
    r"\bhow long\b": lambda text: _duration(text) or _has(text, "length") or _TEXT_LENGTH.search(text),
    r"\bhow fast\b": lambda text: _duration(text) or _SPEED.search(text),
    r"\bwhat time\b(?! ?zone)": _CLOCK.search,
    r"(?:^|[,.] )when (?!i\b|you\b|we\b)|\bwhat (?:day|date)\b|\bwhat are \w+ (?:\w+ )?hours\b": _time,
    r"^(?:what|how much)\b.{0,200}\b(?:costs?|price|fees?|fines?)(?: (?:of|for|to)\b|\W*$)": _price,
    r"^(?:cost|price) of\b|\bhow much (?:is|are|for)\b(?! (?:left|allowed|included))": _price,
    r"\bhow (?:hot|cold|warm)\b|\bwhat temperature\b": lambda text: "°" in text or "degree" in text,
    r"\bhow heavy\b|^how much\b.{0,200}\bweigh\b": lambda text: _has(text, "mass") or "pound" in text,
    r"\bhow (?:wide|tall|deep)\b": lambda text: _has(text, "length"),
    r"\bhow (?:much|big|large|old|far|high|late|early)\b": _amount,
    r"^(?:what|which) (?:version|port)\b": _amount,
    r"^what(?:['’]s| is)\b.{0,200}\b(?:limit|maximum|minimum|rate|size|number|discount)\b": _amount,
}


def lacks_expected(question: str, text: str) -> bool:
    """False, too, where the question's wording does not say what kind of thing it wants."""
    if counted := _COUNTED.search(question):
        return not _counts(counted[1], text)
    asking = _CONDITION.sub("", question)
    return next((not holds(text) for cue, holds in _KINDS.items() if re.search(cue, asking, re.IGNORECASE)), False)


def gives_another_period(question: str, text: str) -> bool:
    """How long something is kept or allowed is not how long it takes."""
    allowed = _TIME_TAKEN.search(question) and _TIME_ALLOWED.search(text)
    return bool(allowed) and not re.search(r"(?i)\btak(?:es?|ing)\b", text)


def _counts(things: str, text: str) -> bool:
    """A size is no count of files, but a number of weeks is one of days."""
    units = {unit[0] for word in things.split() if (unit := unit_of(word))}
    units |= {"time", "months"} if _PERIOD.search(things) else set()
    return _has(_BEFORE_A_UNIT.sub("", _IN_A_YEAR.sub("", text)), "", *units) or bool(_COUNT_WORD.search(text))
