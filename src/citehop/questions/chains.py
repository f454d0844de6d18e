"""Questions that reach their subject through something else: "Where was the author of Emma born?"."""

import re
from dataclasses import dataclass
from itertools import takewhile

from citehop.text.names import mention_keys, name_spans, title_key
from citehop.text.sentences import Span, sentences
from citehop.text.terms import STOP_WORDS, WORD, term_set

_QUALIFIER = re.compile(r"""(?:-[a-z]+)?["”]?(?: ?\([^()]*\))?[.!]*""")
_OWNED = re.compile(
    r" ?['’]s? ((?:(?:first|last|former|current|parent|home|record|lead|birth|head\w*) )?[a-z][\w-]*"
    r"(?: (?:label|team|location|company|city|place|country|group|band|owner|manager))?)"
)
_DESCRIBED = re.compile(
    r"\b(?:[Tt]he|[Tt]his) (?:[\w-]+ ){1,4}?"
    r"(?:of|in|for|behind|on|from|by|with|(?P<clause>where|that|who|whom|which|whose|\w+ing|\w+ed))"
    r",? (?:\S+ ){0,6}?[\"“]?$"
)
_DESCRIBING = re.compile(
    r"\bthe (?:[a-z-]+ ){1,2}?"
    r"(?:(?:that|which|who) (?:is |was )?(?!this\b|its\b)[a-z]+(?:s|ed)(?: after)?|responsible|in charge) "
)
_BARE_CLAUSE = re.compile(r"\b[Tt]he (?:[a-z-]+ )?(?!(?:of|in|for|on|by|from) )[a-z-]+ $")
_PREDICATE = re.compile(
    r" (?:(?:is|was|are|were)(?: (?:\w+ed|born|set|found|held|built|made))?|\w+ed|belongs|plays|works|lives)"
    r"(?: (?:in|from|by|at|for|to|on)\b(?= (?:[a-z]|$)|\?|$))?"
)
_KIN = {
    r"paternal grand(father|mother)": r"\1 of the father",
    r"maternal grand(father|mother)": r"\1 of the mother",
    r"grand(father|mother)": r"\1 of the parent",
    r"grand(child|son|daughter)": r"\1 of the child",
    r"(father|mother|sibling|brother|sister)-in-law": r"\1 of the spouse",
    r"(?:child|son|daughter)-in-law": r"spouse of the child",
    r"step(?:father|mother)": r"spouse of the parent",
}
_EMPTY_TERMS = term_set("name called")


@dataclass(frozen=True)
class Link:
    """A question, cut around the phrase that stands for something it does not name."""

    before: str
    phrase: str
    after: str

    @property
    def question(self) -> str:
        return (
            f"What is {self.phrase[0].lower() + self.phrase[1:] if self.phrase[:3] in ('The', 'Thi') else self.phrase}?"
        )

    def resolved(self, name: str) -> str:
        return f"{self.before}{name}{self.after}"


def find_link(question: str, title: str, text: str) -> Link | None:
    """The innermost phrase that a passage with this title and text could resolve, if more is asked beyond it."""
    question = _unfold_kinship(question)
    if not (anchor := _anchor(question, title, text)):
        return None
    start, end = anchor
    end = qualifier.end() if (qualifier := _QUALIFIER.match(question, end)) else end
    predicate = _PREDICATE.match(question, end)
    if owned := _OWNED.match(question, end):
        end = owned.end()
    elif predicate and (bare := _BARE_CLAUSE.search(question[:start])) and " of " not in question[: bare.start()][-4:]:
        start, end = bare.start(), predicate.end()
    elif described := _last_match(_DESCRIBED, question[:start]):
        start, end = described.start(), predicate.end() if predicate and described["clause"] else end
    else:
        return None
    link = Link(question[:start], question[start:end], question[end:])
    return link if term_set(link.resolved(" ")) - _EMPTY_TERMS else None


def find_clause(question: str, text: str) -> Link | None:
    """A description such as "the team that owns the proxy", which needs no name in it.

    It runs as far as one sentence of `text` has its words.
    """
    if not (opening := _DESCRIBING.search(question)):
        return None
    following = list(WORD.finditer(question, opening.end()))

    def end_in(sentence: str) -> int:
        known = term_set(sentence)
        found = takewhile(lambda word: term_set(word[0]) <= known, following)
        return max((word.end() for word in found if term_set(word[0])), default=0)

    end = max(map(end_in, sentences(text)), default=0)
    link = Link(question[: opening.start()], question[opening.start() : end], question[end:])
    return link if end and term_set(link.resolved(" ")) - _EMPTY_TERMS else None


def remainder(question: str, text: str) -> str:
    """The question without the words that `text` already accounts for."""
    known = term_set(text)
    kept = WORD.sub(lambda m: "" if m[0].lower() not in STOP_WORDS and term_set(m[0]) <= known else m[0], question)
    return " ".join(word for word in kept.split() if WORD.search(word))


def _unfold_kinship(question: str) -> str:
    for pattern, replacement in _KIN.items():
        question = re.sub(rf"(?<=the ){pattern}(?= of )", replacement, question)
        if owned := re.fullmatch(rf"(Who (?:is|was)) (.+)['’]s ({pattern})\??", question):
            question = f"{owned[1]} the {re.sub(pattern, replacement, owned[3])} of {owned[2]}?"
    return question


def _anchor(question: str, title: str, text: str) -> Span | None:
    """Where the question names what the passage is about."""
    if span := mention_keys(question).get(title_key(title)):
        return span
    known = term_set(f"{title} {text}")
    named = [span for span in name_spans(question) if term_set(question[slice(*span)]) <= known]
    return max(named, key=lambda span: span[1] - span[0], default=None)


def _last_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    starts = [article.start() for article in re.finditer(r"\b[Tt]h(?:e|is) ", text)]
    return next((match for start in reversed(starts) if (match := pattern.match(text, start))), None)
