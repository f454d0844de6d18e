"""What every system is given. Each `with_*.py` imports inside its functions, so that start-up can be timed."""

import json
from pathlib import Path

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEPTH = 20
"""Hits from each retriever, and how many of their fusion are reranked."""


def documents(corpus: str) -> list[dict[str, str]]:
    return [json.loads(line) for line in Path(corpus).read_text(encoding="utf-8").split("\n") if line]


def get_record(key: str) -> dict[str, str]:
    """Fetch one record by its key."""
    return {"key": key, "status": "shipped"}


def search_docs(query: str) -> str:
    """Search the documents."""
    return "Refunds take five days."
