"""An API record as statements that a claim can be checked against."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from citehop.language.fields import MOST_FIELDS, field_name, walk
from citehop.language.quantities import dates, quantities, same_amount, unit_of
from citehop.language.terms import term_set

_ERROR = re.compile(r"/errors?(?:/|$)", re.IGNORECASE)
_ITEM = re.compile(r".*/\d+(?=/)")
_MORE = re.compile(r"truncated|has more|next(?: page| cursor)?")


@dataclass(frozen=True)
class Field:
    pointer: str
    name: str
    value: JsonValue
    echoed: bool
    """It only repeats an argument of the call, or is error text, so it proves nothing."""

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
    items = [(match[0], field) for field in fields if (match := _ITEM.match(field.pointer))]
    values = Counter(field.stated for _, field in items)
    unique = [(item, f) for item, f in items if isinstance(f.value, str) and values[f.stated] == 1]
    named = [(item, f) for item, f in unique if re.search(rf"(?<!\w){re.escape(f.stated)}(?!\w)", claim, re.I)]
    identifying = [(item, f) for item, f in named if f.name.split()[-1] in ("id", "name", "title")] or named[:1]
    chosen = {item for item, _ in identifying}
    return [field for field in fields if not chosen or not (match := _ITEM.match(field.pointer)) or match[0] in chosen]


def is_incomplete(fields: list[Field]) -> bool:
    """Whether the record is a listing that says it does not show everything."""
    listed = len({match[0] for field in fields if (match := _ITEM.match(field.pointer))})
    totals = [f.value for f in fields if f.name in ("total", "total found", "total count") and isinstance(f.value, int)]
    flagged = any(_MORE.fullmatch(field.name) and field.value for field in fields)
    return flagged or len(fields) >= MOST_FIELDS or (listed > 0 and any(total > listed for total in totals))


def mixed_up(claim: str, fields: list[Field]) -> Field | None:
    """A field that the claim names while it gives another field's value."""
    said = term_set(claim)
    used = [field for field in fields if field.used_by(claim) and not field.echoed]
    for field in (field for field in fields if field not in used and not field.echoed):
        own = term_set(field.name) - term_set(" ".join(other.name for other in used))
        alike = [other for other in used if type(other.value) is type(field.value) is not bool]
        alike_named = any((term_set(other.name) - term_set(field.name)) & said for other in alike)
        if own and own <= said and alike and not alike_named:
            return field
    return None
