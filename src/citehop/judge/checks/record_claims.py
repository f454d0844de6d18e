"""Claims about a record that a tool returned."""

import json
import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from citehop.core.records import Evidence
from citehop.core.state import RunState
from citehop.judge.checks.figures import check_figures
from citehop.judge.checks.records import (
    Field,
    about_the_same_item,
    arguments_as_fields,
    exchanged,
    fields_of,
    is_incomplete,
    mixed_up,
)
from citehop.judge.checks.support import Source
from citehop.judge.checks.writes import CARRIED_OUT
from citehop.ranking.profiles import roots
from citehop.text.names import names
from citehop.text.quantities import MONEY, quantities, same_amount, unit_of, without_figures
from citehop.text.sentences import Span
from citehop.text.terms import NEGATION, spaced, term_set, words

# Words that only join a field to its value.
_GLUE = roots(
    "ago amount came come comes cost costs current currently get it let name named now pay price rate show shows "
    "tier total yes cents dollars euros pounds"
)
_PARTICIPLE = re.compile(r"\b\w{3,30}ed\b")
# A field with one of these in its name is not the thing itself, and a claim must say as much.
_QUALIFIERS = {
    r"\b(?:estimated|expected|planned|scheduled)\b": r"estimat|expect|plan|schedul|\b(?:due|will|should|about|eta)\b",
    r"\bmax(?:imum)?\b": r"\b(?:max|most|up to|limit|cap|exceed)",
    r"\bmin(?:imum)? \w": r"\b(?:min|least|from|start)",
    r"\b(?:requested|pending|awaiting)\b": r"request|pending|wait|\bask|\byet\b",
    r"\w{3}(?<!avail)able$": r"[ai]b(?:le|ility)\b|\b(?:can|may)\b",
}
_NOT_DONE = re.compile(
    r"\b(?:no[nt]?|un\w+ed|request\w*|pending|awaiting|fail\w*|denied|declined|rejected|due)\b", re.I
)


