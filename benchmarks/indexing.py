"""Indexing a folder against the bare encoder's rate, and syncing it again unchanged."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import QuestionSet

from citehop import Index
from citehop.encoders.embedder import Embedder


def write_folder(corpus: dict[str, str], folder: Path) -> None:
    for doc_id, text in corpus.items():
        file = folder / (doc_id if doc_id.endswith(".md") else f"{doc_id}.md")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        os.utime(file, (time.time() - 60,) * 2)  # a file written this instant is always read again


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--documents", type=int, help="a random sample of this many")
    options = parser.parse_args()
    corpus = QuestionSet(options.data, "aws-docs").corpus
    corpus = dict(random.Random(0).sample(list(corpus.items()), options.documents or len(corpus)))
    texts: list[str] = []
    embed = Embedder.embed_passages
    Embedder.embed_passages = lambda self, batch: texts.extend(batch) or embed(self, batch)
    with tempfile.TemporaryDirectory() as work:
        docs, index = Path(work, "docs"), Index(Path(work, "home"))
        write_folder(corpus, docs)
        encoder = Embedder(index.settings.encoders.embedder)
        encoder.embed_query("warm")
        started = time.perf_counter()
        index.sync(docs)
        indexed = time.perf_counter()
        index.sync(docs)
        synced = time.perf_counter()
        subprocess.run([sys.executable, "-m", "citehop", "index", docs, "--home", index.home], check=True)
        commanded = time.perf_counter()
        embed(encoder, texts)
        bare, whole = time.perf_counter() - commanded, indexed - started
    print(f"{len(corpus):,} files, {len(texts):,} passages embedded: {whole:.1f} s; the bare encoder {bare:.1f} s")
    print(f"Indexing runs at {bare / whole:.0%} of its rate.")
    print(f"Unchanged: {synced - indexed:.2f} s, or {commanded - synced:.2f} s as a command")


if __name__ == "__main__":
    main()
