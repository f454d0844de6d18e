"""The CPU time of each reader at a usual size and at ten times it, beside markitdown on the same files.

python benchmarks/readers.py PYTHON_WITH_MARKITDOWN

Each side runs in a process of its own, which has read the file once before it is timed. They take turns, file by file.
"""

import argparse
import io
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

USUAL_UNITS = 20
REPEATS = 5
CONVERTED_BY_BOTH = ("pdf", "docx", "pptx", "xlsx", "xls", "csv", "html", "epub", "ipynb", "md")
"""markitdown refuses the others, or hands back their source."""


def citehop_reader() -> Callable[[str, bytes], str]:
    from citehop.ingest.readers.formats import format_of
    from citehop.ingest.readers.reading import File

    return lambda name, data: " ".join(one.text for one in format_of(name).read(File(name, data)))


def markitdown_reader() -> Callable[[str, bytes], str]:
    from markitdown import MarkItDown

    logging.disable(logging.WARNING)  # its PDF library warns of each font, and that is not to be timed
    converter = MarkItDown()
    return lambda name, data: converter.convert_stream(io.BytesIO(data), file_extension=Path(name).suffix).markdown


def serve(side: str) -> None:
    """For each path on standard input, the median CPU seconds."""
    read = citehop_reader() if side == "citehop" else markitdown_reader()
    for line in sys.stdin:
        path, seconds = Path(line.strip()), []
        data = path.read_bytes()
        assert len(read(path.name, data)) > 5000, f"{side} found little text in {path.name}"
        while len(seconds) < REPEATS and sum(seconds) < 5:
            started = time.process_time()
            read(path.name, data)
            seconds.append(time.process_time() - started)
        print(median(seconds), flush=True)


def timed(worker: subprocess.Popen, path: Path) -> float:
    print(path, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def compare(peer_python: str, kinds: list[str], folder: Path) -> None:
    from reader_files import MAKERS

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, __file__, "--serve", "citehop"], **pipes) as ours,
        subprocess.Popen([peer_python, __file__, "--serve", "markitdown"], **pipes) as theirs,
    ):
        print("| Format | citehop, usual size | Growth at ten times | markitdown ÷ citehop, usual | At ten times |")
        print("|---|---|---|---|---|")
        compared = []
        for kind in kinds or MAKERS:
            own, peer = [], []
            for units in (USUAL_UNITS, 10 * USUAL_UNITS):
                content, path = MAKERS[kind](units), folder / f"{units}.{kind}"
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
                own.append(timed(ours, path))
                peer += [timed(theirs, path)] if kind in CONVERTED_BY_BOTH else []
            ratios = [f"{other / one:.1f}" for one, other in zip(own, peer, strict=False)] or ["", ""]
            print(f"| {kind} | {1000 * own[0]:.1f} ms | {own[1] / own[0]:.1f} | {' | '.join(ratios)} |", flush=True)
            compared += [(own, peer)] * bool(peer)
    for label, combined in (("Total time", sum), ("Geometric mean", geometric_mean)) if compared else ():
        ratios = (
            combined(peer[at] for _, peer in compared) / combined(own[at] for own, _ in compared) for at in (0, 1)
        )
        print(f"| {label} | | | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", help="that of an environment with markitdown[pdf,docx,pptx,xlsx,xls]")
    parser.add_argument("--formats", nargs="+", default=[])
    parser.add_argument("--serve", choices=["citehop", "markitdown"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
    elif not options.python:
        parser.error("give the Python that has markitdown")
    else:
        with tempfile.TemporaryDirectory() as temporary:
            compare(options.python, options.formats, Path(temporary))
