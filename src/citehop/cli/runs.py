"""`citehop runs`."""

import json
from pathlib import Path
from typing import Unpack

from citehop.cli.render_result import print_result
from citehop.cli.render_steps import print_event
from citehop.cli.terminal import err, line, out, shorten, show
from citehop.core.events import Planned, RunFinished
from citehop.store.ledger import Entry
from citehop.store.runs import RunStore
from citehop.store.summaries import RunFilter
from citehop.store.tables import FORMAT

_STYLES = {"answered": "green", "searched": "green", "partial": "yellow", "interrupted": "red"}
_STYLES |= {"needs_approval": "yellow", "done": "green", "unknown": "red"}


def print_list(
    home: Path, limit: int, offset: int, status: str | None, as_json: bool, **filters: Unpack[RunFilter]
) -> None:
    runs = RunStore(home).recent(limit, status, offset=offset, **filters)
    if not runs:
        kind = f"{status} " if status else "such " * bool(offset or any(filters.values()))
        show(err, line(f"There are no {kind}runs in {home} yet."))
    for run in runs:
        if as_json:
            print(run.model_dump_json())
            continue
        question = shorten(run.question, max(min(out.width, 110) - 70, 20)) if out.is_terminal else run.question
        when = f"  {run.started.astimezone():%Y-%m-%d %H:%M}  "
        ending = (f"{run.status:<20}", _STYLES.get(run.status, ""))
        show(out, line((run.run_id, "cyan"), (when, "dim"), ending, (f"{run.stop_reason or '':<13}", "dim"), question))


def print_run(home: Path, run_id: str) -> None:
    store = RunStore(home)
    run = store.find(run_id)
    show(out, line((run.question, "bold")))
    about = [run.run_id, f"{run.started.astimezone():%Y-%m-%d %H:%M:%S}", f"{run.planner} planner", run.status]
    show(out, line((" · ".join(about), "dim")))
    step = 0
    for event in store.events(run.run_id):
        if isinstance(event, Planned):
            step += 1
            action = "" if event.move.calls else ": answer" if event.move.draft else ": done"
            show(out, line((f"\nStep {step}{action}", "bold"), (f"  {event.move.planner}, at {event.at:.2f} s", "dim")))
        print_event(out, event, detailed=True)
        if isinstance(event, RunFinished):
            if not out.is_terminal:
                show(out, line())
            print_result(event.result, {})


def print_export(home: Path, run_ids: list[str] | None) -> None:
    store = RunStore(home)
    for run in [store.find(run_id) for run_id in run_ids] if run_ids else reversed(store.recent(None)):
        events = [event.model_dump(mode="json") for event in store.events(run.run_id)]
        print(json.dumps({"format": FORMAT, **run.model_dump(mode="json"), "events": events}, ensure_ascii=False))


def print_writes(home: Path, only_unknown: bool, as_json: bool) -> None:
    entries = RunStore(home).ledger.entries("unknown" if only_unknown else None)
    if not entries:
        show(err, line(f"There are no {'such ' * only_unknown}writes in {home}."))
    for entry in entries:
        print(entry.model_dump_json(exclude={"request", "revision"})) if as_json else print_write(entry)


def print_write(entry: Entry) -> None:
    when, state = (
        f"  {entry.first_sent.astimezone():%Y-%m-%d %H:%M}  ",
        (f"{entry.state:<9}", _STYLES.get(entry.state, "")),
    )
    call = f"{entry.tool} {json.dumps(entry.arguments, ensure_ascii=False)}"
    show(out, line((entry.key[:12], "cyan"), (when, "dim"), state, call, (f"  {entry.note}", "dim")))
