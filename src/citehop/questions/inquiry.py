"""A question, taken apart. The builtin planner and the judge start from the same reading of it."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from citehop.core.events import RunStarted
from citehop.core.records import Message
from citehop.core.state import RunState
from citehop.questions.comparisons import Comparison, parse_comparison
from citehop.questions.grammar import leans_on_context, split_parts, standalone, subject_of, with_subject
from citehop.questions.requests import action_of, split_request
from citehop.questions.wishes import Wish, parse_wish

_LONGEST_PARSED = 400
_ASKS_FOR_A_NAME = re.compile(r"Which |Who (?!(?:is|was) [A-Z])")


@dataclass(frozen=True)
class Inquiry:
    question: str
    """Able to stand without the conversation."""
    parts: tuple[str, ...]
    comparison: Comparison | None = None
    wish: Wish | None = None

    @property
    def independent_parts(self) -> list[str]:
        return [self.worded(part) for part in range(len(self.parts)) if not self.depends_on_previous(part)]

    def depends_on_previous(self, part: int) -> bool:
        """In "Who wrote Emma, and where did she live?", the second part needs the answer to the first."""
        return part > 0 and leans_on_context(self.parts[part]) and bool(_ASKS_FOR_A_NAME.match(self.parts[part - 1]))

    def worded(self, part: int, previous_answer: str | None = None) -> str:
        """The part as a question of its own."""
        if not part or not leans_on_context(self.parts[part]):
            return self.parts[part]
        answered = previous_answer if self.depends_on_previous(part) else None
        return with_subject(self.parts[part], answered or subject_of(self.parts[part - 1]))


@lru_cache(maxsize=256)
def decompose(question: str, history: tuple[Message, ...] = ()) -> Inquiry:
    question = standalone(question, history)
    if len(question) > _LONGEST_PARSED:
        return Inquiry(question, (question,))
    if comparison := parse_comparison(question):
        return Inquiry(question, (question,), comparison=comparison)
    parts = tuple(split_parts(question))
    return Inquiry(question, parts, wish=parse_wish(question) if len(parts) == 1 else None)


def inquiry_of(request: RunStarted) -> Inquiry:
    """With tools connected, commands and looser joints count as parts too."""
    inquiry = decompose(request.question, request.history)
    if not request.other_tools or len(inquiry.question) > _LONGEST_PARSED:
        return inquiry
    parts = split_request(inquiry.question, request.write_tools)
    if parts == [inquiry.question] and not action_of(inquiry.question, request.write_tools):
        return inquiry
    return inquiry if inquiry.comparison and len(parts) == 1 else Inquiry(inquiry.question, tuple(parts))


def loose_wish(inquiry: Inquiry) -> Wish | None:
    """What the question would ask for, if the sources turn out to hold records of that kind."""
    if inquiry.comparison or len(inquiry.parts) > 1 or len(inquiry.question) > _LONGEST_PARSED:
        return None
    return parse_wish(inquiry.question, among_records=True)


def inquiry_in(state: RunState) -> Inquiry:
    """As the judge has come to read it."""
    inquiry = inquiry_of(state.request)
    return replace(inquiry, wish=loose_wish(inquiry)) if state.verdict.matches and not inquiry.wish else inquiry
