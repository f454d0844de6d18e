"""An API record as statements that a claim can be checked against."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from citehop.judge.checks.attribution import nearest_named
from citehop.text.fields import MOST_FIELDS, field_name, list_item, walk
from citehop.text.quantities import dates, quantities, same_amount, unit_of
from citehop.text.sentences import clauses
from citehop.text.terms import term_set

_ERROR = re.compile(r"/errors?(?:/|$)", re.IGNORECASE)
_MORE = re.compile(r"truncated|has more|next(?: page| cursor)?")


@dataclass(frozen=True)
class Field:
    pointer: str
    name: str
    value: JsonValue
    echoed: bool
    """It only repeats an argument of the call, or is error text, so it proves nothing."""

    @property
    def item(self) -> str:
        return list_item(self.pointer)

    @property
    def stated(self) -> str:
        """The value, with the unit that its name implies."""
        if isinstance(self.value, bool) or self.value is None:
            return {True: "yes", False: "no", None: "none"}[self.value]
        unit = next((word for word in reversed(self.name.split()) if unit_of(word)), "")
        return f"{self.value} {unit}".strip() if isinstance(self.value, int | float) else str(self.value)

    @property
    def sentence(self) -> str:
        if isinstance(self.value, bool):
            return f"It is {'' if self.value else 'not '}{self.name}."
        return f"The {self.name} is {self.stated.rstrip('.')}."

    def used_by(self, claim: str) -> bool:
        if isinstance(self.value, bool) or self.value is None:
            return bool(term_set(self.name) & term_set(claim))
        if isinstance(self.value, int | float):
            return any(same_amount(ours, theirs) for ours in quantities(self.stated) for theirs in quantities(claim))
        ours = term_set(self.stated)
        return (
            bool(dates(self.stated) and (dates(claim) or quantities(claim)))
            or len(ours & term_set(claim)) >= min(len(ours), 2) > 0
        )

    def position_in(self, claim: str) -> int | None:
        """Where the claim gives this text or date."""
        for ours in dates(self.stated)[:1] if isinstance(self.value, str) and self.stated[:1].isdigit() else ():
            return next((d.span[0] for d in dates(claim) if (d.month, d.day) == (ours.month, ours.day)), None)
        given = isinstance(self.value, str) and self.value.strip()
        found = re.search(rf"(?<!\w){re.escape(given)}(?!\w)", claim, re.IGNORECASE) if given else None
        return found.start() if found else None


def fields_of(data: JsonValue, arguments: Mapping[str, JsonValue]) -> list[Field]:
    given = [value for _, value in walk(dict(arguments), "")]
    long_texts = [value.casefold() for value in given if isinstance(value, str) and len(value.split()) > 1]
    fields = []
    for pointer, value in list(walk(data, ""))[:MOST_FIELDS]:
        echoed = (not isinstance(value, bool) and value in given) or bool(_ERROR.match(pointer))
        if isinstance(value, str) and not echoed:
            for text in long_texts:
                value = re.sub(re.escape(text), "…", value, flags=re.IGNORECASE)
        fields.append(Field(pointer, field_name(pointer), value, echoed))
    return fields


def arguments_as_fields(arguments: Mapping[str, JsonValue]) -> list[Field]:
    """The short ones, which say what was asked about."""
    leaves = walk(dict(arguments), "")
    return [
        Field(pointer, field_name(pointer), value, True) for pointer, value in leaves if len(str(value).split()) < 4
    ]


def about_the_same_item(claim: str, fields: list[Field]) -> list[Field]:
    """Of a list's items, only those that the claim singles out by a value that no other has."""
    chosen = {field.item for field in _singled_out(claim, fields)}
    return [field for field in fields if not chosen or not field.item or field.item in chosen]


def _singled_out(claim: str, fields: list[Field]) -> list[Field]:
    values = Counter(field.stated for field in fields if field.item)
    named = [f for f in fields if f.item and values[f.stated] == 1 and f.position_in(claim) is not None]
    return [field for field in named if field.name.split()[-1] in ("id", "name", "title")] or named[:1]


def is_incomplete(fields: list[Field]) -> bool:
    """Whether the record is a listing that says it does not show everything."""
    listed = len({field.item for field in fields if field.item})
    totals = [f.value for f in fields if f.name in ("total", "total found", "total count") and isinstance(f.value, int)]
    flagged = any(_MORE.fullmatch(field.name) and field.value for field in fields)
    return flagged or len(fields) >= MOST_FIELDS or (listed > 0 and any(total > listed for total in totals))


def mixed_up(claim: str, fields: list[Field]) -> Field | None:
    """A field that the claim names while it gives another field's value."""
    return next(filter(None, (_misnamed(part, fields) for part in clauses(claim))), None)


def exchanged(claim: str, fields: list[Field]) -> Field | None:
    """A field in whose place the claim has put a like one, or the same one of another item of a list."""
    real, naming = [field for field in fields if not field.echoed], _singled_out(claim, fields)
    values = [field for field in real if field not in naming]
    parts = clauses(claim, lambda part: any(field.used_by(part) for field in values))
    found = (_displaced(part, claim, real) or _of_another_item(part, naming, values) for part in parts)
    return next(filter(None, found), None)


def _displaced(part: str, claim: str, fields: list[Field]) -> Field | None:
    """Where the claim gives two texts, or the record has two dates, each goes with the name that is nearest to it."""

    def named_in_place_of(field: Field) -> Field | None:
        if (position := field.position_in(part)) is None:
            return None
        texts = (other for other in fields if other.item == field.item and isinstance(other.value, str))
        rivals = [
            other
            for other in texts
            if (dates(other.stated) if dates(field.stated) else other.position_in(claim) is not None)
            and other.position_in(part) != position
        ]
        meant = nearest_named(part, position, [one.name for one in (field, *rivals)])
        return None if 0 in meant else rivals[meant[0] - 1]

    # In "The status of Ana is active", the name that is nearest to "Ana" has its own value too.
    named = filter(None, map(named_in_place_of, fields))
    return next((rival for rival in named if rival.position_in(part) is None or named_in_place_of(rival)), None)


def _of_another_item(part: str, naming: list[Field], values: list[Field]) -> Field | None:
    items = {field.item for field in naming if field.position_in(part) is not None}
    given = {field.name for field in values if field.item and field.used_by(part)}
    for item in sorted(items):
        own = [field for field in values if field.item == item and field.name in given]
        if own and not any(field.used_by(part) for field in own):
            return own[0]
    return None


def _misnamed(claim: str, fields: list[Field]) -> Field | None:
    said = term_set(claim)
    used = [field for field in fields if field.used_by(claim) and not field.echoed]
    for field in (field for field in fields if field not in used and not field.echoed):
        own = term_set(field.name) - term_set(" ".join(other.name for other in used))
        alike = [other for other in used if type(other.value) is type(field.value) is not bool]
        alike_named = any((term_set(other.name) - term_set(field.name)) & said for other in alike)
        if own and (own <= said or own & said & term_set(field.name.split()[-1])) and alike and not alike_named:
            return field
    return None
