"""Putting filters inside a search body, so that they apply before any top-k cut. What is not understood is refused."""

import json
from typing import Any

from citehop.core.errors import SourceError
from citehop.engines.opensearch.cluster import Json
from citehop.engines.placeholders import named_in

_UNREAD = {
    *("size", "from", "_source", "fields", "stored_fields", "docvalue_fields", "script_fields", "highlight"),
    *("aggs", "aggregations", "suggest", "explain", "profile", "track_total_hits", "version"),
}
_ADDS_NO_HITS = {
    *("rescore", "min_score", "sort", "collapse", "post_filter", "indices_boost", "runtime_mappings", "derived"),
    *("search_pipeline", "ext", "rank", "timeout", "terminate_after", "track_scores", "stats"),
}
_NEAREST = ("knn", "neural")
_COMPOUND_RETRIEVERS = ("rrf", "linear", "text_similarity_reranker", "rescorer")
_WRAPPERS = {"function_score": "query", "script_score": "query", "boosting": "positive", "constant_score": "filter"}


def restricted(body: Json, filters: list[Json]) -> Json:
    """Without the parts whose results are not read."""
    kept = {key: value for key, value in body.items() if key not in _UNREAD}
    if not filters:
        return kept
    if not kept.keys() & {"query", "knn", "retriever"}:
        kept["query"] = {"match_all": {}}
    for key, value in kept.items():
        if key == "query":
            kept[key] = _query(value, filters)
        elif key == "knn":
            kept[key] = [_filtered(search, filters) for search in _listed(value)]
        elif key == "retriever":
            kept[key] = _retriever(value, filters)
        elif key not in _ADDS_NO_HITS:
            raise _cannot_filter(key)
    return kept


def standing_rules(body: Json) -> list[Json]:
    """The conditions that every hit of `body` must meet and that do not depend on the question."""

    def within(query: Json) -> list[Json]:
        kind = next(iter(query), "")
        inner: Json = query.get(kind, {})
        if kind in _WRAPPERS:
            return within(inner.get(_WRAPPERS[kind]) or {})
        if kind == "hybrid":
            return within(inner.get("filter") or {}) + shared([within(part) for part in inner.get("queries", ())])
        if kind == "bool" and _asks(query):
            required = [rule for key in ("filter", "must") for part in _listed(inner.get(key)) for rule in within(part)]
            return required + [{"bool": {"must_not": no}} for no in _listed(inner.get("must_not")) if not _asks(no)]
        if kind in _NEAREST:
            return nearest(inner if _is_flat(inner) else next(iter(inner.values())))
        return [query] if query and not _asks(query) else []

    def nearest(search: Json) -> list[Json]:
        return [rule for part in _listed(search.get("filter")) for rule in within(part)]

    def retrieved(retriever: Json) -> list[Json]:
        inner = next(iter(retriever.values()))
        parts = [part.get("retriever", part) for part in _listed(inner.get("retrievers") or inner.get("retriever"))]
        return (
            nearest(inner)
            + within(inner.get("query") if "standard" in retriever else {})
            + shared([retrieved(part) for part in parts])
        )

    def shared(alternatives: list[list[Json]]) -> list[Json]:
        if not alternatives or not all(alternatives):
            return []
        should = [{"bool": {"filter": rules}} for rules in alternatives]
        return [{"bool": {"should": should, "minimum_should_match": 1}}]

    searches = [within(body["query"])] if "query" in body else []
    searches += [nearest(search) for search in _listed(body.get("knn"))]
    searches += [retrieved(retriever) for retriever in _listed(body.get("retriever"))]
    return shared(searches) + within(body.get("post_filter") or {})


def _asks(query: Json) -> bool:
    text = json.dumps(query)
    return bool(named_in(query) & {"query", "vector"}) or any(f'"{kind}":' in text for kind in _NEAREST)


def _query(query: Json, filters: list[Json]) -> Json:
    if "hybrid" in query:  # it must stay at the top
        return {"hybrid": query["hybrid"] | {"queries": [_query(part, filters) for part in query["hybrid"]["queries"]]}}
    return {"bool": {"must": [_into_nearest(query, filters)], "filter": filters}}


def _into_nearest(node: Any, filters: list[Json]) -> Any:
    """A filter around a kNN clause would only thin out its k hits."""
    if isinstance(node, list):
        return [_into_nearest(item, filters) for item in node]
    if not isinstance(node, dict):
        return node
    changed = {}
    for key, inner in node.items():
        if key in _NEAREST and isinstance(inner, dict) and _is_flat(inner):
            changed[key] = _filtered(inner, filters)
        elif key in _NEAREST and isinstance(inner, dict) and all(isinstance(one, dict) for one in inner.values()):
            changed[key] = {field: _filtered(search, filters) for field, search in inner.items()}
        else:
            changed[key] = _into_nearest(inner, filters)
    return changed


def _is_flat(clause: Json) -> bool:
    """Elasticsearch names the field in the clause, where OpenSearch puts the clause under the field."""
    return isinstance(clause.get("field"), str)


def _retriever(retriever: Json, filters: list[Json]) -> Json:
    kind, inner = next(iter(retriever.items()))
    if kind == "retriever" or len(retriever) > 1:  # one of a linear retriever's, with its weight
        return retriever | {"retriever": _retriever(retriever.get("retriever") or {kind: inner}, filters)}
    if kind in ("standard", "knn"):
        return {kind: _filtered(_into_nearest(inner, filters), filters)}
    if kind in _COMPOUND_RETRIEVERS and "retrievers" in inner:
        return {kind: inner | {"retrievers": [_retriever(part, filters) for part in inner["retrievers"]]}}
    if kind in _COMPOUND_RETRIEVERS and "retriever" in inner:
        return {kind: inner | {"retriever": _retriever(inner["retriever"], filters)}}
    raise _cannot_filter(kind)


def _filtered(search: Json, filters: list[Json]) -> Json:
    return search | {"filter": {"bool": {"filter": [*_listed(search.get("filter")), *filters]}}}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _cannot_filter(part: str) -> SourceError:
    return SourceError(f"its query has '{part}', which groups and filters cannot be put into, so it was not sent")
