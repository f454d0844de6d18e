"""Naming a source, and settling who may see it. Doubt about access is refused, never guessed."""

import json
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from citehop.core.decoding import storable
from citehop.core.errors import InputError

_PUBLIC = "[]"


def register(db: sqlite3.Connection, folder: Path, root: Path, groups: Sequence[str] | None) -> tuple[str, bool]:
    """The source's name, and whether its groups changed.

    It is known by its path or, if it moved together with the index, by its path from there.
    """
    root, folder = Path(storable(str(root.resolve()))), folder.resolve()
    relative = os.path.relpath(root, folder) if root.drive == folder.drive else str(root)
    known = db.execute("SELECT * FROM sources").fetchall()
    same = [row for row in known if row["path"] == str(root)] or [r for r in known if r["relative_path"] == relative]
    wanted = None if groups is None else json.dumps(sorted(set(groups)))
    if same:
        name, access = same[0]["name"], wanted or same[0]["groups"]
        around = [row for row in known if Path(row["path"]) in root.parents]
        _refuse_mixed_access(root, access, around)
    else:
        tails = ("/".join(root.parts[-depth:]) for depth in range(1, len(root.parts)))
        name = next((tail for tail in tails if all(row["name"] != tail for row in known)), str(root))
        access = _first_access(root, folder, wanted, known)
    changed = bool(same) and access != same[0]["groups"]
    db.execute("REPLACE INTO sources VALUES (?, ?, ?, ?)", (name, str(root), relative, access))
    if changed:  # the same files must not stay open through a source within this one
        within = [(access, row["name"]) for row in known if Path(row["path"]).is_relative_to(root)]
        db.executemany("UPDATE sources SET groups = ? WHERE name = ?", within)
    return name, changed


def _first_access(root: Path, folder: Path, wanted: str | None, known: list[sqlite3.Row]) -> str:
    around = [row["groups"] for row in known if root.is_relative_to(row["path"])]
    access: str = wanted or (around[0] if around else _PUBLIC)
    _refuse_mixed_access(root, access, known)
    for row in (row for row in known if row["groups"] not in (access, _PUBLIC)):
        if wanted is None and not Path(row["path"]).exists() and not (folder / row["relative_path"]).exists():
            raise InputError(
                f"The restricted source '{row['name']}' is no longer at {row['path']}, and {root} may be it. "
                'Index it with --groups, or with --groups "" if it is public.'
            )
    return access


def _refuse_mixed_access(root: Path, access: str, others: list[sqlite3.Row]) -> None:
    for row in others:
        if row["groups"] != access and (root.is_relative_to(row["path"]) or Path(row["path"]).is_relative_to(root)):
            raise InputError(
                f"{root} shares files with the source '{row['name']}', which has other groups. "
                "Keep files with different groups in separate folders."
            )
