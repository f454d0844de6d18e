"""Measure `verify` on public claim sets, on generated swaps, and on model-written claims about the example documents.

With --fit, it first refits support.json, and every figure is cross-validated: a claim and its swaps share a fold.
"""

import argparse
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
from common import FOLDS, SHIPPED, Row, fold_of, read_jsonl, remember_encoder_outputs
from learners import Examples, boosted

from citehop import Settings, verify
from citehop.encoders.suite import shared_entailment
from citehop.judge.checks.support import Source, SupportChecker
from citehop.ranking import fitted
from citehop.text.markup import plain
from citehop.text.sentences import sentences

HERE = Path(__file__).parent
NUMBER = re.compile(r"(?<![\w.,:\n-])\d+(?![\w:\]]|[.,]\d)")
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*")
AUXILIARY = re.compile(r"\b(is|was|are|were|can|has|have|will)( not)?\b(?! no\b)")
MONOTONE = {"entailed": 1, "covered": 1, "contradicted": -1, "uncovered": -1, "polarity": -1, "negation": -1}
MONOTONE |= {"swapped": -1, "flipped": -1, "unseen": -1, "company": 1, "apart": -1, "strangers": -1}


def swaps(row: Row, outsiders: list[str], draws: random.Random) -> Iterator[Row]:
    """Half of the numbers and names put in come from the evidence itself, where looking them up cannot catch them."""
    claim, evidence = row["claim"], " ".join(row["evidence"])
    for kind, pattern in (("number", NUMBER), ("entity", NAME), ("negation", AUXILIARY)):
        if not (found := list(pattern.finditer(claim))):
            continue
        old = found[0] if kind == "negation" else draws.choice(found)
        if kind == "negation":
            new = old[1] if old[2] else f"{old[1]} not"
        else:
            inside = sorted(
                {
                    other
                    for other in pattern.findall(evidence)
                    if not set(other.split()) & set(re.findall(r"\w+", claim))
                }
            )
            outside = str(int(old[0]) + draws.randint(1, 9)) if kind == "number" else draws.choice(outsiders)
            new = draws.choice(inside) if inside and draws.random() < 0.5 else outside
        changed = claim[: old.start()] + new + claim[old.end() :]
        yield {**row, "set": f"{kind} swaps", "claim": changed, "supported": False, "of": claim}


def load(data: Path, seed: int) -> list[Row]:
    rows = [{**row, "set": name} for name in ("begin", "wice") for row in read_jsonl(data / f"claims/{name}.jsonl")]
    for row in read_jsonl(HERE / "data/reservo-claims.jsonl"):
        pages = [(HERE.parent / f"examples/reservo/docs/{page}.md").read_text() for page in row["pages"]]
        rows.append({**row, "set": row["kind"], "evidence": pages})
    draws = random.Random(seed)
    passages = draws.sample(read_jsonl(data / "squad2/corpus.jsonl"), 130)
    outsiders = sorted({name for passage in passages for name in NAME.findall(passage["text"])})
    for passage in passages:
        claim = draws.choice(sentences(passage["text"]))
        rows.append(
            {"id": passage["_id"], "set": "verbatim", "claim": claim, "evidence": [passage["text"]], "supported": True}
        )
    originals = [row for row in rows if row["supported"] and row["set"] != "begin"]
    return rows + [swap for row in originals for swap in swaps(row, outsiders, draws)]


def fit(rows: list[Row]) -> list[fitted.Fitted]:
    """Write the shipped model, and give one for each fold."""
    checker = SupportChecker(shared_entailment(Settings().encoders.entailment), date.today())
    groups = []
    for row in rows:
        if signals := checker.check(row["claim"], [Source(plain(text)) for text in row["evidence"]]).signals:
            # Repeats even out the sets, whose sizes and shares of supported claims differ widely.
            repeats = 4 if "of" in row else 3 if "pages" in row or (row["set"] == "wice" and row["supported"]) else 1
            groups.append({**row, "rows": [signals] * repeats, "labels": [row["supported"]] * repeats})
    examples, learner = Examples(groups), boosted(220, 5, rate=0.04, monotone=MONOTONE)
    weights = {"about": "Fitted by benchmarks/claims.py. docs/benchmarks.md credits the data."}
    weights |= examples.fit(learner, lambda _: True)
    (SHIPPED / "support.json").write_text(json.dumps(weights, separators=(",", ":")) + "\n")
    return [fitted.Fitted(examples.fit(learner, lambda row, fold=fold: fold_of(row) != fold)) for fold in range(FOLDS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other passages and swaps")
    parser.add_argument("--errors", nargs="*", default=[], help="print the mistakes in these sets")
    options = parser.parse_args()
    remember_encoder_outputs()
    rows = load(options.data, options.seed)
    by_fold = fit(rows) if options.fit else []
    passed: dict[str, bool] = {}
    outcomes: dict[str, dict[bool, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if by_fold:
            fitted.overrides["support"] = by_fold[fold_of(row)]
        result = verify(row["claim"], row["evidence"])
        passed[row["claim"]] = result.supported
        if passed.get(row.get("of"), True):  # refusing the swap of a claim that was refused anyway catches nothing
            outcomes[row["set"]][row["supported"]].append(result.supported == row["supported"])
            if row["set"] in options.errors and result.supported != row["supported"]:
                print(
                    f"  {row['set']}: {row['claim'][:200]!r} {result.problem or result.score} {row.get('of', '')[:200]}"
                )
    for name, by_label in outcomes.items():
        rates = [
            f"{'passed' if label else 'refused'} {sum(r)} of {len(r)} {'true' if label else 'false'}"
            for label, r in by_label.items()
        ]
        print(f"{name}: {100 * np.mean([np.mean(r) for r in by_label.values()]):.1f} ({', '.join(rates)})")


if __name__ == "__main__":
    main()
