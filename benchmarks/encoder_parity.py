"""Compare citehop's graphs with transformers on the same checkpoints, and record transformers' outputs for the tests.

Needs `torch` and `transformers`, which citehop itself does not. With --record, it writes tests/data/transformers.json.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers

from citehop.encoders.checkpoint import fetch, read_json
from citehop.encoders.graph import MODEL_TYPES, GraphWriter, load_weights
from citehop.encoders.session import Session

LOADERS = {
    "hidden": transformers.AutoModel,
    "classify": transformers.AutoModelForSequenceClassification,
    "span": transformers.AutoModelForQuestionAnswering,
}
DEFAULTS = {
    "sentence-transformers/all-MiniLM-L6-v2": "hidden",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "classify",
    "deepset/tinyroberta-squad2": "span",
    "cross-encoder/nli-deberta-v3-small": "classify",
}
OTHERS = {
    "deepset/roberta-base-squad2": "span",
    "distilbert/distilbert-base-cased-distilled-squad": "span",
    "intfloat/e5-small-v2": "hidden",
}
SHORT = ("How long is the café closed?", "The café closes for 15 days in August, and costs $4.50 less in winter.")
LONG = ("The tide came in past the third marker, and the boats swung round on their moorings. " * 12, "Boats moved.")


def reference(folder: Path, head: str, pair: tuple[str, str]) -> tuple[list[int], list[int], np.ndarray]:
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(*pair, return_tensors="pt")
    with torch.no_grad():
        output = LOADERS[head].from_pretrained(folder)(**inputs)
    values = (
        torch.stack([output[0][0], output[1][0]], -1) if head == "span" else output[0].reshape(-1, output[0].shape[-1])
    )
    ids = inputs["input_ids"][0].tolist()
    return ids, inputs["token_type_ids"][0].tolist() if "token_type_ids" in inputs else [0] * len(ids), values.numpy()


def main() -> None:
    recorded = []
    for name, head in (DEFAULTS | OTHERS).items():
        folder = fetch(name, MODEL_TYPES)
        config = read_json(folder / "config.json")
        graph = GraphWriter(load_weights(folder / "model.safetensors"), config, "fp32").write(head)
        session = Session(graph.SerializeToString(), config)
        for pair in (SHORT, LONG):
            ids, type_ids, expected = reference(folder, head, pair)
            print(f"{name}, {len(ids)} tokens: differs by {np.abs(session.run(ids, type_ids) - expected).max():.1e}")
            if name in DEFAULTS and (pair == SHORT or head == "classify"):
                corner = np.round(expected[:, :2].astype(float), 4).tolist()
                recorded.append({"name": name, "head": head, "pair": pair, "ids": ids, "first_columns": corner})
    if "--record" in sys.argv:
        lines = ",\n".join(json.dumps(row) for row in recorded)
        (Path(__file__).parent.parent / "tests/data/transformers.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
