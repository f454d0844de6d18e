"""The planner that needs no LLM: search, search again while the evidence falls short, then quote the source."""

from collections.abc import Sequence

from citehop.core.moves import Cite, Draft, DraftClaim, Move, ToolCall
from citehop.core.protocols import ToolSpec
from citehop.core.state import RunState
from citehop.core.verdicts import Excerpt
from citehop.language.markup import readable, searchable
from citehop.language.terms import STOP_WORDS, WORD, term_set

_RESULTS = 10


class BuiltinPlanner:
    name = "builtin"

    def __init__(self, one_pass: bool = False) -> None:
        self._one_pass = one_pass

    async def plan(self, state: RunState, tools: Sequence[ToolSpec]) -> Move:
        if self._one_pass and state.steps:
            return Move()
        if not state.closing and not state.verdict.sufficient and any(tool.name == "search_docs" for tool in tools):
            tried = {result.call.arguments.get("query") for result in state.results}
            if query := next((query for query in _queries(state) if query and query not in tried), None):
                return Move(calls=(ToolCall(name="search_docs", arguments={"query": query, "k": _RESULTS}),))
        return Move(draft=_draft(state))


def _queries(state: RunState) -> list[str]:
    question = state.request.question
    if not state.results or len(state.results) > 1:
        return [question]
    best = " ".join(searchable(item) for item in state.ranked_evidence()[:1])
    keywords = [word for word in WORD.findall(question) if word.lower() not in STOP_WORDS]
    return [" ".join(word for word in keywords if not term_set(word) <= term_set(best))]


def _draft(state: RunState) -> Draft:
    findings = [status.finding for status in state.verdict.needs if status.finding]
    claims = [_claim(excerpt, state) for finding in findings for excerpt in finding.excerpts]
    return Draft(claims=tuple(claims), short_answer=findings[0].short_answer if findings else None)


def _claim(excerpt: Excerpt, state: RunState) -> DraftClaim:
    quote = state.evidence[excerpt.evidence].text[excerpt.start : excerpt.end]
    return DraftClaim(text=readable(quote), cites=(Cite(evidence=excerpt.evidence, quote=quote),))
