"""Runs and their events, stored as they happen."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from filelock import FileLock, Timeout
from pydantic import TypeAdapter
from sqlalchemy.exc import SQLAlchemyError

from citehop.core.errors import InputError, StorageError
from citehop.core.events import Event, RunFinished, RunStarted
from citehop.core.records import Record
from citehop.core.results import Answer

FORMAT = 1

_EVENT: TypeAdapter[Event] = TypeAdapter(Event, config={"defer_build": True})
_tables = sql.MetaData()
_format = sql.Table("format", _tables, sql.Column("version", sql.Integer, nullable=False))
_runs = sql.Table(
    "runs",
    _tables,
    sql.Column("run_id", sql.String(32), primary_key=True),
    sql.Column("started", sql.String(32), nullable=False, index=True),
    sql.Column("mode", sql.String(16), nullable=False),
    sql.Column("question", sql.Text, nullable=False),
    sql.Column("user", sql.Text),
    sql.Column("planner", sql.Text, nullable=False),
    sql.Column("status", sql.String(32), nullable=False),
    sql.Column("stop_reason", sql.String(32)),
    sql.Column("seconds", sql.Float),
)
_events = sql.Table(
    "events",
    _tables,
    sql.Column("run_id", sql.String(32), primary_key=True),
    sql.Column("position", sql.Integer, primary_key=True),
    sql.Column("body", sql.Text, nullable=False),
)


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


class RunStore:
    """With no `home`, it lives in memory."""

    def __init__(self, home: Path | None) -> None:
        self._home = home
        self._engine: sql.Engine | None = None
        self._lock = threading.RLock()
        self._live: dict[str, tuple[FileLock | None, int]] = {}

    def append(self, run_id: str, event: Event) -> None:
        with self._transaction() as db:
            if isinstance(event, RunStarted):
                self._live[run_id] = self._hold(run_id), 0
                started = datetime.now(UTC).isoformat(timespec="microseconds")
                row = event.model_dump(include={"run_id", "mode", "question", "planner"})
                db.execute(_runs.insert(), {**row, "started": started, "user": event.caller.user, "status": "running"})
            held, position = self._live[run_id]
            self._live[run_id] = held, position + 1
            db.execute(_events.insert(), {"run_id": run_id, "position": position, "body": event.model_dump_json()})
            if isinstance(event, RunFinished):
                result = event.result
                status: str = result.status if isinstance(result, Answer) else "searched"
                status = "cancelled" if result.stop_reason == "cancelled" else status
                ending = {"status": status, "stop_reason": result.stop_reason, "seconds": result.usage.seconds}
                db.execute(_runs.update().where(_runs.c.run_id == run_id), ending)

    def release(self, run_id: str) -> None:
        """This process is no longer working on the run. If it has not finished, it now reads as interrupted."""
        held, _ = self._live.pop(run_id, (None, 0))
        if held:
            held.release()
            Path(held.lock_file).unlink(missing_ok=True)

    def recent(self, limit: int | None = 20) -> list[RunSummary]:
        """Newest first."""
        return self._summaries(_runs.select().order_by(_runs.c.started.desc()).limit(limit))

    def find(self, prefix: str) -> RunSummary:
        """By its id, the start of its id, or `last`."""
        matching = _runs.select().where(_runs.c.run_id.startswith(prefix, autoescape=True)).limit(2)
        found = self.recent(1) if prefix == "last" else self._summaries(matching)
        if len(found) != 1:
            many = f"Several runs start with '{prefix}'. Give more of the id."
            raise InputError(many if found else f"There is no run '{prefix}'. See `citehop runs list`.")
        return found[0]

    def events(self, run_id: str) -> list[Event]:
        query = sql.select(_events.c.body).where(_events.c.run_id == run_id).order_by(_events.c.position)
        with self._transaction() as db:
            return [_EVENT.validate_json(body) for body in db.scalars(query)]

    def _summaries(self, query: sql.Select[Any]) -> list[RunSummary]:
        if self._home is not None and not (self._home / "runs.db").exists():
            return []
        with self._transaction() as db:
            rows = [dict(row) for row in db.execute(query).mappings()]
        for row in rows:
            if row["status"] == "running" and not self._is_live(row["run_id"]):
                row["status"] = "interrupted"
        return [RunSummary.model_validate(row) for row in rows]

    def _hold(self, run_id: str) -> FileLock | None:
        """A lock that the operating system frees if this process dies: that is how others can tell."""
        if self._home is None:
            return None
        lock = FileLock(self._home / "running" / run_id, thread_local=False)
        lock.acquire()
        return lock

    def _is_live(self, run_id: str) -> bool:
        if run_id in self._live or self._home is None or not (path := self._home / "running" / run_id).exists():
            return run_id in self._live
        try:
            with FileLock(path, blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._lock:
                self._engine = self._engine or self._open()
                with self._engine.begin() as db:
                    yield db
        except (SQLAlchemyError, OSError) as error:
            cause = getattr(error, "orig", error)  # without SQLAlchemy's copy of the statement and its values
            raise StorageError(f"Cannot use the run store in {self._home}: {cause}.") from None

    def _open(self) -> sql.Engine:
        url = sql.URL.create("sqlite", database=str(self._home / "runs.db") if self._home else None)
        engine = sql.create_engine(
            url, poolclass=sql.StaticPool, connect_args={"check_same_thread": False, "timeout": 30}
        )
        if self._home is not None:
            (self._home / "running").mkdir(parents=True, exist_ok=True)
        with FileLock(self._home / "runs.lock") if self._home else nullcontext(), engine.begin() as db:
            db.exec_driver_sql("PRAGMA journal_mode = WAL")
            db.exec_driver_sql("PRAGMA synchronous = NORMAL")
            _tables.create_all(db)
            version = db.scalar(sql.select(_format.c.version))
            if version is None:
                db.execute(_format.insert(), {"version": FORMAT})
        if version is not None and version > FORMAT:
            engine.dispose()
            raise StorageError(
                f"The runs in {self._home} have format {version}, from a newer citehop. Upgrade citehop."
            )
        weakref.finalize(self, engine.dispose)
        return engine
