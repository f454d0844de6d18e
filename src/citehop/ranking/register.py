"""Whether a question and its passages read like an encyclopedia, or like practical pages: help, policies, manuals."""

import math
import re
from collections.abc import Sequence
from statistics import fmean

from citehop.ranking.fitted import Features, predict
from citehop.text.terms import WORD

_MARKS = {
    name: re.compile(pattern)
    for name, pattern in {
        "you": r"\b(?:[Yy]our?|[Ww]e|[Oo]ur|[Pp]lease)\b",
        "me": r"\b(?:(?<![A-Z][a-z]{2} )(?<![a-z]{6} )I|i|[Mm]y|me)\b",
        "modal": r"\b(?i:must|can|cannot|shall|should|will|need|needs)\b",
        "present": r"\b(?i:is|are|do|does)\b",
        "past": r"\b(?i:was|were|had|did|became|began)\b",
        "participle": r"\b[a-z]{3,20}ed\b",
        "third_person": r"\b(?i:he|his|him|she|her)\b",
        "of": r"\bof\b",
        "relative": r"(?<=.)\b(?:which|who|as|also|however|such)\b",
        "year": r"\b(?:1\d|20)\d\d\b",
        "capital": r"(?<=[a-z,] )[A-Z][a-z]",
        "long_word": r"\b[a-z]{10}",
        "how": r"^(?i:how)\b",
    }.items()
}
_SAMPLED = 1500


def practical_chance(question: str, passages: Sequence[str]) -> float:
    return fmean(predict("register", [register_features(question, passage) for passage in passages]) or [0])


def register_features(question: str, passage: str) -> Features:
    return _style("question", question) | _style("passage", passage)


def _style(side: str, text: str) -> Features:
    text = text[:_SAMPLED]
    length = len(WORD.findall(text)) + 1
    rates = {f"{side}_{name}": math.sqrt(10 * len(mark.findall(text)) / length) for name, mark in _MARKS.items()}
    return rates | {f"{side}_length": math.log(length)}
