"""Writes that happen once, whatever is repeated, cancelled or killed."""

import asyncio
import hashlib
import json
import re
from datetime import UTC, datetime
from typing import Any

from citehop.core.errors import CallError, StorageError, ToolError
from citehop.core.protocols import ToolOutput
from citehop.core.results import Write
from citehop.core.state import RunState
from citehop.net.retries import retrying
from citehop.store.ledger import Entry, Intent, Ledger, Target
from citehop.tools.adapter import Adapter, record
from citehop.tools.sameness import canonical
from citehop.tools.shaping import shape

_KEY_IN_DOUBT = (409, 422)


class LedgeredWrite:
    def __init__(self, adapter: Adapter, ledger: Ledger) -> None:
        self.spec, self.guard, self.adapter, self.ledger = adapter.spec, adapter.guard, adapter, ledger

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        return await _Attempt(self.adapter, self.ledger, arguments, state).run()

    async def earlier(self, arguments: dict[str, Any], state: RunState) -> str:
        try:
            return await _Attempt(self.adapter, self.ledger, arguments, state).earlier()
        except (ToolError, StorageError):  # sending it will report these
            return ""


class _Attempt:
    def __init__(self, adapter: Adapter, ledger: Ledger, arguments: dict[str, Any], state: RunState) -> None:
        self._adapter, self._ledger, self._shown, self._state = adapter, ledger, arguments, state
        self._keys, self._name = adapter.idempotency, adapter.spec.name
        self._entry: Entry | None = None
        self._output: ToolOutput | None = None
        self._in_doubt = False
        """An earlier try may have run, so from here on only a success settles anything."""

    async def run(self) -> ToolOutput:
        try:
            intent = self._intent()
        except ToolError as error:
            return self._report("failed", f"was not sent: {error}")
        try:
            async with self._ledger.sending(intent.identity, 2 * self._adapter.options.timeout + 2) as alone:
                if not alone:
                    return self._report(
                        "unknown", "is being sent by another run. Trying it again will show the outcome."
                    )
                self._output = await self._once(intent)
        except (asyncio.CancelledError, StorageError) as error:  # the run must still learn what became of it
            cause = str(error) or "It was cancelled."
            if self._output is None and self._entry is None:
                return self._report("failed", f"was not sent. {cause}")
            return self._output or self._unknown(cause)
        return self._output

    async def earlier(self) -> str:
        intent = self._intent()
        if not (entry := await self._ledger.standing(intent.identity)):
            return ""
        when = f"{entry.first_sent:%Y-%m-%d %H:%M} UTC"
        if entry.state != "done" or await self._ledger.undoing(entry):
            return f"This was already tried at {when}, and it is not known whether that stands."
        if other := self._differences(entry, intent):
            return f"This was already done at {when} with another {', '.join(other)}, so it is a conflict."
        return f"This was already done at {when}, and is not sent again while that stands."

    def _differences(self, entry: Entry, intent: Intent) -> list[str]:
        first, now = (self._canonical(one.arguments) for one in (entry, intent))
        return [name for name in self._keys.match if _json(first.get(name)) != _json(now.get(name))]

    async def _once(self, intent: Intent) -> ToolOutput:
        entry, is_new = await self._ledger.begin(intent)
        self._entry, self._in_doubt = entry, not is_new
        if other := self._differences(entry, intent):
            was = ", ".join(f"{name} {json.dumps(entry.arguments.get(name))}" for name in other)
            made = "was already made" if entry.state == "done" else "may already have been made"
            return self._report("conflict", f"{made} with {was}, so nothing was sent. A person must decide on this.")
        if not is_new and (later := await self._ledger.undoing(entry)):
            return self._overtaken(entry, later[0])
        if entry.state == "done":
            return self._confirmed("already_done", entry.result)
        if self._in_doubt and not self._can_repeat():
            return self._unknown("An earlier try was never confirmed, and it is not safe to send again.")
        try:
            sent = await retrying(
                lambda: self._send(entry),
                self._adapter.options.timeout,
                self._state.seconds_left,
                may_repeat=self._note_failure,
            )
        except CallError as error:
            return await self._failed(entry, error)
        self._output = self._confirmed("done", result := self._shaped(sent))
        settled = await self._ledger.settle(entry, state="done", result=result)
        if not is_new and (settled.state == "released" or await self._ledger.undoing(settled)):
            self._entry = self._output = None  # that was the receipt of an earlier try, which a later write names
            return await self._once(intent)
        return self._output

    async def _send(self, entry: Entry) -> Any:
        sent = await self._adapter.service.send(entry.request, entry.key if entry.key_in else None)
        if trouble := _trouble(sent):
            raise CallError(f"its reply reports a failure ({trouble})", may_have_run=True)
        return sent

    def _can_repeat(self, wait: float = 0) -> bool:
        """Only if the first try carried the key as this one would, and the service will still know it on arrival."""
        assert self._entry is not None
        age = (datetime.now(UTC) - self._entry.first_sent).total_seconds() + wait
        is_keyed = self._keys.place is not None and self._keys.place == self._entry.key_in
        return is_keyed and age + min(self._adapter.options.timeout, self._keys.ttl / 2) < self._keys.ttl

    def _note_failure(self, error: CallError) -> bool:
        if error.status == 409 and self._keys.place and (self._in_doubt or re.search(r"(?i)idempoten|key", str(error))):
            error.may_have_run = error.transient = True  # a request with this key is still running
        self._in_doubt |= error.may_have_run
        return not self._in_doubt or self._can_repeat(error.retry_after or 0)

    async def _failed(self, entry: Entry, error: CallError) -> ToolOutput:
        cause = f"{str(error)[:1].upper()}{str(error)[1:].rstrip('.')}."
        if self._in_doubt:
            await self._ledger.settle(entry, note=cause)
            return self._unknown(cause)
        # A service may replay a refusal for its key, so the next try gets a new one, unless the key was the trouble.
        spent = error.status not in (None, *_KEY_IN_DOUBT) and not error.transient and "idempoten" not in cause.lower()
        self._output = self._report("failed", f"changed nothing. {cause} It can be tried again.")
        await self._ledger.settle(entry, state="failed", note=cause, keeps_key=not spent)
        return self._output

    def _intent(self) -> Intent:
        adapter, options = self._adapter, self._adapter.options
        arguments = adapter.completed(self._shown, self._state.request.caller)
        settled = self._canonical(arguments)
        fields = (
            [name for name in settled if name not in self._keys.match] if self._keys.key is None else self._keys.key
        )
        if self._keys.key and all(settled.get(name) in (None, "") for name in fields):
            raise ToolError(f"it needs {' or '.join(fields)}, which tells this write from others.")
        identity = [self._name, adapter.service.origin, {name: settled.get(name) for name in (*fields, *options.bind)}]
        respelled = {name: value for name, value in settled.items() if str(value) != str(arguments[name])}
        releases = None
        if options.releases:
            theirs = options.releases.fields or {name: name for name in fields}
            releases = Target(
                tool=options.releases.tool,
                values={to: arguments.get(name) for name, to in theirs.items()},
                canonical={to: respelled[name] for name, to in theirs.items() if name in respelled},
                bound={name: settled[name] for name in options.bind},
            )
        return Intent(
            identity=hashlib.sha256(_json(identity).encode()).hexdigest(),
            tool=self._name,
            arguments=arguments,
            canonical=respelled,
            request=adapter.service.request(arguments),
            key_in=self._keys.place,
            run_id=self._state.request.run_id,
            releases=releases,
        )

    def _canonical(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A bound number is taken as text, which is all that a command line or a header can give."""
        schema, bound = self._adapter.schema, self._adapter.options.bind
        names, properties = {*(self._keys.key or ()), *self._keys.match} - {*bound}, schema.get("properties", {})
        found = {name: canonical(v, properties.get(name), schema, name in names) for name, v in arguments.items()}
        return found | {name: str(found[name]) for name in bound if type(found.get(name)) is int}

    def _shaped(self, sent: Any) -> Any:
        """An odd reply cannot undo a write that the service accepted."""
        try:
            return shape(sent, self._adapter.options)[0]
        except (CallError, TypeError):
            return None

    def _confirmed(self, outcome: str, result: Any) -> ToolOutput:
        fields: dict[str, Any] = result if isinstance(result, dict) else {} if result is None else {"result": result}
        said: dict[str, Any] = {"write": outcome.replace("_", " ")}
        assert self._entry is not None
        made = {name: self._entry.arguments[name] for name in self._shown if name in self._entry.arguments}
        write = self._write(outcome, result).model_copy(update={"arguments": made})
        return ToolOutput([record(self._name, made, said | fields | said)], write=write)

    def _unknown(self, cause: str) -> ToolOutput:
        assert self._entry is not None
        way = (
            "Trying it again is safe, and may settle it."
            if self._can_repeat()
            else f"A person must check, and record it with `citehop runs resolve {self._entry.key[:12]}`."
        )
        return self._report("unknown", f"may or may not have happened. {cause} {way}")

    def _overtaken(self, entry: Entry, later: Entry) -> ToolOutput:
        """The old key could fetch the receipt of what was undone, and a new key could make it twice."""
        doubt = later if entry.state == "done" else entry
        return self._report(
            "unknown",
            f"was called before, and {later.tool} may have undone that, so nothing was sent. A person must check "
            f"whether the {doubt.tool} stands, and record it with `citehop runs resolve {doubt.key[:12]}`.",
        )

    def _report(self, outcome: str, message: str) -> ToolOutput:
        advice = "Do not say that it was done." if outcome == "unknown" else ""
        return ToolOutput(warning=f"{self._name} {message}", advice=advice, write=self._write(outcome))

    def _write(self, outcome: str, result: Any = None) -> Write:
        known = {"tool": self._name, "arguments": self._shown, "key": self._entry and self._entry.key}
        return Write.model_validate({**known, "outcome": outcome, "result": result})


def _trouble(reply: Any) -> str:
    """Many services report a failure inside a 200, and many functions return one. Some of it may have been done."""
    if not isinstance(reply, dict):
        return ""
    failed = [name for name in ("ok", "success") if reply.get(name) is False]
    failed += [name for name in ("error", "errors") if reply.get(name)]
    return ", ".join(f"{name}: {json.dumps(reply[name], ensure_ascii=False)[:160]}" for name in failed)


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
