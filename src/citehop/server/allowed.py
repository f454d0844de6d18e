"""The fields of a run's events that may leave the server. A field that is not named here stays behind."""

from typing import Any, TypeVar

from citehop.core import events, moves, verdicts
from citehop.core.calibration import Calibration
from citehop.core.engine import Filter
from citehop.core.limits import Limits
from citehop.core.records import Caller, Evidence, Message, Record
from citehop.core.results import Citation, Claim, Confidence, Match, SearchResult, Write

R = TypeVar("R", bound=Record)

# What the application gave, and what a result shows anyway.
_WHOLE = (
    Calibration,
    Caller,
    Filter,
    Limits,
    Message,
    Evidence,
    SearchResult,
    Citation,
    Claim,
    Confidence,
    Match,
    Write,
)
_FIELDS: dict[type, str] = {
    events.RunStarted: "type run_id id mode question history conversation caller filters limits today planner "
    "other_tools write_tools guarded_sources versions variant evaluation calibration",
    events.Planned: "type move",
    events.ToolFinished: "type call outcome error advice limit evidence new followed needs question reply write "
    "candidates",
    events.Judged: "type verdict",
    events.Reviewed: "type review",
    events.Stopping: "type rule",
    events.Paused: "type id held question expires",
    events.Resumed: "type decision by text caller",
    events.RunFinished: "type result",
    events.Candidate: "source doc_id start scores",
    events.Held: "call reason note",
    moves.Move: "calls draft note planner spend model_call failure warning redo shown",
    moves.Draft: "",
    moves.ToolCall: "name arguments id problem",
    moves.Need: "id text after kind context",
    moves.Gap: "need reason",
    moves.Spend: "input_tokens output_tokens cost",
    moves.ModelCall: "model response_id response_model finish_reason error",
    moves.Failure: "reason message",
    verdicts.Verdict: "needs relevance matches finding spend model_call",
    verdicts.NeedStatus: "need state reason finding leads",
    verdicts.Finding: "kind excerpts conflict signals",
    verdicts.Excerpt: "evidence",
    verdicts.Review: "claims citations gaps confidence short_answer_problem signals spend model_call",
}


def allowed(record: R) -> R:
    """With every other field at its default, at any depth. Numbers and flags hold no prose, so they need no naming."""
    if isinstance(record, _WHOLE):
        return record
    named = next((_FIELDS[kind] for kind in type(record).__mro__ if kind in _FIELDS), "").split()
    kept = {name: _within(value) for name, value in record if name in named or isinstance(value, int | float)}
    return record.model_construct(**kept)


def _within(value: Any) -> Any:
    if isinstance(value, Record):
        return allowed(value)
    return tuple(map(_within, value)) if isinstance(value, tuple) else value
