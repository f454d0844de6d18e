"""What stands around a passage on its page. An answer may run on past the place where the page was cut."""

from collections.abc import Sequence

from citehop.core.records import Passage
from citehop.tools.retrieval.sources import Sources

_MOST_SUBSECTIONS = 12
_SHORT_PAGE = 6
_SURE = 3.0


async def surroundings(hit: Passage, sources: Sources) -> tuple[tuple[str, ...], list[Passage]]:
    """The headings that follow within its section, and the passages on either side that belong to that section."""
    if hit.doc_id is None or hit.end is None:  # it was not cut from a page that can be looked up
        return (), []
    page = [passage for passage in await sources.lookup(hit.doc_id) if passage.source == hit.source]
    at = next((at for at, passage in enumerate(page) if passage.key == hit.key), None)
    if at is None:
        return (), []
    before = [passage for passage in page[:at][-1:] if passage.heading == hit.heading]
    after = [passage for passage in page[at + 1 : at + 2] if _is_within(passage, hit)]
    # Where the best passage is doubtful, the answer is most often elsewhere on its page.
    is_read_whole = len(page) <= _SHORT_PAGE and hit.scores["rerank"] < _SURE
    return _subsections(hit, page[at + 1 :]), page if is_read_whole else after + before


def _is_within(passage: Passage, hit: Passage) -> bool:
    return not hit.heading or f"{passage.heading} > ".startswith(f"{hit.heading} > ")


def _subsections(hit: Passage, following: Sequence[Passage]) -> tuple[str, ...]:
    """A page's own sections are left out, as they are seldom a list of anything."""
    found: dict[str, None] = {}
    for passage in following:
        if not hit.heading or not passage.heading.startswith(f"{hit.heading} > "):
            break
        found[passage.heading.removeprefix(f"{hit.heading} > ").partition(" > ")[0]] = None
    return tuple(found) if len(found) <= _MOST_SUBSECTIONS else ()
