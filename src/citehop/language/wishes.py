"""Requests for records that meet conditions: "find me a quiet hotel near the station"."""

import re
from dataclasses import dataclass

from citehop.language.terms import STOP_WORDS

_OPENING = re.compile(
    r"(?:please |(?:can|could) you )?"
    r"(?:(?:find|show|recommend|suggest|get|give)(?: me| us)?|(?:i['’]m |i am )?looking for|i (?:want|need|would like))"
    r" (?:an?|some|any|all) |(?:an?|some) |(?:find|recommend|suggest)(?: me| us)? (?!the\b|out\b)",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r",? (?:and )?(?=(?:about|with|without|for|from|by|near|under|over|below|above|before|after|since|set in|starring"
    r"|featuring|(?:released|made|published|directed|written) \w+|that|which|(?<!set )in)\b)"
)
_SPLIT_VERB = re.compile(r"(?:released|made|published|directed|written|that|which|that is|set|from)$")
_NOT_A_WISH = re.compile(
    r"\b(?:what|when|where|why|how|whom|to \w+ (?:my|the|a))\b|\b(?:who|which)\b.*\?", re.IGNORECASE
)
_MOST_CONDITIONS = 4


@dataclass(frozen=True)
class Wish:
    noun: str
    qualities: tuple[str, ...]
    """The words before the noun."""
    conditions: tuple[str, ...]
    """The phrases after it."""

    @property
    def constraints(self) -> tuple[str, ...]:
        return self.conditions + self.qualities

    def phrase(self, constraint: str) -> str:
        return f"{constraint} {self.noun}" if constraint in self.qualities else f"{self.noun} {constraint}"


def parse_wish(question: str) -> Wish | None:
    if not (opening := _OPENING.match(question)) or _NOT_A_WISH.search(question):
        return None
    head, *pieces = _CONDITION.split(question[opening.end() :].strip(" .?!"))
    conditions: list[str] = []
    for piece in pieces:
        if conditions and _SPLIT_VERB.fullmatch(conditions[-1]):
            conditions[-1] += f" {piece}"
        else:
            conditions.append(piece)
    words = [word.strip(",") for word in head.split() if word not in ("and", "good", "nice", "great")]
    if not 0 < len(words) <= 4 or any(word in STOP_WORDS for word in words) or len(question.split()) > 20:
        return None
    wish = Wish(words[-1], tuple(words[:-1]), tuple(conditions))
    return wish if 0 < len(wish.constraints) <= _MOST_CONDITIONS else None
