"""From a PDF's positioned lines to headings, paragraphs and tables."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from citehop.ingest.readers import writing

_BULLET = re.compile(r"[•◦▪■●○‣\uf0a7\uf0b7] ?|[-–*] ")
_NUMBERED = re.compile(r"\(?(?:\d{1,3}|[a-z])[.)] ")
_MARKER = re.compile(r"\W|\(?\w{1,3}[.)]|[\d.]+\.\d*|\[\w+\]")
_PAGE_NUMBER = re.compile(
    r"(?i)^\W{0,2}(?:page )?(\d{1,5})(?: ?(?:of|/) ?\d+)?\b|\b(?:page )?(\d{1,5})(?: ?(?:of|/) ?\d+)?\W{0,2}$"
)
_ENDED = re.compile(r"[.!?:;。！？][\"'”’)\]]*$")
_BROKEN_WORD = re.compile("(\\w{1,40})\ufffe ?(\\w{0,40})")
_UNSPACED = re.compile("(?<=[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef])\n(?=[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef])")
_LARGER = 1.12
CELL_GAP = 0.95
"""In font sizes. A space is about a quarter of one, and 0.6 in a typewriter font."""


class Cell(NamedTuple):
    """Words with no wide gap between them."""

    text: str
    left: float
    right: float


@dataclass
class Line:
    cells: list[Cell]
    bottom: float
    size: float
    is_bold: bool

    @cached_property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


@dataclass
class _Block:
    lines: list[Line]
    rows: list[list[str]] | None = None
    level: int = 0

    @property
    def is_prose(self) -> bool:
        return not self.rows and not self.level


def laid_out(pages: list[list[Line]], appended: list[list[str]]) -> tuple[str, str]:
    """The text, with a form feed between pages, and the title if its first page opens with one."""
    sizes: Counter[int] = Counter()
    for line in (line for lines in pages for line in lines):
        sizes[round(line.size)] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    blocks = [list(_blocks(lines)) for lines in _without_margins(pages, body_size)]
    _mark_headings(blocks, body_size)
    known = set(re.findall(r"\b\w+-\w+", " ".join(line.text for lines in pages for line in lines).lower()))
    parts: list[str] = []
    for number, page in enumerate(blocks):
        last = blocks[number - 1][-1] if number and blocks[number - 1] and not appended[number - 1] else None
        if last and page:
            _carry_header(last, page[0])
        if number:
            parts.append(" \f" if last and page and _runs_on(last, page[0]) else "\n\n\f\n\n")
        parts.append(writing.joined([*(_written(block, known) for block in page), *appended[number]]))
    headings = [block for page in blocks for block in page if block.level == 1]
    titled = len(headings) == 1 and any(block is headings[0] for block in blocks[0][:3])
    return "".join(parts), _text(headings[0], known) if titled else ""


def _without_margins(pages: list[list[Line]], body_size: int) -> list[list[Line]]:
    """Page numbers go, and so does a running header or footer after its first showing."""

    def signature(line: Line, page: int) -> tuple[str, int]:
        counted = _PAGE_NUMBER.search(line.text)
        return (
            (line.text.replace(counted[0], "", 1).strip(), int(counted[1] or counted[2]) - page)
            if counted
            else (line.text, 0)
        )

    def outermost(lines: list[Line]) -> list[Line]:
        ordered = sorted(lines, key=lambda line: line.bottom)
        pairs = [(ordered[0], ordered[1]), (ordered[-1], ordered[-2])] if len(lines) > 2 else []
        pairs = [(one, inner) for one, inner in pairs if not 1 < len(one.cells) == len(inner.cells)]  # a table's row
        return [one for one, inner in pairs if abs(one.bottom - inner.bottom) > 1.8 * one.size < 2.1 * body_size]

    edges = [{id(line): signature(line, page) for line in outermost(lines)} for page, lines in enumerate(pages, 1)]
    counts = Counter(mark for edge in edges for mark in {*edge.values()})
    repeated = {mark for mark, count in counts.items() if count >= max(3, min(len(pages) / 3, 6)) or mark == ("", 0)}
    shown: set[tuple[str, int]] = set()
    kept = []
    for lines, edge in zip(pages, edges, strict=True):
        running = {key for key, mark in edge.items() if mark in repeated and (mark in shown or not mark[0])}
        kept.append([line for line in lines if id(line) not in running])
        shown |= {*edge.values()}
    return kept


def _blocks(lines: list[Line]) -> Iterator[_Block]:
    steps = [one.bottom - other.bottom for one, other in pairwise(lines) if one.bottom - other.bottom > 0.8 * one.size]
    leading = sorted(steps)[len(steps) // 4] if steps else 0
    prose: list[Line] = []
    for in_columns, group in groupby(_rejoined(lines), lambda line: len(line.cells) > 1):
        run = list(group)
        if in_columns and (rows := _table(run)):
            yield from _paragraphs(prose, leading)
            yield _Block(run, rows)
            prose = []
        else:
            prose += run
    yield from _paragraphs(prose, leading)


def _rejoined(lines: list[Line]) -> list[Line]:
    """PDFium breaks a line at a superscript, or between cells that were drawn apart."""
    whole: list[Line] = []
    for line in lines:
        last = whole[-1] if whole else None
        gap = line.cells[0].left - last.cells[-1].right if last else 0
        if last is None or abs(last.bottom - line.bottom) > 0.5 * last.size or gap < -0.5 * last.size:
            whole.append(line)
            continue
        cells = [*last.cells, *line.cells]
        if gap < CELL_GAP * last.size:
            left, right = last.cells[-1], line.cells[0]
            added = writing.raised(right.text) if line.bottom > last.bottom + 0.2 * last.size else right.text
            space = " " if gap > 0.15 * last.size or (left.text[-1] + added[0]).isdecimal() else ""
            cells = [*last.cells[:-1], Cell(left.text + space + added, left.left, right.right), *line.cells[1:]]
        whole[-1] = Line(cells, last.bottom, last.size, last.is_bold and line.is_bold)
    return whole


def _table(lines: list[Line]) -> list[list[str]] | None:
    """Lines whose cells stand in columns. Neither a list with hanging markers nor two columns of prose is one."""
    cells = [cell for line in lines for cell in line.cells]
    is_list = all(len(line.cells) == 2 and _MARKER.fullmatch(line.cells[0].text) for line in lines)
    if len(lines) < 3 or is_list or median(len(cell.text) for cell in cells) > 35:
        return None
    most = max(len(line.cells) for line in lines)
    fullest = zip(*(line.cells for line in lines if len(line.cells) == most), strict=True)
    columns = [(min(cell.left for cell in column), max(cell.right for cell in column)) for column in fullest]
    if any(one[1] > other[0] for one, other in pairwise(columns)):
        return None
    rows = [[""] * most for _ in lines]
    for row, line in zip(rows, lines, strict=True):
        for cell in line.cells:
            overlaps = [min(cell.right, right) - max(cell.left, left) for left, right in columns]
            if row[at := overlaps.index(max(overlaps))]:
                return None
            row[at] = cell.text
    return rows


def _paragraphs(lines: list[Line], leading: float) -> Iterator[_Block]:
    block: list[Line] = []
    for line in lines:
        if block and _breaks(block, line, leading):
            yield _Block(block)
            block = []
        block.append(line)
    if block:
        yield _Block(block)


def _breaks(block: list[Line], line: Line, leading: float) -> bool:
    last = block[-1]
    ended = bool(_ENDED.search(last.text))
    resized = not 1 / _LARGER < (line.size or 1) / (last.size or 1) < _LARGER
    goes_on = line.text[0].islower() and not (ended or resized or _NUMBERED.match(line.text))
    if goes_on or last.text.endswith("\ufffe"):
        return False
    step = last.bottom - line.bottom
    restyled = resized or last.is_bold != line.is_bold
    apart = step < 0 or step > max(1.3 * leading, 1.5 * last.size) or step > 3 * last.size
    right = max(one.cells[-1].right for one in (*block[-3:], line))
    first_word = len(line.text.partition(" ")[0][:20]) + 2
    cut_short = right - last.cells[-1].right > first_word * 0.6 * last.size
    return restyled or apart or cut_short or bool(_BULLET.match(line.text) or (ended and _NUMBERED.match(line.text)))


def _mark_headings(pages: list[list[_Block]], body_size: int) -> None:
    def could_head(block: _Block) -> bool:
        first, text = block.lines[0], " ".join(line.text for line in block.lines)
        stands_out = first.size > _LARGER * body_size or (first.is_bold and first.size > 0.9 * body_size)
        short = len(block.lines) < 4 and len(text) < 120 and bool(re.search(r"[^\W\d]{2}", text))
        return (
            not block.rows
            and stands_out
            and short
            and text[-1] not in ".,;"
            and not _BULLET.match(text)
            and ". . ." not in text
        )

    headings = [block for page in pages for block in page if could_head(block)]
    sizes = sorted({round(block.lines[0].size) for block in headings}, reverse=True)
    for block in headings:
        block.level = sizes.index(round(block.lines[0].size)) + 1


def _runs_on(last: _Block, first: _Block) -> bool:
    unfinished = len(last.lines[-1].text) > 30 and not _ENDED.search(last.lines[-1].text)
    return (
        last.is_prose
        and first.is_prose
        and unfinished
        and not first.lines[0].text[0].isupper()
        and not (_BULLET.match(first.lines[0].text) or _NUMBERED.match(first.lines[0].text))
    )


def _carry_header(last: _Block, first: _Block) -> None:
    """A table that goes on over the page has the same columns, and starts with no header of its own."""
    if last.rows and first.rows and len(last.rows[0]) == len(first.rows[0]) and last.rows[0] != first.rows[0]:
        has_figures = any(re.search(r"\d", cell) for cell in first.rows[0])
        if not first.lines[0].is_bold and (has_figures or last.lines[0].is_bold):
            first.rows.insert(0, last.rows[0])


def _text(block: _Block, hyphenated: set[str]) -> str:
    """A word broken over two lines keeps its hyphen only if it has one elsewhere too."""

    def mended(match: re.Match[str]) -> str:
        kept = f"{match[1]}-{match[2]}".lower() in hyphenated or not match[2][:1].islower()
        return f"{match[1]}{'-' * kept}{match[2]}"

    text = _UNSPACED.sub("", "\n".join(line.text for line in block.lines)).replace("\n", " ")
    return writing.words(_BROKEN_WORD.sub(mended, text) if "\ufffe" in text else text)


def _written(block: _Block, hyphenated: set[str]) -> str:
    if block.rows:
        return writing.table(block.rows)
    text = _text(block, hyphenated)
    if block.level:
        return writing.heading(block.level, text)
    return writing.item(text[bullet.end() :]) if (bullet := _BULLET.match(text)) else writing.paragraph(text)
