"""The words that say what kind of thing a table holds, such as "film" or "car". They select nothing."""

from collections import Counter
from functools import lru_cache
from pathlib import PurePosixPath

from citehop.encoders.embedder import Embedder
from citehop.questions.wishes import ANY_THING, FRAMING, Word
from citehop.tables.table import Table
from citehop.text.terms import spaced, stem, words

_SAMPLE = 120
_SYNONYM, _A_SORT_OF_IT, _RELATED = 0.64, 0.42, 0.17
_MOST = 0.6


def is_kind(word: Word, table: Table, embedder: Embedder) -> bool:
    """The table's own name says it, or nearly every record does."""
    if word.stem in ANY_THING:
        return True
    known = kind_words(table)
    if word.stem in map(stem, known):
        return True
    vector = embedder.embed_query(word.key)
    return any(float(vector @ embedder.embed_query(one)) >= _SYNONYM for one in known)


def could_be_kind(word: Word, table: Table, embedder: Embedder) -> bool:
    """For a file whose name tells nothing. No record has the word, and yet it goes with them."""
    if any(word.stem in stems for stems in _sampled_stems(table)):
        return False
    vector = embedder.embed_query(word.key)
    if any(float(vector @ embedder.embed_query(one)) >= _A_SORT_OF_IT for one in kind_words(table)):
        return False  # such as a make of car that the table lacks
    rows = [" ".join(f"{spaced(name)} {table.cells[name][row]}" for name in table.cells) for row in _rows(table, 3)]
    return any(float(vector @ embedder.embed_query(row[:400])) >= _RELATED for row in rows)


def is_in_a_name(word: Word, table: Table) -> bool:
    """As "Fords" is in the names of some cars."""
    keys = table.naming_column.keys
    return any(f" {form} " in f" {key} " for form in {word.key, word.key.removesuffix("s")} for key in keys)


def _rows(table: Table, count: int) -> range:
    return range(0, table.size, max(table.size // count, 1))


@lru_cache(maxsize=8)
def _sampled_stems(table: Table) -> list[set[str]]:
    def said(row: int) -> str:
        return " ".join([*table.texts[row : row + 1], *(str(cells[row]) for cells in table.cells.values())])

    return [set(map(stem, words(said(row)))) for row in _rows(table, _SAMPLE)]


@lru_cache(maxsize=8)
def kind_words(table: Table) -> list[str]:
    named = words(spaced(f"{PurePosixPath(table.name).stem} {PurePosixPath(table.source).stem}"))
    texts = [table.texts[row] for row in _rows(table, _SAMPLE)] if table.texts else []
    counts = Counter(word for text in texts for word in set(words(text)))
    common = [word for word, count in counts.most_common(40) if count >= max(_MOST * len(texts), 8)]
    fields = {word for name in table.cells for word in words(spaced(name))}
    found = dict.fromkeys([*named, *(word for word in common if word not in fields)])
    return [word for word in found if word.isalpha() and len(word) > 2 and word not in FRAMING][:12]
