"""The names for writing a planner or a judge of your own."""

from citehop.core.moves import Cite, Draft, DraftClaim, Move, Need, ToolCall
from citehop.core.protocols import Judge, Planner, ToolSpec
from citehop.core.state import RunState
from citehop.core.verdicts import NeedStatus, Review, Verdict

__all__ = [
    "Cite",
    "Draft",
    "DraftClaim",
    "Judge",
    "Move",
    "Need",
    "NeedStatus",
    "Planner",
    "Review",
    "RunState",
    "ToolCall",
    "ToolSpec",
    "Verdict",
]
