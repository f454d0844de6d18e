"""What a user's own query requires of every hit, whatever is asked, so that a lookup can require it too."""

import json
import re
from typing import Any

from citehop.core.errors import SourceError
from citehop.engines.opensearch.cluster import Json
from citehop.engines.opensearch.restriction import NEAREST, is_flat, listed
from citehop.engines.placeholders import named_in

_WRAPPERS = {
    "function_score": "query",
    "script_score": "query",
    "boosting": "positive",
    "constant_score": "filter",
    "pinned": "organic",
    "rule": "organic",
}
_JOINS = {"nested": "path", "has_child": "type", "has_parent": "parent_type"}
_ONLY_ORDER = ("rescore", "sort", "ext", "highlight", "aggs", "aggregations", "suggest", "script_fields")
_FIELD_CONDITION = re.compile(r'\w:(?![("\s]*\{+query\})')


def standing_rules(body: Json) -> list[Json]:
    """A body is refused if it names the caller where that does not bind every hit, and is not plainly a boost."""
    searches = [_within(body["query"])] if "query" in body else []
    searches += [_in_filter(search) for search in listed(body.get("knn"))]
    searches += [_retrieved(retriever) for retriever in listed(body.get("retriever"))]
    rules = _either(searches) + _within(body.get("post_filter") or {})
    selecting = {key: part for key, part in body.items() if key not in _ONLY_ORDER}
    if '"min_score"' not in json.dumps(body):  # with it, a score is a filter
        selecting = _without_scoring(selecting)
    if loose := named_in(selecting) - named_in(rules) - {"query", "k", "vector"}:
        raise SourceError(
            f"its query has {{{min(loose)}}} where it does not hold for every hit, so it was not sent; "
            "put a restriction in bool.filter, or a boost in function_score"
        )
    return rules


def _within(query: Json) -> list[Json]:
    kind = next(iter(query), "")
    inner: Json = query.get(kind, {})
    if kind in _WRAPPERS:
        return _within(inner.get(_WRAPPERS[kind]) or {})
    if kind in ("hybrid", "dis_max"):
        return _within(inner.get("filter") or {}) + _either([_within(part) for part in listed(inner.get("queries"))])
    if not _asks(query):
        return [query] if query else []
    if kind == "bool":
        return _in_bool(inner)
    if kind in NEAREST:
        return _in_filter(inner if is_flat(inner) else next(iter(inner.values())))
    if kind in _JOINS and (rules := _within(inner.get("query") or {})):
        return [{kind: {_JOINS[kind]: inner.get(_JOINS[kind]), "query": _all_of(rules)}}]
    if kind == "query_string" and _FIELD_CONDITION.search(str(inner.get("query"))):
        raise SourceError("its query_string has a condition beside {query}, so it was not sent; put it in bool.filter")
    return []


def _in_bool(clauses: Json) -> list[Json]:
    required = [*listed(clauses.get("filter")), *listed(clauses.get("must"))]
    rules = [rule for part in required for rule in _within(part)]
    rules += [{"bool": {"must_not": part}} for part in listed(clauses.get("must_not")) if not _asks(part)]
    alternatives = [_within(part) for part in listed(clauses.get("should"))]
    least = clauses.get("minimum_should_match", 0)
    if str(least) == "0" and required:  # they only add to the score
        return rules
    if str(least) in ("0", "1") or not any(alternatives):
        return rules + _either(alternatives)
    return [*rules, {"bool": {"should": list(map(_all_of, alternatives)), "minimum_should_match": least}}]


def _in_filter(search: Json) -> list[Json]:
    return [rule for part in listed(search.get("filter")) for rule in _within(part)]


def _retrieved(retriever: Json) -> list[Json]:
    inner = next(iter(retriever.values()))
    parts = [part.get("retriever", part) for part in listed(inner.get("retrievers") or inner.get("retriever"))]
    own = _within(inner.get("query") or {}) if "standard" in retriever else []
    return _in_filter(inner) + own + _either([_retrieved(part) for part in parts])


def _either(alternatives: list[list[Json]]) -> list[Json]:
    """One alternative with no rules lets any document through."""
    if not alternatives or not all(alternatives):
        return []
    return [{"bool": {"should": list(map(_all_of, alternatives)), "minimum_should_match": 1}}]


def _all_of(rules: list[Json]) -> Json:
    return {"bool": {"filter": rules}}


def _asks(query: Json) -> bool:
    text = json.dumps(query)
    return bool(named_in(query) & {"query", "vector"}) or any(f'"{kind}":' in text for kind in NEAREST)


def _without_scoring(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_without_scoring, node))
    if not isinstance(node, dict):
        return node
    return {
        key: _without_scoring(inner.get(_WRAPPERS[key]) if key in _WRAPPERS and isinstance(inner, dict) else inner)
        for key, inner in node.items()
    }
