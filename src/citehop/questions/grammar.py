"""The shape of a question: its parts, and the kind of answer that each wants."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from citehop.core.records import Message
from citehop.text.names import names
from citehop.text.terms import STOP_WORDS, WORD, term_set

Wanted = Literal["date", "number", "person", "place", "other"]

MOST_PARTS = 4
_DEGREES = frozenset({"many", "much", "long", "often", "far", "tell", "please"})
_WH = r"(?:what|when|where|which|who|whom|whose|why|how)"
_AUX = r"(?:is|are|was|were|do|does|did|can|could|may|must|should|will|would|has|have|had|am)"
_NEXT_PART = re.compile(
    rf"(?<=\?) +(?:And |Also,? )?(?=(?:{_WH}|{_AUX})\b)"
    rf"|[,;]? and (?:also )?(?=(?:(?:in|at|for|on) )?{_WH}(?: \w+){{0,3}} {_AUX}\b|{_AUX} (?:i|we|you|there|it|they)\b)"
    r"|, and (?=(?-i:the [a-z ]+ (?:of|for) ))",
    re.IGNORECASE,
)
_PRONOUN = re.compile(
    r"\b(?:it|its|he|him|his|she|her|they|them|their)\b|(?<!is )(?<!are )\bthere(?=\W*$)"
    r"|\b(?:that|this|those|these)(?: one)?(?=\W*$)",
    re.IGNORECASE,
)
_ELLIPTICAL = re.compile(r"^(?:and|(?:what|how) about)\b(?: (?:for|with|in|on)\b)?", re.IGNORECASE)
_TOPIC = re.compile(rf"([^:?]{{1,60}}): (?:{_WH}|{_AUX})\b", re.IGNORECASE)
_HOW_TO = re.compile(
    r"\bhow (?:to|(?:do|can|should|would|could) (?:i|we|you|one))\b|\b(?:steps|procedure) (?:to|for)\b", re.IGNORECASE
)
_TASK = re.compile(rf"(?:{_HOW_TO.pattern}) ([a-z][^,?(]{{0,120}})", re.IGNORECASE)
_CIRCUMSTANCE = re.compile(r"(?<=\w )(?:if|when|after|before|so|without|using|because|and|that|with|for|from)\b")
_DEFINITION = re.compile(
    r"what(?: is| are|['’]s| do you mean by) (?!(?:the|my|your|our|its|their|in|on)\b)(?:[\w'’-]++ ?){1,4}\W*",
    re.IGNORECASE,
)
_PREAMBLE = r"(?:in|for|on|at|if|with|i|my|we|our) [^,?]{1,60}, "
_YES_NO = re.compile(rf"(?:{_PREAMBLE})?({_AUX}) (?!.*\b{_WH}\W*$)(.+?)\??", re.IGNORECASE)
_WANTED: dict[Wanted, str] = {
    "number": r"\bhow (?:many|much|long|old|far|large|big|tall|high|often|soon)\b"
    r"|\b(?:population|percentage|number|price|cost) of\b",
    "date": r"^when\b|\bwhen\W*$|\b(?:what|which) (?:year|date|day|month|decade|century)\b"
    r"|\bdate of\b|\bbirth ?da(?:y|te)\b",
    "place": r"^where\b|\bwhere\W*$|\b(?:what|which) (?:\w+ )?(?:city|country|state|town|county|region)\b"
    r"|\bplace of\b",
    "person": r"^who(?:m|se)?\b|\bwhom?\W*$",
}


def split_parts(question: str) -> list[str]:
    """The questions that a compound one joins. Each must have content of its own."""
    parts = [part.strip(" ,;?.") for part in _NEXT_PART.split(question)]
    if not 1 < len(parts) <= MOST_PARTS or not all(term_set(part) for part in parts):
        return [question]
    opens_a_question = re.match(rf"(?:\w+ )?{_WH}\b|{_AUX}\b|the\b", parts[0], re.IGNORECASE)
    # In "who did this and who did that" after a noun, or "both this, and that", the "and" joins something else.
    if not opens_a_question or re.search(r"(?<=\w )(?:both|between)\b|\w \w+ who\b", parts[0]):
        return [question]
    return [f"{part[0].upper()}{part[1:]}?" for part in parts]


def leans_on_context(question: str) -> bool:
    """Whether a pronoun stands for something that the question never names."""
    pronoun = _PRONOUN.search(question)
    if not pronoun or re.search(r"\bit (?:possible|true|necessary|(?:cost|take|make sense) to)\b", question):
        return False
    return not names(question[1:]) and len(term_set(question[: pronoun.start()])) < 3 and len(term_set(question)) < 7


def with_subject(question: str, subject: str) -> str:
    """The question with its first pronoun spelled out."""

    def spelled_out(pronoun: re.Match[str]) -> str:
        word = pronoun[0].lower()
        owner = word in ("its", "his", "their") or (word == "her" and question[pronoun.end() :].strip(" ?") != "")
        return f"{subject}'s" if owner else f"in {subject}" if word == "there" else subject

    return _PRONOUN.sub(spelled_out, question, count=1)


def subject_of(question: str) -> str:
    """What a question is about: its longest name, or else its longest run of content words."""
    if topic := _TOPIC.match(question):
        return topic[1]
    runs = groupby(WORD.findall(question), key=lambda word: word.lower() in STOP_WORDS | _DEGREES)
    phrases = [" ".join(list(run)[:3]) for is_stop, run in runs if not is_stop]
    return max(names(question[:1].lower() + question[1:]) or phrases, key=len, default="it")


def standalone(question: str, history: Sequence[Message]) -> str:
    """A follow-up, reworded to stand without the conversation. Any other question is left as it is."""
    earlier = ""
    for text in [*(message.content[:500] for message in history[-12:] if message.role == "user"), question]:
        earlier = _following(text, earlier) if earlier else text
    return earlier


def _following(question: str, earlier: str) -> str:
    if opening := _ELLIPTICAL.match(question):
        topic = question[opening.end() :].strip(" ,?")
        if not re.match(rf"(?:{_WH}|{_AUX})\b", topic) and 0 < len(topic.split()) <= 5:
            return _swapped(earlier, topic)
    if leans_on_context(question):
        return with_subject(question, subject_of(earlier))
    return question if term_set(question) else f"{question} {subject_of(earlier)}"


def _swapped(earlier: str, topic: str) -> str:
    """ "What about basic members?" takes the place of "pro members" in the earlier question."""
    words = topic.removeprefix("the ").split()
    if len(words) > 1 and (slot := re.search(rf"(?:[\w-]+ ){{{len(words) - 1}}}{re.escape(words[-1])}\b", earlier)):
        return earlier[: slot.start()] + " ".join(words) + earlier[slot.end() :]
    if names(topic) and (named := names(earlier[:1].lower() + earlier[1:])):
        return earlier.replace(named[-1], " ".join(words))
    if len(words) == 1 and (slot := re.search(r"(?<= for )(?:the |a )?[\w-]+", earlier)):
        return earlier[: slot.start()] + topic + earlier[slot.end() :]
    return f"{topic}: {earlier}"


def in_second_person(text: str) -> str:
    swaps = {"i am": "you are", "i'm": "you are", "i was": "you were", "i": "you", "me": "you", "my": "your"}
    return re.sub(rf"\b(?:{'|'.join(swaps)})\b", lambda match: swaps.get(match[0].lower(), match[0]), text, flags=re.I)


def as_addressed(question: str) -> str:
    """As a help page would put it. The reader doubts that a page about "you" says anything about "I"."""
    return in_second_person(re.sub(r"\bam i\b", "are you", question, flags=re.IGNORECASE))


def is_how_to(question: str) -> bool:
    return bool(_HOW_TO.search(question))


def task_of(question: str) -> str:
    """The verb and object of a how-to question, as a page would put them: "reset your portal password"."""
    task = _TASK.search(question)
    return _CIRCUMSTANCE.split(in_second_person(task[1]))[0].strip(" .") if task else question


def asks_for_a_definition(question: str) -> bool:
    return bool(_DEFINITION.fullmatch(question.strip()))


def as_statement(question: str) -> str | None:
    """What a yes-or-no question asks to be confirmed. The grammar is rough, but entailment models bear that."""
    if not (match := _YES_NO.fullmatch(question.strip())) or re.match(r"you (?:tell|explain|show|give|list)", match[2]):
        return None
    verb, (first, _, rest) = match[1].lower(), match[2].partition(" ")
    if first.lower() in ("i", "we", "you", "there", "it", "they"):
        subject = "You" if first.lower() in ("i", "we") else first.capitalize()
        verb = {"do": "", "am": "are "}.get(verb, f"{verb} ")
        return f"{subject} {verb}{rest}.".replace(" my ", " your ")
    if verb in ("do", "does", "did"):
        return f"{match[2]}."
    predicate = re.search(r" (?=(?:an?|be|open|free|available|\w+ed|\w+able)\b)", match[2])
    at = predicate.start() if predicate else max(match[2].rfind(" "), 0)
    return f"{match[2][:at]} {verb}{match[2][at:]}."


def wanted_type(question: str) -> Wanted:
    return next((kind for kind, cue in _WANTED.items() if re.search(cue, question, re.IGNORECASE)), "other")


def answer_in_place(question: str, answer: str) -> str:
    """The statement that an answer makes, roughly: it takes the place of the question word."""
    text = question.strip().rstrip("?")
    if moved := re.fullmatch(rf"(?:(\w+) )??({_WH})\b(?: [\w-]+){{0,3}}? (?:do|does|did) (.+)", text, re.IGNORECASE):
        joint = moved[1] or {"when": "in", "where": "in", "why": "because"}.get(moved[2].lower(), "")
        return " ".join(f"{moved[3]} {joint.lower()} {answer}.".split())
    if moved := re.fullmatch(r"(?:when|where) (is|are|was|were) (.+) (\S+)", text, re.IGNORECASE):
        return f"{moved[2]} {moved[1]} {moved[3]} in {answer}."
    replaced, count = re.subn(rf"\b(?:how (?:many|much|long)|{_WH})\b", lambda _: answer, text, count=1, flags=re.I)
    return f"{replaced}." if count else f"{text}: {answer}."
