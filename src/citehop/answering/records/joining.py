"""Records of one thing in several sources, joined by id or title."""

from collections.abc import Sequence

from citehop.core.records import Evidence
from citehop.core.state import RunState
from citehop.text.terms import words


def same_things(items: Sequence[Evidence], state: RunState) -> list[list[Evidence]]:
    """Each thing's fullest passage, then what other sources and tools say of it. The order is kept."""
    groups: list[list[Evidence]] = []
    for item in items:
        same = (g for g in groups if all(o.source != item.source for o in g) and _alike(g[0], item))
        if group := next(same, None):
            group.append(item)
        else:
            groups.append([item])
    for group in groups:
        group.sort(key=lambda item: -len(item.text))
        keys = [key for key in (group[0].doc_id, group[0].title) if key]
        for result in state.results:
            if not result.is_search and any(value in keys for value in result.call.arguments.values()):
                group += [item for item in result.evidence if item.doc_id is None]
    return groups


def _alike(first: Evidence, second: Evidence) -> bool:
    """Two sources may both number their records from 1, so an id counts only where a title is missing."""
    titles = [words(item.title) for item in (first, second) if item.title and item.title != item.doc_id]
    return titles[0] == titles[1] if len(titles) == 2 else first.doc_id == second.doc_id
