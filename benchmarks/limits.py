"""Each stated limit on input, just past its edge, through the command line and under a cap on memory and time."""

import io
import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from citehop.ingest import limits

MEMORY = 3 << 30
SECONDS = 30
Case = tuple[str, list[str], str]
"""A name, the command's arguments, and what its refusal must say."""


class NotFound(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_error(404)

    def log_message(self, *_: object) -> None:
        pass


def sparse(name: str, size: int) -> str:
    with Path(name).open("wb") as file:
        file.write(b"text ")
        file.truncate(size)
    return name


def written(name: str, content: str) -> str:
    Path(name).write_text(content, encoding="utf-8")
    return name


def office(name: str, add: Callable[[zipfile.ZipFile], object]) -> str:
    import docx

    plain = io.BytesIO()
    docx.Document().save(plain)
    Path(name).write_bytes(plain.getvalue())
    with zipfile.ZipFile(name, "a", zipfile.ZIP_DEFLATED) as archive:
        add(archive)
    return name


def cases(site: str) -> Iterator[Case]:
    sizes = {
        "jsonl": limits.LARGEST_RECORDS,
        "pdf": limits.LARGEST_BINARY,
        "md": limits.LARGEST_TEXT,
        "py": limits.LARGEST_CODE,
    }
    for kind, size in sizes.items():
        yield f"A .{kind} file of {size >> 20:,} MiB and a byte", ["index", sparse(f"big.{kind}", size + 1)], "limit"
    bomb = office("bomb.docx", lambda archive: archive.writestr("word/pad.xml", b" " * (limits.FREE_EXPANSION * 2)))
    yield "An Office file that unpacks too far", ["index", bomb], "unpack"
    parts = office("parts.docx", lambda archive: [archive.writestr(f"p{n}", "") for n in range(limits.MOST_PARTS)])
    yield "An Office file of too many parts", ["index", parts], "parts"
    cells = written("cells.csv", (",".join("1" * 1000) + "\n") * (limits.MOST_CELLS // 1000 + 1))
    yield "A CSV file of too many cells", ["index", cells], "cells"
    yield "JSON 65 levels deep", ["index", written("deep.json", "[" * 65 + "1" + "]" * 65)], "nested"
    yield "HTML 260 levels deep", ["index", written("deep.html", "<div>" * 260 + "Text.")], "nest"
    pages = "\n".join(f"{site}/{number}" for number in range(limits.MOST_PAGES + 1))
    yield "A list of 50,001 pages", ["index", written("pages.txt", pages)], "50,000"
    yield "A question of 4,001 characters", ["ask", "x" * 4001], "4,000"
    for name, claim, evidence in (("claim", 4001, 9), ("body of evidence", 9, 1_000_001)):
        row = json.dumps({"claim": "x" * claim, "evidence": ["y" * evidence]})
        yield f"A {name} one character too long", ["verify", "--batch", written(f"{claim}.jsonl", row)], "may have"
    sparse("api.yaml", (50 << 20) + 1)
    api = f'[openapi.big]\nfile = "api.yaml"\nbase_url = "{site}"\noperations = ["x"]'
    yield "An OpenAPI file of 50 MiB and a byte", ["ask", "Why?", "--config", written("api.toml", api)], "50"


def main() -> None:
    failures = 0
    with tempfile.TemporaryDirectory() as folder, chdir(folder), HTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        written("citehop.toml", "[index]\nvectors = false")
        for name, arguments, wanted in cases(f"http://127.0.0.1:{server.server_port}"):
            started = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-m", "citehop", *arguments],
                capture_output=True,
                text=True,
                timeout=SECONDS,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
            )
            said = " ".join((done.stderr + done.stdout).split())
            refused = wanted in said and "Traceback" not in said
            failures += not refused
            print(
                f"| {name} | {time.perf_counter() - started:.1f} s | {'' if refused else 'NOT REFUSED: '}{said[:110]} |"
            )
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
