"""Which version of a manual a page belongs to, as its path, its fields or its title say."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from citehop.core.records import Passage
from citehop.text.quantities import unit_of

_NUMBER = r"\d{1,4}(?:\.(?:\d{1,4}|x)){0,3}"
_DOTTED = r"\d{1,4}(?:\.(?:\d{1,4}|x)){1,3}"
_WORD = r"(?:version|ver|v|release|revision|rev|edition)"
_FOLDER = re.compile(rf"(?i)(?:(?P<name>.+?)[-_ ])??{_WORD}[-_. ]?(?P<number>{_NUMBER})|(?P<bare>{_DOTTED})")
_IN_NAME = re.compile(rf"(?i)[-_ ,(]++{_WORD}[-_. ]?({_NUMBER})\)?(?=$|\.[a-z]\w{{1,4}}$)")
_IN_TITLE = re.compile(rf"(?i)[-–:, (]*\b{_WORD}\.? ?({_NUMBER})\b\)?")
_ASKED = re.compile(rf"(?i)\b{_WORD}[-. ]?({_NUMBER})\b|(?<![\w.$€£])({_DOTTED})(?![\w%]|\.\d) ?(?=(\w*))")
_SHELVES = {
    "versioned_docs": "docs",
    "versions": "",
    "archive": "",
    "archived": "",
    "latest": "",
    "stable": "",
    "current": "",
}
_HISTORY = re.compile(r"(?i)release[-_ ]?notes?|releases|change|migrat|upgrad|what.?s.?new|announc|blog|news|history")
"""Each of these pages is about its own version, and none replaces another."""


@dataclass(frozen=True)
class Edition:
    page: str
    """The same for every version of one page."""
    manual: str
    """The same for every page of one manual."""
    version: str | None
    """None for a page with no number, which is the current one beside those that have."""

    @property
    def order(self) -> tuple[float, ...]:
        parts = (self.version or "x").lower().split(".")
        return tuple(float("inf") if part == "x" else int(part) for part in parts)

    def is_of(self, asked: str) -> bool:
        """Version 2.0.3 is documented under 2, 2.0 and 2.x, and version 2 under 2.1."""
        pairs = zip((self.version or "-").lower().split("."), asked.lower().split("."), strict=False)
        return all(ours == theirs or (at > 0 and "x" in (ours, theirs)) for at, (ours, theirs) in enumerate(pairs))


def versions_named(question: str) -> list[str]:
    """A number with a unit, as in "2.5 kg", is none."""
    return [worded or bare for worded, bare, after in _ASKED.findall(question) if worded or not unit_of(after)]


def titled(title: str, path: str, fields: Mapping[str, object]) -> str:
    """A page's title with its version, so that every search, answer and citation tells it from its other versions."""
    version = _edition(path, "", _stated(fields)).version
    return f"{title} (version {version})".strip() if version and version not in versions_named(title) else title


def edition_of(passage: Passage) -> Edition:
    path = f"{passage.source}/{passage.doc_id}"
    if passage.is_record:  # "Ridge tent v2" is another product
        return Edition(path, path, None)
    return _edition(path, passage.title, _stated(passage.fields))


def are_versions(one: Passage, other: Passage) -> bool:
    """Two versions of a page may well differ, and that is no conflict."""
    ours, theirs = edition_of(one), edition_of(other)
    return ours.page == theirs.page and ours.version != theirs.version


def _stated(fields: Mapping[str, object]) -> str:
    found = re.fullmatch(rf"[vV]?({_NUMBER})", str(fields.get("version", "")))
    return found[1] if found else ""


@lru_cache(maxsize=4096)
def _edition(path: str, title: str, stated: str) -> Edition:
    *folders, name = path[:1000].split("/")
    if _HISTORY.search(path):
        return Edition(path, path, None)
    for at, folder in enumerate(folders):
        if found := _FOLDER.fullmatch(folder):
            manual = _unshelved([*folders[:at], found["name"] or ""])
            page = _unshelved([manual, *folders[at + 1 :], name])
            return Edition(page, manual, found["number"] or found["bare"])
    in_name, in_title = _IN_NAME.search(name), _IN_TITLE.search(title[:300])
    if title and (stated or (in_title and not in_name)):
        page = f"{path.partition('/')[0]}#{_IN_TITLE.sub('', title[:300]).lower()}"
        return Edition(page, page, stated or (in_title[1] if in_title else None))
    if in_name:
        page = f"{_unshelved(folders)}#{name[: in_name.start()].lower()}"
        return Edition(page, page, in_name[1])
    page = _unshelved([*folders, name])
    return Edition(page, page, stated or None)


def _unshelved(parts: list[str]) -> str:
    """Docusaurus keeps the older versions of `docs` in `versioned_docs`."""
    return "/".join(filter(None, (_SHELVES.get(part.lower(), part) for part in parts)))
