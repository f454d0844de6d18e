"""Runs and their events, stored as they happen."""

from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from pydantic import TypeAdapter

from citehop.core.errors import InputError
from citehop.core.events import Event, Resumed, RunFinished, RunStarted
from citehop.core.records import Record
from citehop.core.results import Answer
from citehop.store.database import Database, now
from citehop.store.handoffs import Handoffs
from citehop.store.ledger import Ledger
from citehop.store.tables import events, runs

EVENT: TypeAdapter[Event] = TypeAdapter(Event, config={"defer_build": True})
_CLAIM_SECONDS = 2


class RunSummary(Record):
    run_id: str
    started: datetime
    mode: str
    question: str
    user: str | None
    planner: str
    status: str
    """An answer's status, or: searched, cancelled, running, or interrupted (its process died)."""
    stop_reason: str | None
    seconds: float | None


class Journal:
    """Appends to one run without blocking it. Events that arrive while a commit is under way share the next."""

    def __init__(self, database: Database, run_id: str, position: int) -> None:
        self._database, self._run_id, self._position = database, run_id, position
        self._waiting: deque[Event] = deque()

    def append(self, event: Event) -> None:
        self._waiting.append(event)
        self._database.submit(self._write)

    async def flush(self) -> None:
        """Raises StorageError unless every event so far is stored."""
        await self._database.acall(self._write)

    def _write(self) -> None:
        if not (batch := list(self._waiting.copy())):
            return
        with self._database.transaction() as db:
            # A position is taken once, so of two processes that resume a run, one fails here before it can act.
            rows = [
                {"run_id": self._run_id, "position": position, "body": event.model_dump_json()}
                for position, event in enumerate(batch, self._position)
            ]
            db.execute(events.insert(), rows)
            for event in batch:
                self._summarise(db, event)
        self._position += len(batch)
        for _ in batch:
            self._waiting.popleft()

    def _summarise(self, db: sql.Connection, event: Event) -> None:
        if isinstance(event, RunStarted):
            row = event.model_dump(include={"run_id", "mode", "question", "planner"})
            db.execute(runs.insert(), {**row, "started": now(), "user": event.caller.user, "status": "running"})
        elif isinstance(event, Resumed):
            db.execute(runs.update().where(runs.c.run_id == self._run_id), {"status": "running", "stop_reason": None})
        elif isinstance(event, RunFinished):
            result = event.result
            status: str = result.status if isinstance(result, Answer) else "searched"
            status = "cancelled" if result.stop_reason == "cancelled" else status
            ending = {"status": status, "stop_reason": result.stop_reason, "seconds": result.usage.seconds}
            db.execute(runs.update().where(runs.c.run_id == self._run_id), ending)


class RunStore:
    """With no `home`, it lives in memory."""

    def __init__(self, home: Path | None) -> None:
        self._database = Database(home)
        self.ledger, self.handoffs = Ledger(self._database), Handoffs(self._database)

    @asynccontextmanager
    async def working_on(self, run_id: str) -> AsyncIterator[tuple[list[Event], Journal]]:
        """The run's events so far, and the sole right to add more. Left unfinished, it reads as interrupted."""
        async with self._database.holding(run_id, _CLAIM_SECONDS) as held:
            if not held:
                raise InputError(f"The run {run_id} is running.")
            past = await self._database.acall(lambda: self._read(run_id))
            journal = Journal(self._database, run_id, len(past))
            yield past, journal
            await journal.flush()

    def recent(self, limit: int | None = 20, status: str | None = None) -> list[RunSummary]:
        """Newest first."""
        query = runs.select().order_by(runs.c.started.desc())
        if status in ("running", "interrupted"):
            unfinished = self._summaries(query.where(runs.c.status == "running"))
            return [run for run in unfinished if run.status == status][:limit]
        return self._summaries((query if status is None else query.where(runs.c.status == status)).limit(limit))

    def find(self, prefix: str) -> RunSummary:
        """By its id, the start of its id, or `last`."""
        matching = runs.select().where(runs.c.run_id.startswith(prefix, autoescape=True)).limit(2)
        found = self.recent(1) if prefix == "last" else self._summaries(matching) if prefix else []
        if len(found) != 1:
            many = f"Several runs start with '{prefix}'. Give more of the id."
            raise InputError(many if found else f"There is no run '{prefix}'. See `citehop runs list`.")
        return found[0]

    def events(self, run_id: str) -> list[Event]:
        return self._database.call(lambda: self._read(run_id)) if self._database.exists else []

    def _read(self, run_id: str) -> list[Event]:
        query = sql.select(events.c.body).where(events.c.run_id == run_id).order_by(events.c.position)
        with self._database.transaction() as db:
            return [EVENT.validate_json(body) for body in db.scalars(query)]

    def _summaries(self, query: sql.Select[Any]) -> list[RunSummary]:
        rows = [dict(row) for row in self._database.rows(query)]
        for row in rows:
            if row["status"] == "running" and not self._database.is_held(row["run_id"]):
                row["status"] = "interrupted"
        return [RunSummary.model_validate(row) for row in rows]
