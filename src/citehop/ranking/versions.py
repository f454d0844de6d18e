"""Among the versions of one page, the one that the question names, or else the newest."""

from collections.abc import Sequence

from citehop.core.records import Passage
from citehop.text.versions import Edition, edition_of, versions_named


def with_version(question: str, context: str) -> str:
    """A follow-up is about the version that was named before, unless it names its own."""
    return question if versions_named(question) else context


def superseded(question: str, passages: Sequence[Passage]) -> list[list[Passage] | None]:
    """For each passage, those that it gives way to. None if it is wanted, and empty if its version is not asked for."""
    editions = [edition_of(passage) for passage in passages]
    if not any(edition.version for edition in editions):
        return [None] * len(passages)
    named = versions_named(question)
    asked = {edition for edition in editions if any(map(edition.is_of, named))}
    asked_manuals, asked_pages = {one.manual for one in asked}, {one.page for one in asked}
    by_page: dict[str, list[tuple[Edition, Passage]]] = {}
    for edition, passage in zip(editions, passages, strict=True):
        by_page.setdefault(edition.page, []).append((edition, passage))

    def rivals(edition: Edition) -> list[Passage] | None:
        if edition in asked:
            return None
        if edition.page in asked_pages or (edition.version and edition.manual in asked_manuals):
            return []
        return [passage for other, passage in by_page[edition.page] if other.order > edition.order] or None

    return list(map(rivals, editions))


def in_the_wanted_version(question: str, hits: Sequence[Passage]) -> list[Passage]:
    """An older section stays where no newer one under its heading was found: it may be all that there is."""
    return [
        hit
        for hit, rivals in zip(hits, superseded(question, hits), strict=True)
        if rivals is None or (rivals and all(rival.section != hit.section for rival in rivals))
    ]
