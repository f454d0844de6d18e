"""`citehop index`, and the same step for `--docs`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from rich.text import Text

from citehop.agent.index import Index
from citehop.agent.settings import Settings
from citehop.cli.terminal import count, err, line, out, progress, show
from citehop.core.errors import InputError
from citehop.ingest.sync import SyncReport


def index_paths(paths: list[Path], groups: Sequence[str] | None, as_json: bool, home: Path, config: Path | None) -> int:
    """The exit code."""
    index = Index(home, settings=Settings.load(config))
    if missing := next((path for path in paths if not path.exists()), None):
        raise InputError(f"There is no file or folder at {missing}.")
    failed = False
    for path in paths:
        report = sync(index, path, groups)
        print(json.dumps(asdict(report))) if as_json else show(out, summary(report))
        failed = failed or bool(report.failed)
    return int(failed)


def sync(index: Index, path: Path, groups: Sequence[str] | None = None) -> SyncReport:
    with progress(f"Indexing {path}") as update:
        report = index.sync(path, groups, update)
    for name, cause in report.failed.items():
        show(err, line(("Not indexed: ", "yellow"), f"{path / name if path.is_dir() else path}: {cause}."))
    return report


def summary(report: SyncReport) -> Text:
    counts = {name: getattr(report, name) for name in ("added", "updated", "removed", "unchanged")}
    parts = [f"{count(number, 'document')} {name}" for name, number in counts.items() if number] or ["no documents"]
    if report.failed:
        parts.append(f"{count(len(report.failed), 'file')} failed")
    if report.unsupported:
        kinds = sorted({Path(name).suffix.lower() or "no extension" for name in report.unsupported})
        parts.append(f"{count(len(report.unsupported), 'file')} of other kinds skipped ({', '.join(kinds[:6])})")
    return line((report.source, "bold"), f": {', '.join(parts)}")
