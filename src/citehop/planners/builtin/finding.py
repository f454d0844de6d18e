"""The steps of a request for records: find them, then ask other sources and tools what they leave open."""

from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from citehop.answering.records.choosing import MOST_LOOKED_UP
from citehop.answering.records.detecting import may_seek_records
from citehop.core.moves import ToolCall
from citehop.core.protocols import ToolSpec
from citehop.core.results import Match
from citehop.core.state import RunState
from citehop.core.tables import Reading
from citehop.encoders.embedder import Embedder
from citehop.planners.builtin.parameters import Parameter, parameters_of
from citehop.text.effects import may_change
from citehop.text.terms import spaced, term_set

FIND = "find_records"
_NEAR = 0.2
_MOST_RECORDS = 250


def record_steps(state: RunState, tools: Sequence[ToolSpec], embedder: Embedder | None) -> Iterator[list[ToolCall]]:
    """Most promising first."""
    finder = next((tool for tool in tools if tool.name == FIND), None)
    if not finder or not state.searches or not may_seek_records(state):
        return
    arguments: dict[str, JsonValue] = {"request": state.request.question, "k": _MOST_RECORDS}
    yield [ToolCall(name=FIND, arguments=arguments)]
    reading = state.verdict.reading
    if not reading or state.verdict.sufficient:
        return
    if candidates := _candidates(reading, state):
        yield from _tool_lookups(reading, candidates, state, tools, embedder)
    for name in state.untried_sources[:1]:
        yield [ToolCall(name=FIND, arguments=arguments | {"source": name})]


def _candidates(reading: Reading, state: RunState) -> list[Match]:
    """Those that another source could make a full match of."""
    topics = [one.text for one in reading.constraints if one.kind == "topic"]
    possible = [match for match in state.verdict.matches if "failed" not in match.constraints.values()]
    possible = [match for match in possible if all(match.constraints[topic] == "met" for topic in topics)]
    met = [list(match.constraints.values()).count("met") for match in possible]
    return [match for match, count in zip(possible, met, strict=True) if count == max(met)][:MOST_LOOKED_UP]


def _tool_lookups(
    reading: Reading, matches: list[Match], state: RunState, tools: Sequence[ToolSpec], embedder: Embedder | None
) -> Iterator[list[ToolCall]]:
    """For each tool that takes a record's key alone, and that speaks of such records or of what is open."""
    open_needs = " ".join(status.need.text for status in state.verdict.needs if status.state != "covered")
    fields = " ".join(spaced(condition.field) for one in reading.constraints for condition in one.conditions)
    wanted = f"{open_needs} {fields} {reading.noun} {spaced(reading.source.partition('.')[0])}"

    def nearness(tool: ToolSpec) -> float:
        described = f"{spaced(tool.name)}. {tool.description[:400]}"
        near = float(embedder.embed_query(wanted) @ embedder.embed_query(described)) if embedder else 0
        return near + _NEAR * bool(term_set(wanted) & term_set(described))

    reads = [tool for tool in tools if tool.name in state.request.other_tools and not tool.is_write]
    keyed = [(tool, key) for tool in reads if not may_change(tool) and (key := _only_key(tool))]
    for tool, key in sorted(keyed, key=lambda pair: -nearness(pair[0])):
        values = [_key_value(key, match, wanted, state) for match in matches] if nearness(tool) >= _NEAR else []
        yield [ToolCall(name=tool.name, arguments={key.name: value}) for value in values if value not in (None, "")]


def _only_key(tool: ToolSpec) -> Parameter | None:
    required = [parameter for parameter in parameters_of(tool) if parameter.required]
    return required[0] if len(required) == 1 and not required[0].many else None


def _key_value(key: Parameter, match: Match, kind: str, state: RunState) -> JsonValue:
    fields = state.evidence[match.evidence].fields
    if key.name in fields and (key.name in state.request.records.keys or key.is_code):
        return fields[key.name]
    if not key.subject <= term_set(f"title name {kind}") and key.name not in state.request.records.keys:
        return None
    value = (match.doc_id or "").rpartition("#")[2] if key.is_code else match.title
    if key.type == "integer":
        return int(value) if value.isdecimal() else None
    return value if key.type == "string" else None
