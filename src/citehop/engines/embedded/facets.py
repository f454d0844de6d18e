"""The typed fields of the documents that meet a condition, as filters can use them."""

import sqlite3
from collections import defaultdict
from typing import Any

from citehop.core.engine import LONGEST_CHOICE, MOST_CHOICES, Facet

_ITEMS = f"""
SELECT field.key AS name, item.value AS value, CASE
    WHEN field.type IN ('true', 'false') OR item.type IN ('true', 'false') THEN 'boolean'
    WHEN item.type IN ('integer', 'real') THEN 'number'
    WHEN item.value GLOB '[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*' THEN 'date'
    WHEN length(item.value) <= {LONGEST_CHOICE} THEN 'choice'
    ELSE 'prose' END AS kind
FROM documents, json_each(documents.fields) AS field,
    json_each(CASE field.type WHEN 'array' THEN field.value ELSE json_array(field.value) END) AS item
WHERE documents.fields != '{{}}' AND field.type != 'object' AND item.type NOT IN ('null', 'array', 'object')
    AND item.value != ''
    AND (doc_id != file OR file LIKE '%.json' OR field.key = 'category') -- front matter makes no catalogue of pages
"""


def facets(db: sqlite3.Connection, condition: str, parameters: list[Any]) -> list[Facet]:
    """A field has the type that most of its values have. Text is a choice if it has few values, all short."""
    rows = db.execute(
        f"""SELECT name, kind, count(*), CASE kind WHEN 'choice' THEN value END COLLATE NOCASE AS choice
        FROM ({_ITEMS} AND {condition}) GROUP BY name, kind, choice""",
        parameters,
    )
    counts: dict[str, dict[Any, int]] = defaultdict(lambda: defaultdict(int))
    choices: dict[str, list[str]] = defaultdict(list)
    for name, kind, count, choice in rows:
        counts[name][kind] += count
        if choice is not None and len(choices[name]) <= MOST_CHOICES:
            choices[name].append(choice)
    found = []
    for name, kinds in counts.items():
        kind = max(kinds, key=kinds.__getitem__)
        if kind == "choice" and len(choices[name]) <= MOST_CHOICES and "prose" not in kinds:
            found.append(Facet(field=name, type=kind, values=tuple(choices[name])))
        elif kind not in ("choice", "prose"):
            found.append(Facet(field=name, type=kind))
    return found
