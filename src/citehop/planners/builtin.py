"""The planner that needs no LLM: search for each need, follow the judge's leads, then quote the sources."""

from collections.abc import Sequence

from pydantic import JsonValue

from citehop.core.moves import Cite, Draft, DraftClaim, Move, ToolCall
from citehop.core.protocols import ToolSpec
from citehop.core.state import RunState
from citehop.core.verdicts import Excerpt, NeedStatus
from citehop.language.inquiry import Inquiry, decompose
from citehop.language.markup import searchable
from citehop.language.quoting import as_claim
from citehop.language.terms import STOP_WORDS, WORD, term_set

_DOCUMENTS = 10
_RETRY_DOCUMENTS = 2


class BuiltinPlanner:
    name = "builtin"

    def __init__(self, one_pass: bool = False) -> None:
        self._one_pass = one_pass

    async def plan(self, state: RunState, tools: Sequence[ToolSpec]) -> Move:
        return self._move(state, tools).model_copy(update={"planner": self.name})

    def _move(self, state: RunState, tools: Sequence[ToolSpec]) -> Move:
        inquiry = decompose(state.request.question, state.request.history)
        if self._one_pass:
            return Move(calls=() if state.steps else (_search(inquiry.question, _DOCUMENTS),))
        if not state.closing and (search := next((tool for tool in tools if tool.name == "search_docs"), None)):
            made = [(result.call.name, result.call.arguments) for result in state.results]
            proposed = _next_calls(state) if made else [_routed(call, search) for call in _opening_calls(inquiry)]
            if calls := tuple(call for call in proposed if (call.name, call.arguments) not in made):
                return Move(calls=calls)
        return Move(draft=_draft(state))


def _search(query: str, k: int) -> ToolCall:
    return ToolCall(name="search_docs", arguments={"query": query, "k": k})


def _opening_calls(inquiry: Inquiry) -> list[ToolCall]:
    """Every need that waits for no other, in one turn."""
    if inquiry.comparison:
        return [_search(inquiry.question, _DOCUMENTS), *(_search(option, 1) for option in inquiry.comparison.options)]
    if (wish := inquiry.wish) and len(wish.constraints) > 1:
        return [_search(inquiry.question, _DOCUMENTS), *(_search(wish.phrase(c), 5) for c in wish.conditions[:2])]
    return [_search(part, _DOCUMENTS) for part in inquiry.independent_parts]


def _routed(call: ToolCall, search: ToolSpec) -> ToolCall:
    """To the one source whose description meets the query, if only one does. Later searches go to all."""
    asked = term_set(str(call.arguments["query"]))
    fitting = [name for name, description in search.sources.items() if asked & term_set(f"{name} {description}")]
    return (
        call.model_copy(update={"arguments": {**call.arguments, "source": fitting[0]}}) if len(fitting) == 1 else call
    )


def _next_calls(state: RunState) -> list[ToolCall]:
    open_needs = [
        s for s in state.verdict.needs if s.state == "open" and s.need.kind != "link" and len(s.need.after) < 2
    ]
    if hops := [status for status in open_needs if status.leads]:
        return [_follow(status) for status in hops]
    asked = {result.call.arguments.get("query") for result in state.results if "source" not in result.call.arguments}
    if unasked := [status.need.text for status in open_needs if status.need.text not in asked]:
        return [_search(text, 5) for text in unasked]
    if len(state.steps) > 1:
        return []
    return [_search(query, _RETRY_DOCUMENTS) for status in open_needs if (query := _reworded(status, state))]


def _follow(status: NeedStatus) -> ToolCall:
    handles: list[JsonValue] = list(status.leads)
    return ToolCall(name="follow_evidence", arguments={"query": status.need.text, "evidence": handles})


def _reworded(status: NeedStatus, state: RunState) -> str:
    """The question's key words, with those that the best passage lacks in front."""
    found = term_set(" ".join(searchable(item) for item in state.ranked_evidence()[:1]))
    keywords = [word for word in WORD.findall(status.need.text) if word.lower() not in STOP_WORDS]
    lacking = [word for word in keywords if not term_set(word) <= found]
    return " ".join(lacking if len(lacking) > 1 else [*lacking, *(word for word in keywords if word not in lacking)])


def _draft(state: RunState) -> Draft:
    """What the judge found for the needs that it settled. Failing any, its best guess, which review will grade LOW."""
    read = [status for status in state.verdict.needs if status.finding]
    settled = [status for status in read if status.state in ("covered", "conflict")] or read[:1]
    findings = [finding for finding in (state.verdict.finding, *(status.finding for status in settled)) if finding]
    excerpts = {excerpt: finding.kind for finding in findings for excerpt in finding.excerpts}
    short = [finding.short_answer for finding in findings if finding.short_answer]
    return Draft(
        claims=tuple(_claim(excerpt, kind, state) for excerpt, kind in excerpts.items() if excerpt.end),
        short_answer="; ".join(dict.fromkeys(short)) if short and len(short) == len(findings) else None,
    )


def _claim(excerpt: Excerpt, kind: str, state: RunState) -> DraftClaim:
    item = state.evidence[excerpt.evidence]
    text = as_claim(item, (excerpt.start, excerpt.end))
    cite = Cite(evidence=item.handle, quote=excerpt.text_in(item))
    heading = {"matches": item.title, "cases": item.section}.get(kind)
    return DraftClaim(text=f"- {heading}: {text}" if heading else text, cites=(cite,))
