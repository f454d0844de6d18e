"""Which files under a path are to be read."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from citehop.core.decoding import storable
from citehop.core.errors import InputError
from citehop.ingest.readers import READERS

_IGNORED = (".", "~$", "node_modules", "__pycache__")


@dataclass
class Listing:
    files: dict[str, Path] = field(default_factory=dict)
    """By name relative to the root."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Folders whose contents are unknown, with the cause."""
    unsupported: list[str] = field(default_factory=list)


def list_files(root: Path, skip: Path) -> Listing:
    if not root.exists():
        raise InputError(f"There is no file or folder at {root}.")
    if not root.is_dir():
        if root.suffix.lower() not in READERS or not root.is_file():
            raise InputError(f"Cannot read {root}: the supported kinds of file are {', '.join(READERS)}.")
        return Listing({storable(root.name): root})
    listing, visited = Listing(), {skip.resolve()} - {root.resolve()}

    def name_of(path: Path) -> str:
        return storable(path.relative_to(root).as_posix())

    def note(error: OSError) -> None:
        listing.unreadable[name_of(Path(error.filename))] = error.strerror or str(error)

    inside = root.resolve()
    for folder, subfolders, files in os.walk(root, onerror=note, followlinks=True):
        real = Path(folder).resolve()
        alias = (
            Path(folder) != root
            and Path(folder).is_symlink()
            and (real.is_relative_to(inside) or inside.is_relative_to(real))
        )
        if alias or real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(_IGNORED))
        for path in (Path(folder, name) for name in sorted(files) if not name.startswith(_IGNORED)):
            if path.suffix.lower() not in READERS:
                listing.unsupported.append(name_of(path))
            elif path.is_file():
                listing.files[name_of(path)] = path
    return listing