@dataclass(frozen=True)
class RecordView:
    item: Evidence
    fields: list[Field]
    arguments: list[Field]
    incomplete: bool
    deed: str = ""
    """The tool's name, if this is a confirmed write."""

    @classmethod
    def of(cls, item: Evidence, state: RunState, claim: str) -> "RecordView | None":
        """The part of the record that the claim is about."""
        for result in state.results:
            if item.handle in result.new and (item.data is not None or item.text == "null"):
                if result.write and result.write.confirmed:
                    # What a confirmed write was given has come true, except for free text such as a reason.
                    given = [replace(field, echoed=False) for field in arguments_as_fields(result.call.arguments)]
                    wordy = {k: v for k, v in result.call.arguments.items() if len(str(v).split()) > 3}
                    return cls(item, [*fields_of(item.data, wordy), *given], given, False, result.call.name)
                fields = fields_of(item.data, result.call.arguments)
                arguments = arguments_as_fields(result.call.arguments)
                return cls(item, about_the_same_item(claim, fields), arguments, is_incomplete(fields))
        return None

    @cached_property
    def source(self) -> Source:
        """The call's arguments only head it, as they say what it is about."""
        about = ", ".join(f"{field.name} {field.stated}" for field in self.arguments)
        facts = "\n\n".join(field.sentence for field in self.fields if not field.echoed)
        return Source(facts, f"{self.item.source.replace('_', ' ')} for {about}".removesuffix(" for "))

    def field_for(self, claim: str) -> tuple[str, Span] | None:
        """The pointer to the field that the claim most rests on, and where its value stands in the text."""
        real = [field for field in self.fields if not field.echoed and not any(field is a for a in self.arguments)]
        numeric = bool(quantities(claim))

        def bearing(field: Field) -> tuple[bool, bool, int]:
            is_number = isinstance(field.value, int | float) and not isinstance(field.value, bool)
            return field.used_by(claim), is_number == numeric, len(term_set(field.sentence) & term_set(claim))

        if not (best := max(real, key=bearing, default=None)) or (
            not roots(claim) & roots(self._whole) and not numeric
        ):
            return None
        value, key = (json.dumps(part, ensure_ascii=False) for part in (best.value, best.pointer.rpartition("/")[2]))
        keyed = self.item.text.find(f"{key}: {value}")
        start = keyed + len(key) + 2 if keyed >= 0 else self.item.text.find(value)
        return best.pointer, (start, start + len(value)) if start >= 0 else (0, len(self.item.text))

    def misreading(self, claim: str) -> str | None:
        """What is wrong with the claim, whatever documents it cites as well."""
        if self.incomplete and re.search(r"\b(?:no|none|all|every|only|never)\b", claim, re.IGNORECASE):
            return "the listing is incomplete, so it cannot show what holds for all or none"
        field = exchanged(claim, self.fields)
        return f"the record's {field.name} is {field.stated}" if field else None

    def objection(self, claim: str, today: date) -> str | None:
        """Why this record alone cannot support the claim, if it plainly cannot."""
        if problem := self.misreading(claim):
            return problem
        if field := mixed_up(claim, self.fields) or self._in_another_currency(claim) or self._unqualified(claim):
            return f"the record's {field.name} is {field.stated}"
        wrong = check_figures(claim, self._whole, "", today).wrong
        if wrong and (self.deed or not self._used(claim)):
            return f'the evidence does not give "{wrong[0]}"'
        if argument := next((given for given in self.arguments if self._clashes(given, claim)), None):
            return f"the record is for {argument.name} {argument.value}"
        repeated = any(field.used_by(claim) for field in (*self.fields, *self.arguments) if field.echoed)
        return "it only repeats the call's own arguments" if repeated and not self._used(claim) else None

    def _in_another_currency(self, claim: str) -> Field | None:
        named = [field for field in self.fields if field.name.endswith("currency") and isinstance(field.value, str)]
        held = {unit[0] for field in named if (unit := unit_of(field.stated))}
        held |= {figure.dimension for figure in quantities(self._whole)}
        claimed = {figure.dimension for figure in quantities(claim) if figure.dimension in MONEY}
        return named[0] if named and claimed - held and all(unit_of(field.stated) for field in named) else None

    def _unqualified(self, claim: str) -> Field | None:
        """An estimate, a limit or a request, if the claim rests on nothing else and gives it as the fact."""

        def is_overstated(field: Field) -> bool:
            is_label = isinstance(field.value, str) and field.name.endswith(("status", "state"))
            own = spaced(field.stated) if is_label else field.name
            hedges = (hedge for mark, hedge in _QUALIFIERS.items() if re.search(mark, own))
            return any(not re.search(hedge, claim, re.IGNORECASE) for hedge in hedges)

        used = [field for field in self._used(claim) if field.name.split()[-1] != "id"]
        return used[0] if used and all(map(is_overstated, used)) and not NEGATION.search(claim) else None

    def _clashes(self, argument: Field, claim: str) -> bool:
        """Whether the claim has something else where the call had this argument."""
        if not isinstance(argument.value, str):
            dimensions = {figure.dimension for figure in quantities(argument.stated)} - {""}
            theirs = [figure for figure in quantities(claim) if figure.dimension in dimensions]
            return bool(theirs) and not any(same_amount(a, b) for a in theirs for b in quantities(self._whole))
        known = roots(self._whole) | _GLUE
        rivals = names(without_figures(claim)) if argument.value[:1].isupper() else []
        rivals += re.findall(rf"(\w+) {re.escape(argument.name)}\b", claim)
        return not roots(argument.value) <= roots(claim) and any(roots(rival) - known for rival in rivals)

    @property
    def affirmed(self) -> list[str]:
        """What the record says is so: its values, its set flags and dates, and the write that it confirms."""
        real = [field for field in self.fields if not field.echoed]
        values = [f.stated for f in real if isinstance(f.value, str) and len(f.stated.split()) < 3]
        flags = [f.name for f in real if f.value and re.search(r"ed\b", f.name)]
        done = [text for text in (*values, *flags) if not _NOT_DONE.search(spaced(text)) and not text.endswith("able")]
        return [self.deed, *done]

    @property
    def _whole(self) -> str:
        return f"{self.source.label}\n\n{self.source.text}"

    def _used(self, claim: str) -> list[Field]:
        return [field for field in self.fields if not field.echoed and field.used_by(claim)]

    def plainly_says(self, claim: str, today: date) -> bool:
        """A claim made of the record's names and values, with nothing added, needs no entailment model."""
        used, whole = self._used(claim), self._whole
        if (
            not (used or self.deed)
            or NEGATION.search(claim)
            or any(field.value is False or field.value is None for field in used)
        ):
            return False
        if any(NEGATION.search(field.stated) or re.search(rf"{re.escape(field.stated)}['’]s", claim) for field in used):
            return False
        if self.deed:
            whole += f"\n\n{CARRIED_OUT} successfully already just been"
        elif not set(_PARTICIPLE.findall(claim.lower())) <= {*words(whole), "named"}:
            return False  # "refundable" has the root of "refunded"
        stated = not check_figures(claim, whole, "", today).wrong
        return stated and roots(without_figures(claim)) <= roots(whole) | _GLUE
