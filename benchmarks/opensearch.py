"""Multi-hop recall over a real OpenSearch, paired with the embedded index in keyword-only mode.

python scripts/with_services.py --only opensearch python benchmarks/opensearch.py DATA
"""

import argparse
import json
import os
import random
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
from common import QuestionSet, Row, fold_of, read_jsonl, remember_encoder_outputs, report, use_weights

from citehop import Agent, Engine, Index, OpenSearch, Settings


def load_as_a_user_would(url: str, index: str, corpus: Path) -> None:
    """Whole documents under the engine's own English analyser, with nothing of citehop's in the index."""
    english = {"type": "text", "analyzer": "english"}
    mappings = {"properties": {"title": english, "text": english}}
    httpx2.put(f"{url}/{index}", json={"mappings": mappings}, timeout=60).raise_for_status()
    lines: list[Any] = []
    for row in read_jsonl(corpus):
        lines += [{"index": {"_id": row["_id"]}}, {"title": row["title"], "text": row["text"]}]
    content, headers = "".join(f"{json.dumps(line)}\n" for line in lines), {"Content-Type": "application/x-ndjson"}
    if httpx2.post(f"{url}/{index}/_bulk?refresh=true", content=content, headers=headers, timeout=600).json()["errors"]:
        raise SystemExit("OpenSearch refused some documents.")


def searched(engine: Engine, questions: list[Row], by_folds: bool) -> list[Row]:
    agent, results = Agent([engine], home=False), []
    for question in questions:
        if by_folds:
            use_weights(f"fold{fold_of(question)}")
        results.append(agent.search(question["question"], id=question["id"]).model_dump(mode="json"))
    return results


def recalls(data: QuestionSet, questions: list[Row], results: list[Row]) -> list[float]:
    return [data.scorer.score([q], [r], data.corpus)["recall@5"] for q, r in zip(questions, results, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", default="hotpotqa")
    parser.add_argument("--first", type=int, default=150, help="how many questions")
    parser.add_argument("--folds", action="store_true", help="use the cross-validation weights of fit_weights.py")
    options = parser.parse_args()
    if not (url := os.environ.get("CITEHOP_TEST_OPENSEARCH")):
        parser.error("set CITEHOP_TEST_OPENSEARCH, or run this through scripts/with_services.py")
    remember_encoder_outputs()
    data, name = QuestionSet(options.data, options.set), f"citehop_bench_{uuid.uuid4().hex[:8]}"
    corpus, questions = options.data / options.set / "corpus.jsonl", data.questions[: options.first]
    try:
        with tempfile.TemporaryDirectory() as home:
            embedded = Index(home, settings=Settings.parse({"index": {"vectors": False}}))
            embedded.sync(corpus)
            written, began = OpenSearch("docs", url=url, index=name, rerank=True), time.monotonic()
            print(f"{written.sync(corpus).added} documents into OpenSearch in {time.monotonic() - began:.1f} s")
            load_as_a_user_would(url, f"{name}_own", corpus)
            engines: dict[str, Engine] = {
                "embedded, keywords only": embedded,
                "OpenSearch, written by citehop": written,
                "OpenSearch, the user's own index": OpenSearch("docs", url=url, index=f"{name}_own", rerank=True),
            }
            baseline, draws = None, random.Random(0)
            for label, engine in engines.items():
                results = searched(engine, questions, options.folds)
                print(f"{label}: {report(data, questions, results)}", flush=True)
                own = np.array(recalls(data, questions, results))
                if baseline is None:
                    baseline = own
                    continue
                gaps = list(own - baseline)
                low, high = np.percentile([np.mean(draws.choices(gaps, k=len(gaps))) for _ in range(2000)], [2.5, 97.5])
                print(f"  recall@5 less the embedded index's: {np.mean(gaps):+.1f} ({low:+.1f} to {high:+.1f})")
    finally:
        httpx2.delete(f"{url}/{name},{name}_own?ignore_unavailable=true", timeout=60)


if __name__ == "__main__":
    main()
