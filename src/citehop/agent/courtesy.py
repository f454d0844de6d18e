"""What is said in a conversation and asks for nothing: greetings, thanks, and a bare yes or no."""

import re
from collections.abc import Sequence

from citehop.core.moves import Draft, Move
from citehop.core.protocols import ToolSpec
from citehop.core.records import Message
from citehop.core.state import RunState

_LONGEST = 80
_REPLIES = {
    r"(?:good ?)?bye|see you(?: later| soon)?|have a (?:good|nice|great) (?:day|one|evening|weekend)": "Goodbye.",
    r"(?:many )?thanks|thank you|thx|cheers|much appreciated": "You're welcome.",
    r"hello|hi|hey|hiya|greetings|good (?:morning|afternoon|evening)": "Hello. What would you like to know?",
}
_PADDING = (
    r"ok|okay|great|perfect|got it|there|again|all|everyone|and|a lot|(?:so|very) much|for (?:that|(?:the|your) help)"
    r"|that helps|that helped|that s all"
)
_ONLY_COURTESY = re.compile(rf"(?:(?:{'|'.join(_REPLIES)}|{_PADDING}) )+")
_YES_OR_NO = re.compile(
    r"(?:please )?(?:(?:y|yes|yeah|yep|ok|okay|sure|go ahead|do it|(?:i )?approved?|confirm(?:ed)?"
    r"|n|no|nope|deny|denied|cancel|stop|don t) (?:(?:it|please|thanks|thank you) )?)+"
)


def is_yes_or_no(said: str) -> bool:
    return bool(_YES_OR_NO.fullmatch(_words(said)))


def courteous_reply(said: str) -> str | None:
    """None if anything else is said too."""
    if not _ONLY_COURTESY.fullmatch(words := _words(said)):
        return None
    return next((reply for phrase, reply in _REPLIES.items() if re.search(rf"\b(?:{phrase})\b", words)), None)


def without_courtesies(history: Sequence[Message]) -> tuple[Message, ...]:
    """They are no topic for a follow-up. The replies to them go too."""
    kept, is_courtesy = [], False
    for message in history:
        is_courtesy = bool(courteous_reply(message.content)) if message.role == "user" else is_courtesy
        kept += [] if is_courtesy else [message]
    return tuple(kept)


class CourtesyPlanner:
    name = "courtesy"

    async def plan(self, state: RunState, tools: Sequence[ToolSpec]) -> Move:
        return Move(draft=Draft(remark=courteous_reply(state.request.question) or ""))


def _words(said: str) -> str:
    return "".join(f"{word} " for word in re.findall(r"\w+", said.lower())) if len(said) <= _LONGEST else ""
