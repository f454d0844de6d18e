"""Whether a valid call may run now, must wait for a person, or is refused."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import cast, get_args

from pydantic import JsonValue

from citehop.core.approval import Guard, Proposal, Rule, Ruling
from citehop.core.errors import CallError
from citehop.core.moves import ToolCall
from citehop.core.protocols import ToolSpec
from citehop.core.state import RunState
from citehop.core.threads import in_daemon
from citehop.net.retries import within

PolicyCheck = Callable[[ToolSpec, ToolCall, RunState], str | None]
"""What is lacking in the evidence for a write, if anything."""

_RULE_SECONDS = 10


@dataclass(frozen=True)
class Gate:
    tools: Mapping[str, Guard]
    sources: Mapping[str, Guard]
    policy: PolicyCheck

    async def decide(self, call: ToolCall, spec: ToolSpec, state: RunState) -> tuple[Ruling, str]:
        """The ruling and its reason. A rule that says deny holds even against a person's approval."""
        source = str(call.arguments.get("source"))
        guarded = source in spec.guarded_sources
        guard = self.sources[source] if guarded else self.tools.get(call.name, Guard())
        subject = f"the source '{source}'" if guarded else call.name
        ruling, trouble = await _consult(guard.rule, call, state) if guard.rule else ("allow", "")
        if ruling == "deny":
            return "deny", f"The rules do not allow this use of {subject}. Do not try it another way."
        if call.id in state.decisions:
            return "allow", ""
        if ruling == "ask":
            if state.request.advisory:
                return "deny", f"A person must approve {subject}, and this run cannot wait for one."
            return "ask", trouble or f"{subject} needs approval"
        if guard.requires_evidence and (lacking := await asyncio.to_thread(self.policy, spec, call, state)):
            return "deny", f"{call.name} was not run: {lacking}."
        return "allow", ""


async def _consult(rule: Rule, call: ToolCall, state: RunState) -> tuple[Ruling, str]:
    """A rule that fails, hangs or says something else leaves the decision to a person."""
    shown = call.model_copy(deep=True)  # a rule cannot change what runs
    evidence = tuple(state.evidence.values())
    proposal = Proposal(call.name, shown.arguments, state.request.caller, evidence, _records(call, state))

    async def consult() -> object:
        said = await in_daemon(lambda: rule(proposal), "citehop-rule")
        return await said if inspect.isawaitable(said) else said

    try:
        said = await within(_RULE_SECONDS, consult())
    except Exception as error:
        return "ask", f"its rule failed ({error if isinstance(error, CallError) else type(error).__name__})"
    if said in get_args(Ruling):
        return cast(Ruling, said), ""
    return "ask", 'its rule did not say "allow", "ask" or "deny"'


def _records(call: ToolCall, state: RunState) -> dict[str, JsonValue]:
    return {
        result.call.name: item.data
        for result in state.results
        if all(call.arguments.get(name, value) == value for name, value in result.call.arguments.items())
        for item in result.evidence
        if item.doc_id is None
    }
