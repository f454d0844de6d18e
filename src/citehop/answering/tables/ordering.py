"""The order that a request for records asks for: "the cheapest", "three newest" or "sorted by price"."""

from citehop.answering.tables import features
from citehop.answering.tables.heads import Head, directions, limit_of
from citehop.answering.tables.links import Link
from citehop.answering.tables.scene import Scene
from citehop.answering.tables.words import distance, places
from citehop.core.engine import Sort
from citehop.encoders.embedder import Embedder
from citehop.questions.table_cues import cues_in
from citehop.ranking.fitted import linear_weights
from citehop.tables.table import Table
from citehop.text.sentences import Span

_CUES = ("most", "least", "first", "last", "sort")
_REACH = 3


def order_in(request: str, table: Table, embedder: Embedder) -> tuple[Sort, int | None, list[Span]] | None:
    """With how many are wanted (None for all of them), and the characters that say so.

    None where no order is asked for, or where no column is plainly the one meant.
    """
    if not table.size or not any(name in _CUES for name, _ in cues_in(request)):
        return None
    scene = Scene(request, table, embedder)
    words, weights = scene.words, linear_weights("table_readings")
    cues = words.of(*_CUES)
    for clause in scene.clauses:  # as in "The Last Emperor"
        is_name = clause.kind in ("whole", "part") and clause.used & words.content & ~words.cued
        cues &= ~clause.used if is_name or (clause.kind == "bound" and "top" not in words.words) else -1
    is_sorted = bool(cues & words.of("sort"))
    able = [link for link in scene.links if cues and _may_order(link, scene, cues, is_sorted)]

    def score(head: Head) -> float:
        own = features.of_shape(scene, head) | features.of_order(scene, head.order, head.descending)
        return sum(weights.get(name, 0) * value for name, value in own.items())

    shape = "sorted" if is_sorted else "best"
    heads = [Head(shape, order=link, descending=way) for link in able for way in directions(words, link)]
    if not (best := max(heads, key=score, default=None)) or not best.order:
        return None
    limit, said = limit_of(scene) or (None if is_sorted else 1, 0)
    naming = best.order.used if distance(best.order.used, cues) <= _REACH or is_sorted else 0
    by = words.of("each") & 1 << max(words.before(naming), 0) if naming else 0
    spans = [words.spans[at] for at in places(cues | said | naming | by)]
    return Sort(field=best.order.name, descending=bool(best.descending)), limit, spans


def _may_order(link: Link, scene: Scene, cues: int, is_sorted: bool) -> bool:
    words = scene.words
    is_after_by = bool(link.used) and words.class_of(words.before(link.used)) == "preposition"
    is_said = distance(link.used, cues) <= 1 or (bool(link.named) and distance(link.named, cues) <= _REACH)
    is_said = is_said or (is_after_by and words.words[words.before(link.used)] in ("by", "of"))
    if link.type == "boolean" or not link.column.measure:
        return is_sorted and is_said and bool(link.named)
    return is_said or (bool(cues & words.of("first", "last")) and link.type in ("day", "year"))
