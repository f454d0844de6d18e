"""The write ledger: each intent is on disk before anything is sent, and no entry is ever deleted."""

import hashlib
import json
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sql
from pydantic import JsonValue

from citehop.core.errors import InputError, StorageError
from citehop.core.records import Record
from citehop.store.database import Database, now
from citehop.store.tables import writes

State = Literal["unknown", "done", "failed", "released"]


class Target(Record):
    """The entries of `tool` whose arguments or result have these values."""

    tool: str
    values: dict[str, JsonValue]
    bound: dict[str, JsonValue] = {}
    """Whose entries are meant. Two callers may give the same arguments, but are never sent the same receipt."""


class Intent(Record):
    identity: str
    """A hash of the tool, its origin, its bound arguments and its key fields."""
    tool: str
    arguments: dict[str, JsonValue]
    request: JsonValue
    """Exactly what is sent, without credentials."""
    run_id: str
    releases: Target | None = None


class Entry(Intent):
    key: str
    """What the service sees. It changes only once the service is known to be finished with the last one."""
    generation: int
    state: State = "unknown"
    """An entry is `unknown` from before it is sent, so a process that dies needs to record nothing."""
    revision: int = 0
    first_sent: datetime
    result: JsonValue = None
    note: str = ""
    keeps_key: bool = False
    """It failed in a way that leaves its key unspent, or in doubt."""


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def sending(self, identity: str, patience: float) -> AbstractAsyncContextManager[bool]:
        """The sole right to send this write, across processes."""
        return self._database.holding(_lock(identity), patience)

    async def begin(self, intent: Intent) -> tuple[Entry, bool]:
        """The entry that stands for this write, and whether it was made just now."""
        return await self._database.acall(lambda: self._begin(intent))

    async def settle(self, entry: Entry, **changes: Any) -> Entry:
        return await self._database.acall(lambda: self._settle(entry, changes))

    def entries(self, state: State | None = None, limit: int | None = None) -> list[Entry]:
        """Newest first."""
        query = sql.select(writes.c.body).order_by(writes.c.first_sent.desc()).limit(limit)
        return self._entries(query if state is None else query.where(writes.c.state == state))

    def resolve(self, key: str, *, happened: bool, note: str = "", new_key: bool = False) -> Entry:
        """A person's finding on a write that is not confirmed. One that did not happen can be tried again."""
        found = self._entries(sql.select(writes.c.body).where(writes.c.key.startswith(key, autoescape=True)).limit(2))
        if len(found) != 1 or not key:
            raise InputError(f"'{key}' does not name one write. See `citehop runs writes`.")
        entry = found[0]
        if entry.state != "unknown" and not (entry.state == "failed" and entry.keeps_key):
            raise InputError(f"The write {entry.key} is already settled as {entry.state}.")
        if self._database.is_held(_lock(entry.identity)):
            raise InputError(f"The write {entry.key} is being sent now. Look again in a moment.")
        # The lost request may yet arrive, and only its old key can stop that from counting twice.
        changes = {"state": "done" if happened else "failed", "keeps_key": not (happened or new_key)}
        return self._database.call(lambda: self._settle(entry, changes | {"note": note or "Settled by a person."}))

    def _entries(self, query: sql.Select[Any]) -> list[Entry]:
        return [Entry.model_validate_json(row["body"]) for row in self._database.rows(query)]

    def _begin(self, intent: Intent) -> tuple[Entry, bool]:
        latest = sql.select(writes.c.body).where(writes.c.identity == intent.identity)
        with self._database.transaction(durable=True) as db:
            body = db.scalar(latest.order_by(writes.c.generation.desc()).limit(1))
            last = Entry.model_validate_json(body) if body else None
            if last and last.state == "done" and _targets(db, last.releases):
                last = _change(db, last, {"state": "released", "note": "What it undid has been done again."})
            if last and last.state == "done":
                return last, False
            if last and last.state == "unknown":
                # A sender that lost its lock may still be at work. Its refusal must not free the key of this try.
                return _change(db, last, {}), False
            fresh = {**dict(intent), "first_sent": datetime.fromisoformat(now())}
            if last and last.keeps_key:
                return _change(db, last, fresh | {"state": "unknown", "keeps_key": False, "note": ""}), True
            generation = last.generation + 1 if last else 0
            key = hashlib.sha256(f"{intent.identity}:{generation}".encode()).hexdigest()[:32]
            entry = Entry(**fresh, key=key, generation=generation)
            db.execute(writes.insert(), _row(entry))
            return entry, True

    def _settle(self, entry: Entry, changes: dict[str, Any]) -> Entry:
        with self._database.transaction(durable=True) as db:
            if changes.get("state") == "done":  # a receipt is a fact, whoever has touched the entry meanwhile
                stored = Entry.model_validate_json(
                    db.scalars(sql.select(writes.c.body).where(writes.c.key == entry.key).with_for_update()).one()
                )
                if stored.state in ("done", "released"):
                    return stored
                entry = entry.model_copy(update={"revision": stored.revision})
            entry = _change(db, entry, changes)
            for target in _targets(db, entry.releases) if entry.state == "done" else ():
                _change(db, target, {"state": "released", "note": f"Released by {entry.tool} {entry.key}."})
            return entry


def _lock(identity: str) -> str:
    return f"write-{identity[:32]}"


def _row(entry: Entry) -> dict[str, Any]:
    columns = entry.model_dump(include={"identity", "generation", "key", "tool", "state", "revision"})
    return columns | {"first_sent": entry.first_sent.isoformat(), "body": entry.model_dump_json()}


def _change(db: sql.Connection, entry: Entry, changes: dict[str, Any]) -> Entry:
    """Only from the revision that was read, so that no two processes act on one state even if a lock is lost."""
    changed = entry.model_copy(update=changes | {"revision": entry.revision + 1})
    unchanged = (writes.c.key == entry.key) & (writes.c.revision == entry.revision)
    if db.execute(writes.update().where(unchanged), _row(changed)).rowcount != 1:
        raise StorageError(f"Another process changed the write {entry.key}.")
    return changed


def _targets(db: sql.Connection, target: Target | None) -> list[Entry]:
    if target is None or not target.values:
        return []
    query = sql.select(writes.c.body).where((writes.c.tool == target.tool) & (writes.c.state == "done"))
    for value in (value for value in target.values.values() if isinstance(value, str)):
        query = query.where(writes.c.body.contains(json.dumps(value, ensure_ascii=False)[1:-1], autoescape=True))
    entries = [Entry.model_validate_json(body) for body in db.scalars(query)]
    return [entry for entry in entries if _has(entry, target.values) and _is_theirs(entry, target)]


def _is_theirs(entry: Entry, target: Target) -> bool:
    by_receipt = not target.values.keys() <= entry.arguments.keys()
    return by_receipt or all(entry.arguments.get(name, value) == value for name, value in target.bound.items())


def _has(entry: Entry, values: dict[str, JsonValue]) -> bool:
    facts = (entry.result if isinstance(entry.result, dict) else {}) | entry.arguments
    return all(name in facts and str(facts[name]) == str(value) for name, value in values.items())
