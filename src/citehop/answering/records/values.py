"""The values of a table that a request names. "PG-13" is a condition because a field holds it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from citehop.core.tables import Condition
from citehop.encoders.embedder import Embedder
from citehop.questions.wishes import FRAMING, Wish
from citehop.tables.columns import Column
from citehop.tables.table import TITLE, Table
from citehop.text.terms import STOP_WORDS, spaced, stem, term_set

FEW_VALUES = 120
_LONGEST_VALUE = 10
_LONGEST_CELL = 100
_SAME_MEANING, _CLEAR_LEAD = 0.66, 0.08


@dataclass(frozen=True)
class Mention:
    """Words of a request, from `first` to `last`, and what they ask of a row."""

    first: int
    last: int
    conditions: tuple[Condition, ...]
    any_of: bool = True

    @property
    def places(self) -> range:
        return range(self.first, self.last + 1)


def column_terms(name: str) -> frozenset[str]:
    return term_set(spaced(name))


def value_columns(table: Table) -> list[Column]:
    """Those of labels and names. A record's own title asks about that record, and selects nothing."""
    texts = (column for column in table.columns if column.kind == "text" and column.name != TITLE)
    return [column for column in texts if np.median([len(str(v)) for v in column.shown[:50]] or [0]) <= _LONGEST_CELL]


def named_values(wish: Wish, table: Table, taken: set[int]) -> Iterator[Mention]:
    """The longest first. What is found is added to `taken`."""
    columns = value_columns(table)
    for size in range(min(_LONGEST_VALUE, len(wish.words)), 0, -1):
        for first in range(len(wish.words) - size + 1):
            places = range(first, first + size)
            if not taken.isdisjoint(places) or not _may_be_a_value(wish, places):
                continue
            keys = [wish.words[at].key for at in places]
            written = wish.quoted(first, places[-1])
            if found := [one for column in columns if (one := _held(column, keys, written, table))]:
                taken.update(places)
                yield Mention(first, places[-1], _of_the_named_field(wish, places, found))


def flags(wish: Wish, table: Table, taken: set[int]) -> Iterator[Mention]:
    """Yes-or-no fields, by their names: "allows pets" and "pet-friendly" both mean `pets_allowed`."""
    for column in (column for column in table.columns if column.kind == "boolean"):
        wanted = frozenset(stem(word) for word in spaced(column.name).split() if word not in FRAMING)
        wanted = wanted or column_terms(column.name)
        places = [at for at, word in enumerate(wish.words) if word.stem in wanted and at not in taken]
        others = (column_terms(other) for other in table.cells if other != column.name)
        telling = wanted.difference(*others) or wanted
        found = {wish.words[at].stem for at in places}
        if found & telling and 2 * len(found) >= len(wanted) and places[-1] - places[0] <= len(wanted):
            taken.update(range(places[0], places[-1] + 1))
            yield Mention(places[0], places[-1], (Condition(field=column.name, value=True),))


def near_value(phrase: str, table: Table, embedder: Embedder) -> Condition | None:
    """A label in another form: "Japanese" for Japan, or "sci-fi" for Science Fiction."""
    labels = [(c.name, str(v)) for c in value_columns(table) if len(c.shown) <= FEW_VALUES for v in c.shown]
    labels = [(name, value) for name, value in labels if len(value) > 2]
    if not labels:
        return None
    nearness = _vectors(tuple(value for _, value in labels), embedder) @ embedder.embed_query(phrase)
    best = int(nearness.argmax())
    rivals = [near for near, label in zip(nearness, labels, strict=True) if label[1] != labels[best][1]]
    if nearness[best] < _SAME_MEANING or nearness[best] - max(rivals, default=0) < _CLEAR_LEAD:
        return None
    return Condition(field=labels[best][0], value=labels[best][1])


@lru_cache(maxsize=16)
def _vectors(labels: tuple[str, ...], embedder: Embedder) -> np.ndarray:
    return np.array(embedder.embed_passages(labels))


def _may_be_a_value(wish: Wish, places: range) -> bool:
    """The word "in" is not India's code, but "IN" is."""
    if any("," in wish.gap_before(at) and not wish.is_capitalised(at) for at in places[1:]):
        return False
    return any(wish.words[at].key not in STOP_WORDS or wish.is_capitalised(at) for at in places)


def _held(column: Column, keys: Sequence[str], written: str, table: Table) -> Condition | None:
    index, phrase = _index_of(column), " ".join(keys)
    forms = [phrase, phrase.replace(" ", ""), phrase.removesuffix("s"), " ".join(map(stem, keys))]
    if values := next((index[form] for form in forms if form in index), None):
        if column is table.naming_column and len(keys) > 1 and phrase in index:  # with its variants
            return Condition(field=column.name, op="contains", value=written)
        values = [value for value in values if value.casefold() == written.casefold()] or values
        return Condition(field=column.name, op="in", value=list(values))
    is_phrase = len(keys) > 1 and FRAMING.isdisjoint((keys[0], keys[-1])) and len(column.shown) <= FEW_VALUES
    if is_phrase and any(f" {phrase} " in f" {key} " for key in column.keys):
        return Condition(field=column.name, op="contains", value=phrase)
    return None


@lru_cache(maxsize=64)
def _index_of(column: Column) -> dict[str, list[str]]:
    """From each way to write a value, to the values. Only labels are inflected: "Roberts" is not "Robert"."""
    index: dict[str, list[str]] = {}
    for value, key in zip(column.shown, column.keys, strict=True):
        index.setdefault(key, []).append(str(value))
    if len(column.shown) <= FEW_VALUES:
        for key, values in list(index.items()):
            index.setdefault(" ".join(map(stem, key.split())), values)
            index.setdefault(key.replace(" ", ""), values)
    return index


def _of_the_named_field(wish: Wish, places: range, found: list[Condition]) -> tuple[Condition, ...]:
    """Where several fields hold the value, the one that the nearest words name. Failing that, any of them."""
    found = [condition for condition in found if condition.op == "in"] or found
    around = sorted(range(len(wish.words)), key=lambda at: min(abs(at - places[0]), abs(at - places[-1]) + 0.5))
    for at in (at for at in around[: len(places) + 8] if at not in places):
        named = [one for one in found if wish.words[at].stem in column_terms(one.field)]
        if 0 < len(named) < len(found):
            found = named
    return tuple(found)


def field_called(phrase: str, names: Sequence[str], embedder: Embedder, least: float = 0.3) -> str | None:
    """The field that these words stand for, by its name or by a near one."""
    wanted, vector = term_set(phrase), embedder.embed_query(phrase.strip())

    def nearness(name: str) -> float:
        shared = len(wanted & column_terms(name)) / len(wanted | column_terms(name) or {""})
        return shared + float(vector @ embedder.embed_query(spaced(name)))

    best = max(names, key=nearness, default=None)
    return best if best and nearness(best) >= least else None
