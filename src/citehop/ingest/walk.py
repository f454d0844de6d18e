"""Which files under a path are to be read."""

import os
from collections.abc import Sequence
from pathlib import Path

from citehop.core.errors import InputError
from citehop.ingest.ignoring import IGNORE_FILES, TOOL_FOLDER_MARKS, Rules, is_unseen, left_out
from citehop.ingest.readers.formats import SUPPORTED, format_of
from citehop.ingest.source import Listing


def list_files(root: Path, skip: Sequence[Path]) -> Listing:
    """A file that is asked for by name is read, whatever would ignore it. `skip` are citehop's own folders."""
    if not os.path.exists(root):  # noqa: PTH110  Path.exists raises where a parent cannot be read
        raise InputError(f"There is no file or folder at {root}.")
    if not root.is_dir():
        if not format_of(root.name) or not root.is_file():
            raise InputError(f"Cannot read {root}: the supported kinds of file are {SUPPORTED}.")
        return Listing({_spelled(root.name): str(root)})
    listing, inside = Listing(), root.resolve()
    visited = {folder.resolve() for folder in skip} - {inside}
    waiting = [(root, "", Rules.above(inside))]
    while waiting:
        folder, prefix, rules = waiting.pop()
        if (real := folder.resolve()) in visited:
            continue
        visited.add(real)
        try:
            waiting += reversed(_list_folder(folder, prefix, rules, listing, inside))
        except (OSError, InputError) as error:
            listing.unreadable[prefix[:-1] or "."] = getattr(error, "strerror", None) or str(error)
    return listing


def _list_folder(
    folder: Path, prefix: str, rules: Rules, listing: Listing, root: Path
) -> list[tuple[Path, str, Rules]]:
    """Adds its files, and gives its subfolders."""
    with os.scandir(folder) as found:
        entries = {entry.name: entry for entry in found}
    if prefix and TOOL_FOLDER_MARKS & entries.keys():
        listing.skipped[prefix] = "generated"
        return []
    for name in (name for name in IGNORE_FILES if name in entries and _kind(entries[name]) == "file"):
        try:
            rules = rules.plus(folder / name, prefix)
        except (OSError, InputError):  # it may name files that must not be indexed
            raise InputError(f"its {name} cannot be read") from None
    subfolders = []
    for base, entry in sorted(entries.items()):
        if is_unseen(base) or not (kind := _kind(entry)) or (entry.is_symlink() and _is_alias(Path(entry), root)):
            continue
        name = prefix + _spelled(base) + "/" * (kind == "folder")
        if rules.ignore(name):
            listing.skipped[name] = "ignored"
        elif kind == "folder":
            subfolders.append((Path(entry.path), name, rules))
        elif not format_of(base):
            listing.unsupported.append(name)
        elif reason := left_out(base):
            listing.skipped[name] = reason
        else:
            listing.files[name] = entry.path
    return subfolders


def _is_alias(link: Path, root: Path) -> bool:
    """It leads to what the walk comes to anyway. Hidden folders are not walked, and volumes link into them."""
    real = link.resolve()
    if not real.is_relative_to(root):
        return root.is_relative_to(real)
    return not any(map(is_unseen, real.relative_to(root).parts)) and bool(real.is_dir() or format_of(real.name))


def _spelled(name: str) -> str:
    """Bytes that are not UTF-8 are written out, as in `caf\\xe9.md`, so that no two names become one."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def _kind(entry: os.DirEntry[str]) -> str | None:
    """None for a pipe, a device, and a link that leads nowhere."""
    try:
        return "folder" if entry.is_dir() else "file" if entry.is_file() else None
    except OSError:
        return None
