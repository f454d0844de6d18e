"""Hybrid search before reranking, as the corpus grows. Passages and their vectors are synthetic; queries are real."""

import argparse
import asyncio
import re
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median, quantiles

import numpy as np
from common import WORK, QuestionSet
from numpy.typing import NDArray

from citehop import Caller, Index, Passage, Query, Settings
from citehop.core.records import Document
from citehop.encoders.embedder import Embedder
from citehop.engines.embedded.writer import open_writer

WORDS_A_PASSAGE = 80
PASSAGES_A_DOCUMENT = 5
QUERIES = 200


class RandomVectors(Embedder):
    random = np.random.default_rng(0)

    def embed_passages(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        vectors = self.random.standard_normal((len(texts), len(self.embed_query(""))), np.float32)
        return list(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def build(home: Path, passages: int, questions: QuestionSet) -> None:
    """Words are drawn as often as they occur in the set's corpus. One document in ten is restricted."""
    words, random = np.array(re.findall(r"\w+", " ".join(questions.corpus.values())), object), np.random.default_rng(0)
    with open_writer(home / "index", RandomVectors(Settings().encoders.embedder)) as writer:
        source = writer.register_source(home, None)
        for number in range(len(writer.documents(source)), passages // PASSAGES_A_DOCUMENT):
            texts = [" ".join(row) for row in random.choice(words, (PASSAGES_A_DOCUMENT, WORDS_A_PASSAGE))]
            groups = None if number % 10 else ("staff",)
            document = Document(doc_id=str(number), text="\n".join(texts), groups=groups)
            starts = np.cumsum([0, *(len(text) + 1 for text in texts)]).tolist()
            parts = [Passage(text=text, start=at, end=at + len(text)) for text, at in zip(texts, starts, strict=False)]
            writer.put(source, "", "", document, parts)


async def measure(home: Path, passages: int, questions: QuestionSet) -> None:
    index, seconds = Index(home), []
    for question in questions.questions[: QUERIES + 1]:
        started = time.perf_counter()
        hits = await index.search(Query(text=question["question"], k=50), Caller())
        seconds.append(time.perf_counter() - started)
        assert len(hits) == 50
    first, *warm = seconds
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    timing = f"{median(warm) * 1e3:.1f} ms | {quantiles(warm, n=20)[-1] * 1e3:.1f} ms | {first:.1f} s"
    print(f"| {passages:,} | {timing} | {peak:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20_000, 200_000, 1_000_000])
    parser.add_argument("--step", choices=["build", "measure"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    size, questions = options.sizes[0], QuestionSet(options.data, "hotpotqa")
    if options.step == "build":
        build(WORK / f"scale-{size}", size, questions)
    elif options.step == "measure":
        asyncio.run(measure(WORK / f"scale-{size}", size, questions))
    else:
        print("| Passages | Median | 95th percentile | First search | Peak memory |", flush=True)
        for size in options.sizes:
            for step in ("build", "measure"):  # each in a process of its own, for its peak memory
                subprocess.run(
                    [sys.executable, __file__, options.data, f"--sizes={size}", f"--step={step}"], check=True
                )


if __name__ == "__main__":
    main()
