"""The lines of a PDF's page, and where they stand."""

import ctypes
import math
import re
from contextlib import closing
from itertools import groupby
from statistics import mode
from typing import Any
from unicodedata import normalize

from pypdfium2 import raw  # type: ignore[import-untyped]

from citehop.ingest.readers import writing
from citehop.ingest.readers.pdf_layout import CELL_GAP, Cell, Line

_LINE = re.compile("[^\r\n\ufffe\x02]+[\ufffe\x02]?")
"""PDFium marks a hyphen at the end of a line with one of these two, and leaves out the line break."""
_LIGATURES = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")
_WORD = re.compile(r"\S+")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u06ff]")


def page_lines(page: Any, may_turn: bool = True) -> list[Line]:
    with closing(page.get_textpage()) as layer:
        characters = _Characters(layer)
        if (rotation := characters.rotation()) != page.get_rotation() and may_turn:
            page.set_rotation(rotation)  # or PDFium would take its lines for words, and sort them
            return page_lines(page, may_turn=False)
        found = (
            [word.span() for word in _WORD.finditer(line.string, *line.span())]
            for line in _LINE.finditer(characters.text)
        )
        return [characters.line(spans) for spans in found if spans]


class _Characters:
    """Places are measured along and across the line's own direction, so a turned page reads like any other."""

    def __init__(self, layer: Any) -> None:
        self._layer, self._box, self._matrix = layer.raw, raw.FS_RECTF(), raw.FS_MATRIX()
        self._cos, self._sin = 1.0, 0.0
        self.text: str = layer.get_text_range(errors="replace")
        if len(self.text) != layer.count_chars():  # offsets into the text must be those of the characters
            codes = (raw.FPDFText_GetUnicode(self._layer, at) for at in range(layer.count_chars()))
            self.text = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)

    def rotation(self) -> int:
        """The turn, in degrees clockwise, that makes most of the text upright."""
        sample = [at for at in range(0, len(self.text), len(self.text) // 20 + 1) if self.text[at].isalnum()]
        return mode([round(math.degrees(self._angle(at)) / 90) % 4 * 90 for at in sample] or [0])

    def line(self, words: list[tuple[int, int]]) -> Line:
        angle = self._angle(words[0][0])
        self._cos, self._sin = math.cos(angle), math.sin(angle)
        samples = (words[0][0], words[len(words) // 2][0], words[-1][0])
        size, bottom = sorted((self._size(at), self._baseline(at)) for at in samples)[1]
        cells: list[Cell] = []
        for start, end in words:
            word, left, right = self._word(start, end), min(self._edges(start)), max(self._edges(end - 1))
            if cells and left - cells[-1].right < CELL_GAP * size:
                cells[-1] = Cell(f"{cells[-1].text} {word}", cells[-1].left, right)
            else:
                cells.append(Cell(word, left, right))
        return Line(cells, bottom, size, all(map(self._is_bold, samples)))

    def _word(self, start: int, end: int) -> str:
        word = self.text[start:end]
        if _RIGHT_TO_LEFT.search(word):  # PDFium reverses the letters within a ligature too
            glyphs = groupby(range(start, end), lambda at: (self._edges(at), self.text[at].isascii()))
            word = "".join(self.text[at] for (_, latin), run in glyphs for at in sorted(run, reverse=not latin))
        elif len(word) > 1 and word[-1].isdigit():  # a power or a footnote mark must not lengthen a figure
            cut, highest = end, self._baseline(start) + 0.2 * self._size(start)
            while cut > start + 1 and self._baseline(cut - 1) > highest:
                cut -= 1
            word = self.text[start:cut] + writing.raised(self.text[cut:end])
        if not word.isascii():
            word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            word = _LIGATURES.sub(lambda match: normalize("NFKC", match[0]), word)
        return word.replace("\x02", "\ufffe")

    def _angle(self, at: int) -> float:
        raw.FPDFText_GetMatrix(self._layer, at, self._matrix)
        return math.atan2(self._matrix.b, self._matrix.a)

    def _edges(self, at: int) -> tuple[float, float]:
        raw.FPDFText_GetLooseCharBox(self._layer, at, box := self._box)
        return box.left * self._cos + box.bottom * self._sin, box.right * self._cos + box.top * self._sin

    def _baseline(self, at: int) -> float:
        raw.FPDFText_GetCharOrigin(self._layer, at, x := ctypes.c_double(), y := ctypes.c_double())
        return y.value * self._cos - x.value * self._sin

    def _size(self, at: int) -> float:
        """Many programs set every font at one point, and scale it."""
        raw.FPDFText_GetMatrix(self._layer, at, self._matrix)
        return float(abs(raw.FPDFText_GetFontSize(self._layer, at)) * math.hypot(self._matrix.c, self._matrix.d))

    def _is_bold(self, at: int) -> bool:
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._layer, at, name, len(name), None)
        return bool(re.search(rb"(?i)bold|black|heavy|cmbx", name.value))
