"""How a request for records was read, in a line that goes under the answer."""

import re

from citehop.core.tables import Constraint, Reading
from citehop.tables.table import TITLE
from citehop.tables.wording import condition_in_words

_MARKUP = re.compile(r"[\\`*\[\]<>]")


def how_it_was_read(reading: Reading, met: int, shown: int, is_whole: bool) -> str:
    parts = [f"{hop.phrase} is {hop.name}" for hop in reading.hops if hop.name]
    parts += [_in_words(one, reading) for one in reading.constraints if not reading.asked and not _is_a_title(one)]
    said = f"Read as: {_MARKUP.sub('', '; '.join(parts))}." if parts else ""
    if reading.asked:
        return said
    met = max(met, reading.met)
    among = f"{reading.rows:,} records" if is_whole else "the records found"
    counted = (
        f"{met:,} of {among} {'matches' if met == 1 else 'match'}" if met else f"None of {among} is known to match"
    )
    if met > shown > 0:
        counted += ", and the first is shown" if shown == 1 else f", and the first {shown} are shown"
    return f"{said} {counted}.{'' if is_whole else ' This may be incomplete.'}".strip()


def _in_words(constraint: Constraint, reading: Reading) -> str:
    if constraint.conditions:
        said = (" or " if constraint.any_of else " and ").join(map(condition_in_words, constraint.conditions))
        return said.replace(" is not ", " lacks ").replace(" is ", " has ") if constraint.of_a_list else said
    if reading.sort and constraint.kind == "order":
        end = "highest" if reading.sort.descending else "lowest"
        few = "" if reading.limit == 1 else f"{reading.limit} "
        return f"the {few}{end} {reading.sort.field}" if reading.limit else f"{end} {reading.sort.field} first"
    verbs = {"topic": ("is about", "is not about"), "audience": ("is for", "is not for")}
    verb = verbs.get(constraint.kind, ("mentions", "does not mention"))[constraint.negated]
    return f"it {verb} “{constraint.sought or constraint.text}”" + (f" ({constraint.role})" if constraint.role else "")


def _is_a_title(constraint: Constraint) -> bool:
    """Which the step that found it has already told."""
    return any(condition.field == TITLE for condition in constraint.conditions)
