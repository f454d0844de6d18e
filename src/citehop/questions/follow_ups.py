"""What a follow-up leans on. It is searched and read together with that, and never reworded."""

import re
from collections.abc import Sequence

from citehop.core.records import Message
from citehop.text.markup import plain
from citehop.text.names import names
from citehop.text.terms import term_set

_TURNS_READ = 40
_WORDS_OF_A_TURN = 24
_ELLIPTICAL = re.compile(r"(?:and|(?:what|how) about)\b", re.IGNORECASE)
_PRONOUN = re.compile(
    r"\b(?:it|its|he|him|his|she|her|they|them|their)\b|(?<!is )(?<!are )\bthere(?=\W*$)"
    r"|\b(?:that|this|those|these)(?: one)?(?=\W*$)",
    re.IGNORECASE,
)


def context_of(history: Sequence[Message]) -> str:
    """The openings of the user's last turn, of the reply, which names its page, and of the turn that set the topic."""
    turns = history[-_TURNS_READ:]
    asked = [turn.content[:500] for turn in reversed(turns) if turn.role == "user"]
    reply = [turn.content[:500] for turn in reversed(turns) if turn.role == "assistant"][:1]
    topic = [said for said in asked[1:] if len(term_set(said)) > 1 and not leans_on_context(said)][:1]
    openings = (" ".join(plain(said).split()[:_WORDS_OF_A_TURN]) for said in (*asked[:1], *reply, *topic))
    return " / ".join(dict.fromkeys(filter(None, openings)))


def leans_on_context(question: str) -> bool:
    """Whether it plainly cannot stand alone: it opens with "what about", or a pronoun stands for nothing in it."""
    if _ELLIPTICAL.match(question):
        return True
    pronoun = _PRONOUN.search(question)
    if not pronoun or re.search(r"\bit (?:possible|true|necessary|(?:cost|take|make sense) to)\b", question):
        return False
    return not names(question[1:]) and len(term_set(question[: pronoun.start()])) < 3 and len(term_set(question)) < 7
