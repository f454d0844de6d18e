"""A planner that replays recorded moves, for tests. It is no model, and its runs are labelled `scripted`."""

from collections.abc import Iterable, Sequence

from pydantic import JsonValue

from citehop.core.moves import Cite, Draft, DraftClaim, Move, ToolCall
from citehop.core.protocols import ToolSpec
from citehop.core.state import RunState

ScriptedMove = Move | Draft | ToolCall | Sequence[ToolCall | Draft]


class ScriptedPlanner:
    """One move a turn. A list makes one turn of several calls or answers. A closing turn skips to the next answer."""

    name = "scripted"

    def __init__(self, moves: Iterable[ScriptedMove]) -> None:
        self._moves = [_as_move(move) for move in moves]

    @staticmethod
    def call(name: str, /, **arguments: JsonValue) -> ToolCall:
        return ToolCall(name=name, arguments=arguments)

    @staticmethod
    def search(query: str, **arguments: JsonValue) -> ToolCall:
        return ToolCall(name="search_docs", arguments={"query": query, **arguments})

    @staticmethod
    def answer(text: str, *cites: str, quote: str | None = None, short_answer: str | None = None) -> Draft:
        """One claim, citing handles or document ids."""
        claim = DraftClaim(text=text, cites=tuple(Cite(evidence=cite, quote=quote) for cite in cites))
        return Draft(claims=(claim,), short_answer=short_answer)

    async def plan(self, state: RunState, tools: Sequence[ToolSpec]) -> Move:
        ahead = self._moves[len(state.steps) :]
        return next((move for move in ahead if move.draft or not state.closing), Move())


def _as_move(move: ScriptedMove) -> Move:
    if isinstance(move, Move):
        return move
    parts = [move] if isinstance(move, Draft | ToolCall) else move
    calls = tuple(part for part in parts if isinstance(part, ToolCall))
    return Move(calls=calls, draft=Draft.merged([part for part in parts if isinstance(part, Draft)]))
