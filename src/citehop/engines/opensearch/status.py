"""What an index that citehop writes holds, and what could not be read into it."""

from collections.abc import Sequence

from citehop.engines.embedded.status import IndexStatus, SourceStatus
from citehop.engines.opensearch.cluster import Cluster, Json
from citehop.engines.opensearch.entries import Entries
from citehop.engines.opensearch.writer import own_layout
from citehop.engines.withholding import OUT_OF_REACH


def read_status(cluster: Cluster, groups: Sequence[str] | None) -> IndexStatus:
    """With `groups`, only what a caller in them can see. That leaves out failures, whose access is not known."""
    entries = Entries(cluster)
    if not entries.exists():
        return IndexStatus()
    layout, known = entries.wait_for(own_layout(cluster, None)), entries.states("source")
    among = [{"term": {"kind": "passage"}}] if groups is None else entries.wait_for(layout.visible(groups))
    documents = {
        "filter": {"bool": {"filter": layout.openings}},
        "aggs": {"stale": {"filter": {"term": {"stale": True}}}},
    }
    by_source = {"terms": {"field": "source", "size": len(known) + 1}, "aggs": {"documents": documents}}
    body = {"size": 0, "query": {"bool": {"filter": among}}, "aggs": {"sources": by_source}}
    buckets = entries.wait_for(cluster.whole_search(body))["aggregations"]["sources"]["buckets"]
    counts: dict[str, Json] = {bucket["key"]: bucket for bucket in buckets}
    none: Json = {"doc_count": 0, "documents": {"doc_count": 0, "stale": {"doc_count": 0}}}
    sources = []
    for name in sorted(known.keys() if groups is None else known.keys() & counts.keys()):
        counted, files = counts.get(name, none), entries.states("file", name) if groups is None else {}
        causes = {file: state["error"] or state.get("refused") for file, state in sorted(files.items())}
        sources.append(
            SourceStatus(
                name=name,
                location=known[name]["places"][-1],
                groups=known[name]["groups"],
                documents=counted["documents"]["doc_count"],
                passages=counted["doc_count"],
                stale=counted["documents"]["stale"]["doc_count"],
                failed={file: cause for file, cause in causes.items() if cause and cause != OUT_OF_REACH},
            )
        )
    passages = sum(source.passages for source in sources)
    return IndexStatus(
        documents=sum(source.documents for source in sources),
        passages=passages,
        without_vectors=passages,
        language=layout.language,
        sources=tuple(sources),
    )
