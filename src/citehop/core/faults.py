"""The failed calls that a run never made up for."""

from collections.abc import Sequence
from typing import NamedTuple

from citehop.core.events import Event, Planned, RunStarted, ToolFinished

MODEL = "the chat model"


class Fault(NamedTuple):
    tool: str
    outcome: str
    error: str
    is_search: bool = False


def lasting_fault(events: Sequence[Event]) -> Fault | None:
    """A tool's last call failed, a call to no real tool was the last of all, or the chat model gave no reply."""
    connected = events[0].other_tools if isinstance(events[0], RunStarted) else ()
    faults: dict[str, Fault] = {}
    for event in events:
        if isinstance(event, Planned) and (failure := event.move.failure) and failure.reason == "model_error":
            faults[MODEL] = Fault(MODEL, "failed", failure.message)
        elif isinstance(event, ToolFinished) and event.outcome not in ("refused", "cancelled"):
            name = event.call.name[:80]
            if (event.outcome != "ok" and not event.not_found) or (event.is_search and event.error):
                outcome = "failed" if event.outcome == "ok" else event.outcome
                faults[name] = Fault(name, outcome, event.error or "", event.is_search)
            else:
                real = (MODEL, *connected)
                faults = {n: f for n, f in faults.items() if n != name and (f.is_search or n in real)}
    return next(iter(faults.values()), None)
