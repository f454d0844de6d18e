"""The database under the run store. One thread does all of its work, in order and off the event loop."""

import asyncio
import os
import time
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError

from citehop.core.errors import StorageError
from citehop.store.locks import FileLocks, Locks
from citehop.store.tables import FORMAT, formats, schema

T = TypeVar("T")

_POLL_SECONDS = 0.05


def now() -> str:
    """In a form that sorts as text."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Database:
    """With no `home`, it lives in memory."""

    def __init__(self, home: Path | None) -> None:
        self._home = home
        self._process = 0

    @property
    def exists(self) -> bool:
        return self._home is None or (self._home / "runs.db").exists() or self._process == os.getpid()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        if self._process != os.getpid():  # a fork leaves the thread behind, and must not share a connection
            self._thread = ThreadPoolExecutor(1, thread_name_prefix="citehop-store")
            self._engine: sql.Engine | None = None
            self.locks: Locks = FileLocks(self._home and self._home / "running")
            self._process = os.getpid()
        return self._thread.submit(self._guarded, work)

    def call(self, work: Callable[[], T]) -> T:
        return self.submit(work).result()

    async def acall(self, work: Callable[[], T]) -> T:
        """The work is done even if the caller is cancelled."""
        return await asyncio.shield(asyncio.wrap_future(self.submit(work)))

    def rows(self, query: sql.Select[Any]) -> list[sql.RowMapping]:
        """Reading creates no store."""

        def read() -> list[sql.RowMapping]:
            with self.transaction() as db:
                return list(db.execute(query).mappings())

        return self.call(read) if self.exists else []

    def is_held(self, name: str) -> bool:
        return self.call(lambda: self.locks.is_held(name))

    @asynccontextmanager
    async def holding(self, name: str, patience: float) -> AsyncIterator[bool]:
        """Whether the lock could be had in time."""
        owner, deadline = object(), time.monotonic() + patience

        def acquire() -> bool:
            self._open()
            return self.locks.acquire(name, owner)

        try:
            while not (held := await self.acall(acquire)) and time.monotonic() < deadline:  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
            yield held
        finally:
            await self.acall(lambda: self.locks.release(name, owner))

    @contextmanager
    def transaction(self, durable: bool = False) -> Iterator[sql.Connection]:
        """Only within submitted work. Any commit survives a kill; a `durable` one also survives a power cut."""
        with self._open().begin() as db:
            if durable != db.info.get("durable", False):
                db.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                db.info["durable"] = durable
            yield db

    def _guarded(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except (SQLAlchemyError, OSError) as error:
            cause = getattr(error, "orig", error)  # without SQLAlchemy's copy of the statement and its values
            raise StorageError(f"Cannot use the run store in {self._home}: {cause}.") from None

    def _open(self) -> sql.Engine:
        if self._engine is None:
            url = sql.URL.create("sqlite", database=str(self._home / "runs.db") if self._home else None)
            options = {"check_same_thread": False, "timeout": 30}
            engine = sql.create_engine(url, poolclass=sql.StaticPool, connect_args=options)
            weakref.finalize(self, engine.dispose)
            if self._home is not None:
                (self._home / "running").mkdir(parents=True, exist_ok=True)
            with FileLock(self._home / "runs.lock") if self._home else nullcontext(), engine.begin() as db:
                db.exec_driver_sql("PRAGMA journal_mode = WAL")
                db.exec_driver_sql("PRAGMA synchronous = NORMAL")
                self._migrate(db)
            self._engine = engine
        return self._engine

    def _migrate(self, db: sql.Connection) -> None:
        formats.create(db, checkfirst=True)
        version = db.scalar(sql.select(formats.c.version)) or 0
        if version > FORMAT:
            raise StorageError(
                f"The runs in {self._home} have format {version}, from a newer citehop. Upgrade citehop."
            )
        if version < FORMAT:
            schema.create_all(db)
            db.execute(formats.delete())
            db.execute(formats.insert(), {"version": FORMAT})
