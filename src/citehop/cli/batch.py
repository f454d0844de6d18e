"""`--batch`: a JSON line out for each line in. A bad row gives a line with `error`, and the rest go on."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from citehop.cli.terminal import progress
from citehop.core.decoding import decode, json_lines
from citehop.core.errors import InputError

Rows = list[tuple[int, dict[str, Any] | InputError]]


def read_rows(file: Path) -> Rows:
    try:
        rows = list(json_lines(decode(file.read_bytes())))
    except (OSError, InputError) as error:
        raise InputError(f"Cannot read {file}: {getattr(error, 'strerror', error)}.") from None
    if not rows:
        raise InputError(f"{file} is empty.")
    return rows


def run_batch(rows: Rows, handle: Callable[[dict[str, Any]], str]) -> None:
    """A row with no `id` gets its line number as one."""
    with progress("Working") as update:
        for done, (number, row) in enumerate(rows, 1):
            if isinstance(row, InputError):
                output = json.dumps({"id": None, "error": str(row)})
            else:
                row = {"id": number, **row}
                try:
                    output = handle(row)
                except InputError as error:
                    output = json.dumps({"id": row["id"], "error": f"line {number}: {error}"})
            print(output, flush=True)
            update(done, len(rows))
