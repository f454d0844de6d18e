"""All of an agent's tools, and those of them that one run is offered."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from citehop.core.approval import Guard
from citehop.core.engine import Engine
from citehop.core.errors import ConfigError, did_you_mean
from citehop.core.events import RunStarted
from citehop.core.protocols import Tool
from citehop.core.sections import parse_section
from citehop.encoders.suite import Encoders
from citehop.harness.dispatch import Dispatcher
from citehop.harness.gate import Gate, PolicyCheck
from citehop.store.ledger import Ledger
from citehop.tools.adapter import Adapter
from citehop.tools.control import AskUser, StateNeeds
from citehop.tools.follow import FollowTool
from citehop.tools.options import Approval, Guarded
from citehop.tools.rules import rule_for
from citehop.tools.search import SearchTool
from citehop.tools.writes import LedgeredWrite


class Toolbox:
    def __init__(
        self,
        sources: Sequence[Engine],
        tools: Sequence[Tool],
        approvals: Mapping[str, Approval],
        encoders: Encoders,
        policy: PolicyCheck,
        ledger: Ledger,
    ) -> None:
        """`approvals`, by the name of a tool or source, take the place of their own."""
        guards = {tool.spec.name: _guard_of(tool) for tool in tools}
        source_guards: dict[str, Guard] = {}
        for name, given in approvals.items():
            approval = parse_section(Guarded, {"approval": given}, name).approval or "never"
            if tool := next((tool for tool in tools if tool.spec.name == name), None):
                rule = rule_for(approval, name, tool.spec.parameters.get("properties", {}))
                guards[name] = replace(guards[name], rule=rule)
            elif name not in (names := [source.name for source in sources]):
                raise ConfigError(f"There is no tool or source '{name}'.{did_you_mean(name, [*guards, *names])}")
            elif rule := rule_for(approval, name, ["query"]):
                source_guards[name] = Guard(rule)
        self._gate, self.guarded_sources = Gate(guards, source_guards, policy), tuple(source_guards)
        searching: list[Tool] = [
            SearchTool(sources, encoders.reranker, self.guarded_sources),
            FollowTool(sources, encoders),
        ]
        self._tools: list[Tool] = [
            *(searching if sources else ()),
            *(LedgeredWrite(t, ledger) if isinstance(t, Adapter) and t.spec.is_write else t for t in tools),
            *(StateNeeds(), AskUser(can_search=bool(sources))),
        ]
        self.names = [tool.spec.name for tool in self._tools]
        if repeated := next((name for name in self.names if self.names.count(name) > 1), None):
            raise ConfigError(f"Two tools are named '{repeated}'.")
        writes = [tool.spec.name for tool in tools if tool.spec.is_write]
        for tool in (tool for tool in tools if isinstance(tool, Adapter)):
            if (released := tool.options.releases) and released.tool not in writes:
                hint = did_you_mean(released.tool, writes)
                raise ConfigError(f"{tool.spec.name} releases '{released.tool}', which is not a write tool.{hint}")

    async def offered(self, request: RunStarted) -> Dispatcher:
        admitted = [t for t in self._tools if self._gate.tools.get(t.spec.name, Guard()).admits(request.caller)]
        return Dispatcher([tool for tool in admitted if not (request.advisory and tool.spec.is_write)], self._gate)


def _guard_of(tool: Tool) -> Guard:
    """A write with no guard of its own waits for a person."""
    default = Guard(rule_for("always", "", ()), requires_evidence=True) if tool.spec.is_write else Guard()
    return getattr(tool, "guard", default)
