"""Requests for records that meet conditions: "find me a quiet hotel near the station"."""

import re
from dataclasses import dataclass

from citehop.text.terms import STOP_WORDS, term_set, words

_OPENING = re.compile(
    r"(?:please |(?:can|could) you )?"
    r"(?:(?:find|show|recommend|suggest|get|give)(?: me| us)?|(?:i['’]m |i am )?looking for|i (?:want|need|would like))"
    r" (?:an?|some|any|all) |(?:an?|some) |(?:find|recommend|suggest)(?: me| us)? (?!the\b|out\b)",
    re.IGNORECASE,
)
_LOOSE_OPENING = re.compile(
    r"(?:(?:is|are) there|do you (?:have|sell|know(?: of)?)|what(?:['’]s| is| are)) (?:an?|any|some) "
    r"|(?:which|what|any) |",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r",? (?:and |but )?(?=(?:about|with|without|for|from|by|near|under|over|below|above|before|after|since|set in"
    r"|starring|featuring|(?:released|made|published|directed|written) \w+|that|which|where|(?<!set )in|on|at"
    r"|(?:suitable|good|safe|ok) for|is|are|has|have|allows?|accepts?|offers?|costs?)\b)"
)
_LIGHT_WORDS = """about with without for from by near set starring featuring released made published directed written
that which where in on at suitable good safe ok is are has have allow allows allowed accept accepts offer offers
can could cost costs it also i we my our whole friendly"""
_LIGHT = frozenset(_LIGHT_WORDS.split())
"""They join a condition to its noun, and are not what it asks for."""
_EXTREME = re.compile(r"(?<!at )\b(?:most|least|best|\w{3,}est)\b", re.IGNORECASE)
_NOT_A_WISH = re.compile(
    r"\b(?:what|when|why|how|whom|to \w+ (?:my|the|a))\b|\b(?:who|which|where)\b.*\?", re.IGNORECASE
)
_COPULA = re.compile(r"^(?:(?:that|which) )?(?:is|are) ")
_HAS_A_VERB = re.compile(r"(?:has|have|allows?|accepts?|offers?|costs?) ")
_MOST_CONDITIONS = 4
_CHILDREN = term_set("kid kids child children")
_WITH_CHILDREN = frozenset(map(term_set, ("kids", "children", "family", "all ages", "general audiences")))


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

    def statement(self, constraint: str) -> str:
        if constraint in self.qualities or not _HAS_A_VERB.match(constraint):
            return f"There is a {self.phrase(constraint)}."
        return f"This {self.noun} {constraint}."


def wanted_terms(constraint: str) -> frozenset[str]:
    """ "that allows dogs" and "dog-friendly" both want dogs."""
    return term_set(" ".join(word for word in words(re.sub(r" can \w+$", "", constraint)) if word not in _LIGHT))


def wider_audiences(wanted: frozenset[str]) -> frozenset[frozenset[str]]:
    """The terms of each label that takes in the wanted audience. The encoders cannot tell a child from a teenager."""
    return _WITH_CHILDREN if wanted and wanted <= _CHILDREN else frozenset()


def parse_wish(question: str, among_records: bool = False) -> Wish | None:
    """Among records, a question or a bare phrase is a wish too: "Which tents have a porch?"."""
    opening = _OPENING.match(question)
    if not opening and among_records and not _EXTREME.search(question):
        opening = _LOOSE_OPENING.match(question)
    if not opening or _NOT_A_WISH.search(question[opening.end() :]):
        return None
    head, *pieces = _CONDITION.split(question[opening.end() :].strip(" .?!"))
    conditions: list[str] = []
    for piece in pieces:
        if conditions and not wanted_terms(conditions[-1]):
            conditions[-1] += f" {piece}"
        else:
            conditions.append(piece)
    named = [word.strip(",") for word in head.split() if word not in ("and", "good", "nice", "great")]
    if not 0 < len(named) <= 4 or any(word.lower() in STOP_WORDS for word in named) or len(question.split()) > 20:
        return None
    if conditions and not wanted_terms(conditions[-1]):
        conditions.pop()
    wish = Wish(named[-1], tuple(named[:-1]), tuple(_COPULA.sub("", one) for one in conditions))
    return wish if 0 < len(wish.constraints) <= _MOST_CONDITIONS else None
