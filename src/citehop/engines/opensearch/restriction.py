"""Putting filters inside a search body, so that they apply before any top-k cut. What is not understood is refused."""

from typing import Any

from citehop.core.errors import SourceError
from citehop.engines.opensearch.cluster import Json

_UNREAD = {
    *("size", "from", "_source", "fields", "stored_fields", "docvalue_fields", "script_fields", "highlight"),
    *("aggs", "aggregations", "suggest", "explain", "profile", "track_total_hits", "version"),
}
_ADDS_NO_HITS = {
    *("rescore", "min_score", "sort", "collapse", "post_filter", "indices_boost", "runtime_mappings", "derived"),
    *("search_pipeline", "ext", "rank", "timeout", "terminate_after", "track_scores", "stats"),
}
NEAREST = ("knn", "neural")
_COMPOUND_RETRIEVERS = ("rrf", "linear", "text_similarity_reranker", "rescorer")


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
            kept[key] = [_filtered(search, filters) for search in listed(value)]
        elif key == "retriever":
            kept[key] = _retriever(value, filters)
        elif key not in _ADDS_NO_HITS:
            raise _cannot_filter(key)
    return kept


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
        if key in NEAREST and isinstance(inner, dict) and is_flat(inner):
            changed[key] = _filtered(inner, filters)
        elif key in NEAREST and isinstance(inner, dict) and all(isinstance(one, dict) for one in inner.values()):
            changed[key] = {field: _filtered(search, filters) for field, search in inner.items()}
        else:
            changed[key] = _into_nearest(inner, filters)
    return changed


def is_flat(clause: Json) -> bool:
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
    return search | {"filter": {"bool": {"filter": [*listed(search.get("filter")), *filters]}}}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _cannot_filter(part: str) -> SourceError:
    return SourceError(f"its query has '{part}', which groups and filters cannot be put into, so it was not sent")
