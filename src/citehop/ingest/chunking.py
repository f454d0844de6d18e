"""Cut a document into passages that follow its headings and know their exact offsets."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from citehop.core.records import Document, Passage
from citehop.language.markup import plain
from citehop.language.sentences import Span, sentence_spans, trim

PASSAGE_SIZE = 1200
"""Characters without markup: about what the default embedder reads."""

_LONGEST_HEADING = 200
_parser = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join", "html_block"])
_NEWLINE = re.compile(r"\r\n?|\n")
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(?=[\w-]+:)(.{0,5000}?)\r?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_FRONT_TITLE = re.compile(r"^title:[ \t]*(.+)$", re.MULTILINE)
_HEADING_ID = re.compile(r"\s*\{#[\w-]+\}$")


@dataclass(frozen=True)
class _Block:
    start: int
    heading_level: int = 0
    heading: str = ""
    table_header: str = ""
    is_code: bool = False


def split(document: Document) -> list[Passage]:
    text = document.text
    line_starts = [0, *(match.end() for match in _NEWLINE.finditer(text))]
    front = _FRONT_MATTER.match(text)
    blocks = _blocks(text, line_starts, front.end() if front else 0)
    title = document.title or _title(front, blocks)
    found = [
        (heading, header, start, end)
        for heading, pieces in _sections(text, blocks, title)
        for header, start, end in _pack(text, pieces)
    ]
    if not found and (text.strip() or title or document.fields):
        found = [("", "", *trim(text, 0, min(len(text), PASSAGE_SIZE)))]
    return [
        Passage(
            doc_id=document.doc_id,
            title=title,
            heading=heading,
            table_header=header,
            text=text[start:end],
            start=start,
            end=end,
            line=bisect_right(line_starts, start),
            url=document.url,
            fields=document.fields,
        )
        for heading, header, start, end in found
    ]


def _title(front: re.Match[str] | None, blocks: list[_Block]) -> str:
    if front and (stated := _FRONT_TITLE.search(front[1])):
        return stated[1].strip().strip("\"'")[:_LONGEST_HEADING]
    return next((block.heading for block in blocks[:3] if block.heading_level == 1), "")


def _blocks(text: str, line_starts: list[int], body_start: int) -> list[_Block]:
    """The places where a passage may start. Each block runs up to the next, so no text can fall between them."""
    first_line = bisect_right(line_starts, body_start) - 1
    blocks, header = {body_start: _Block(body_start)}, ""
    tokens = _parser.parse(text[body_start:])
    for at, token in enumerate(tokens):
        if token.map is None or first_line + token.map[0] >= len(line_starts):
            continue
        start = max(line_starts[first_line + token.map[0]], body_start)
        if token.type == "heading_open" and token.level == 0 and len(tokens[at + 1].content) < 4 * _LONGEST_HEADING:
            heading = _HEADING_ID.sub("", " ".join(plain(tokens[at + 1].content).split()))
            blocks[start] = _Block(start, int(token.tag[1]), heading[:_LONGEST_HEADING])
        elif token.type == "table_open":
            header = text[start : line_starts[first_line + token.map[0] + 1]].strip()[:PASSAGE_SIZE]
            blocks[start] = _Block(start)
        elif token.type == "tr_open":
            blocks.setdefault(start, _Block(start, table_header=header))
        elif token.type in ("paragraph_open", "list_item_open", "fence", "code_block", "hr"):
            blocks[start] = _Block(start, is_code=token.type == "fence")
    return [blocks[start] for start in sorted(blocks)]


def _sections(text: str, blocks: list[_Block], title: str) -> Iterator[tuple[str, list[tuple[_Block, Span]]]]:
    """Each section's heading path and body. A heading with nothing at all beneath it is its own body."""
    path: list[_Block] = []
    body: list[tuple[_Block, Span]] = []
    bare_heading: list[tuple[_Block, Span]] = []
    for block, following in pairwise([*blocks, _Block(len(text), heading_level=1), _Block(len(text))]):
        span = trim(text, block.start, following.start)
        if not block.heading_level:
            body += [(block, span)] if span[0] < span[1] else []
            continue
        if body or (path and block.heading_level <= path[-1].heading_level):
            yield " > ".join(above.heading for above in path if above.heading not in ("", title)), body or bare_heading
        path = [*(above for above in path if above.heading_level < block.heading_level), block]
        body, bare_heading = [], [(block, span)]
        if not block.heading:
            bare_heading = []


def _pack(text: str, body: list[tuple[_Block, Span]]) -> Iterator[tuple[str, int, int]]:
    """Join a section's pieces into passages of even size, so that no scrap is left at the end."""
    pieces = [
        (block.table_header, start, end, len(plain(text[start:end])))
        for block, span in body
        for start, end in _fitting(text, span, block.is_code)
    ]
    remaining = sum(size for *_, size in pieces)
    first = 0
    while first < len(pieces):
        even = remaining / max(math.ceil(remaining / PASSAGE_SIZE), 1)
        last, size = first, pieces[first][3]
        while last + 1 < len(pieces) and size + pieces[last + 1][3] <= PASSAGE_SIZE:
            introduces_next = text[pieces[last][2] - 1] == ":"
            if size >= even and not introduces_next:
                break
            last += 1
            size += pieces[last][3]
        yield pieces[first][0], pieces[first][1], pieces[last][2]
        first, remaining = last + 1, remaining - size


def _fitting(text: str, span: Span, is_code: bool) -> Iterator[Span]:
    """A block whole if it fits, else its sentences. Code is given more room, and is cut only between lines."""
    start, end = span
    room = PASSAGE_SIZE * (3 if is_code else 1)
    if end - start <= room or (end - start <= 4 * room and len(plain(text[start:end])) <= room):
        yield span
        return
    for first, last in [(0, end - start)] if is_code else sentence_spans.__wrapped__(text[start:end]):
        first, last = start + first, start + last
        while last - first > PASSAGE_SIZE:
            window = first + PASSAGE_SIZE // 2, first + PASSAGE_SIZE
            cut = next((at for gap in "\n " if (at := text.rfind(gap, *window)) > 0), window[1])
            if (piece := trim(text, first, cut))[0] < piece[1]:
                yield piece
            first = cut
        if (piece := trim(text, first, last))[0] < piece[1]:
            yield piece
