"""A folder or a file, as a source."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from citehop.core.errors import InputError
from citehop.ingest import limits
from citehop.ingest.readers.formats import Format, format_of
from citehop.ingest.readers.reading import File
from citehop.ingest.source import Denied, Fetched
from citehop.ingest.walk import list_files

_CLOCK_GRAIN_NS = 2_000_000_000
_MOUNTED = ":mounted"
"""Ends the stamp of a file that is on another device than the root."""


class Folder:
    def __init__(self, root: Path, skip: Sequence[Path] = ()) -> None:
        self.root: Path | str = root
        self.listing = list_files(root, skip)
        self._device = root.stat().st_dev

    def to_fetch(self, stamps: Mapping[str, str]) -> dict[str, int]:
        changed = {}
        for name, path in self.listing.files.items():
            try:
                status = os.stat(path)  # noqa: PTH116  a Path for each file would double the time of an idle sync
            except OSError:
                changed[name] = 0
                continue
            if stamps.get(name) != self._stamp(name, status):
                changed[name] = status.st_size
        return changed

    def fetch(self, name: str, stamp: str) -> Fetched:
        path = Path(self.listing.files[name])
        status = path.stat()
        try:
            limits.check_size(status.st_size, _format(name).largest)
        except InputError as error:
            raise Denied(str(error)) from None  # unread, it may name any groups
        # A file this fresh could change again within the clock's grain and keep its stamp.
        settled = abs(time.time_ns() - status.st_mtime_ns) > _CLOCK_GRAIN_NS
        stamp, date = ("" if settled else "fresh:") + self._stamp(name, status), None
        with suppress(ValueError, OverflowError):
            if status.st_mtime > 1:  # builds and images zero it
                date = datetime.fromtimestamp(status.st_mtime, UTC).isoformat(timespec="seconds")
        return Fetched(_format(name), File(name, path.read_bytes()), stamp, date)

    def out_of_reach(self, missing: Collection[str], stamps: Mapping[str, str]) -> dict[str, str]:
        """Behind a link that leads nowhere now, or on a drive whose mount point is now an ordinary folder."""
        root, causes = Path(self.root), {}
        for name in missing:
            with suppress(OSError, StopIteration):
                nearest = next(one for one in (root / name, *(root / name).parents) if os.path.lexists(one))
                place = nearest.relative_to(root).as_posix()
                if not nearest.exists():
                    causes[place] = "it is a link that leads nowhere now (unmounted?), so nothing was removed"
                elif stamps.get(name, "").endswith(_MOUNTED) and self._is_bare_mount_point(nearest):
                    causes[place] = "its drive is not mounted, so nothing was removed"
        return causes

    def _is_bare_mount_point(self, path: Path) -> bool:
        return path.is_dir() and path.stat().st_dev == self._device and not any(path.iterdir())

    def _stamp(self, name: str, status: os.stat_result) -> str:
        mounted = _MOUNTED * (status.st_dev != self._device)
        return f"{_format(name).version}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}{mounted}"


def _format(name: str) -> Format:
    form = format_of(name)
    assert form is not None
    return form
