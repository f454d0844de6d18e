"""Plain questions about small sets of help pages: measure `ask` on them, and fit `register` and `practical`.

The sets in data/help are model-written and model-labelled. Each answerable question has a `quote`, the words that
settle it. An answer is right if it cites them, and its short answer, if it has one, agrees with the gold one.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import QuestionSet, Row, load_scorer, remember_encoder_outputs, use_weights
from fit_weights import ANSWERED, save, spy
from learners import Examples, logistic, signed_logistic

from citehop import Agent
from citehop.answering import reading as answering
from citehop.core.records import Document
from citehop.ingest.chunking import split
from citehop.ranking import fitted
from citehop.ranking.register import register_features
from citehop.text.markup import plain
from citehop.text.quantities import quantities
from citehop.text.sentences import sentences
from citehop.text.terms import term_set, words

HELP = Path(__file__).parent / "data" / "help"
HELD_OUT = ("airline", "council", "payroll")
TUNING = tuple(sorted(folder.name for folder in HELP.iterdir() if folder.name not in HELD_OUT))
RAISE = "statement_lead lacking_gain margin entailed decided ruled_out"
LOWER = "names_lacking numbers_lacking qualifier_lacking type_misfits row_unnamed contradicted no_span unsure"
LOWER += " lacking_unconfirmed statement_length"
SIGNS = dict.fromkeys(RAISE.split(), 1) | dict.fromkeys(LOWER.split(), -1) | {"steps": 0, "yes_no": 0}
CAUTION = 1.1
"""Taken off every logit, which triples the odds of a wrong answer: real pages hold more near misses than these."""


def help_set(name: str) -> QuestionSet:
    return QuestionSet(HELP.parent, f"help/{name}")


def is_right(question: Row, quoted: list[str], short: str | None) -> bool:
    if not question["answerable"] or not any(question["quote"] in quote for quote in quoted):
        return False
    gold = question["answers"][0]
    if not short or {gold, short} & {"yes", "no"}:
        return not short or short == gold
    ours, theirs = ({quantity.written for quantity in quantities(text)} for text in (short, gold))
    if ours and theirs:
        return bool(ours & theirs)
    ours, theirs = (term_set(text) or set(words(text)) for text in (short, gold))
    return len(ours & theirs) >= min(len(ours), len(theirs)) / 2


def register_examples(data: Path) -> Examples:
    """Each question with a passage of its source, or for want of one, of any document. No encoder is needed."""
    groups, draws = [], random.Random(0)
    sets = [QuestionSet(data, name) for name in (*ANSWERED, "aws-docs")] + [help_set(name) for name in TUNING]
    for questions in sets:
        practical = questions.name not in ANSWERED
        for question in questions.questions:
            text = questions.corpus[draws.choice(question["sources"] or sorted(questions.corpus))]
            passages = [plain(passage.text) for passage in split(Document(doc_id="", text=text))]
            texts = draws.choices(passages, k=8 if questions.name == "aws-docs" else 1)
            texts += [draws.choice(sentences(texts[0]) or [""])] * practical  # a page may be one line long
            rows = [register_features(question["question"], text) for text in texts]
            groups.append(
                {"id": question["id"], "set": questions.name, "rows": rows, "labels": [practical] * len(rows)}
            )
    return Examples(groups)


def practical_examples() -> Examples:
    """Every statement that `ask` read at its first look, and whether it was right."""
    groups, read = [], []
    spy(answering, "read_statements", lambda findings, found, _: read.append((findings, found)))
    for name in TUNING:
        agent = Agent([help_set(name).index()], home=False)
        for question in help_set(name).questions:
            read.clear()
            agent.ask(question["question"])
            for findings, found in read[:1]:
                items = {member.item.handle: member.item for member in found.members}
                quoted = [[e.text_in(items[e.evidence]) for e in finding.excerpts] for finding in findings]
                labels = [is_right(question, q, f.short_answer) for f, q in zip(findings, quoted, strict=True)]
                groups.append({"set": name, "rows": [finding.signals for finding in findings], "labels": labels})
    return Examples(groups)


def cautious(*data: Any) -> Row:
    weights = signed_logistic(SIGNS)(*data)
    return weights | {"bias": round(weights["bias"] - CAUTION, 4)}


def fit(data: Path) -> None:
    save({"register": (register_examples(data), logistic)}, {"shipped": lambda _: True})
    splits = {f"without-{name}": lambda row, name=name: row["set"] != name for name in TUNING}
    save({"practical": (practical_examples(), cautious)}, {"shipped": lambda _: True, **splits})


def measure(data: Path, names: Sequence[str]) -> str:
    """A tuning set is asked with the weights that were fitted without it."""
    counts, outcomes = Counter(), []
    for name in names:
        fitted.overrides.clear()
        if name in TUNING:
            use_weights(f"without-{name}")
        agent = Agent([help_set(name).index()], home=False)
        for question in help_set(name).questions:
            result = agent.ask(question["question"])
            counts[question["kind"]] += 1
            if result.status in ("answered", "partial"):
                right = is_right(question, [citation.quote for citation in result.citations], result.short_answer)
                outcomes.append((result.confidence.probability, right))
                counts.update({f"{question['kind']} given": 1, "right": right})
                counts.update({"high": 1, "high right": right} if result.confidence.grade == "HIGH" else {})
    declined = {kind: counts[kind] - counts[f"{kind} given"] for kind in ("near-miss", "absent")}
    return (
        f"answered rightly {counts['right']} of {counts['answerable']}, right {counts['right']} of {len(outcomes)}, "
        f"HIGH right {counts['high right']} of {counts['high']}, "
        + "".join(f"{kind} declined {count} of {counts[kind]}, " for kind, count in declined.items())
        + f"ece {100 * load_scorer(data).calibration_error(outcomes):.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("stage", choices=["fit", "tuning", "held-out"])
    options = parser.parse_args()
    remember_encoder_outputs()
    if options.stage == "fit":
        fit(options.data)
    else:
        print(measure(options.data, TUNING if options.stage == "tuning" else HELD_OUT))


if __name__ == "__main__":
    main()
