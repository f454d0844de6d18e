"""Run question sets through citehop, and score them with the independent scorer."""

import argparse
import json
from pathlib import Path

from common import WORK, QuestionSet, Row, fold_of, remember_encoder_outputs, use_weights

from citehop import Agent, Capabilities, Settings


def run(agent: Agent, mode: str, question: Row) -> Row:
    request = {"id": question["id"], "history": question.get("history", ())}
    if mode == "ask":
        return agent.ask(question["question"], **request).model_dump(mode="json")
    return agent.search(question["question"], one_pass=mode == "one-pass", **request).model_dump(mode="json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("mode", choices=["ask", "search", "one-pass"])
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--first", type=int, help="only the first N questions of each set")
    parser.add_argument("--weights", help="'folds' to cross-validate, or a folder in .bench/weights: 'without-2wiki'")
    options = parser.parse_args()
    remember_encoder_outputs()
    for name in options.sets:
        questions = QuestionSet(options.data, name)
        index = questions.index(Settings.load(options.config))
        if options.weights == "no-titles":
            index.capabilities = Capabilities()
        agent = Agent([index], home=False)
        results = []
        for question in questions.questions[: options.first]:
            if options.weights:
                use_weights(f"fold{fold_of(question)}" if options.weights == "folds" else options.weights)
            results.append(run(agent, options.mode, question))
        (WORK / f"{name}.{options.mode}.{options.weights or 'shipped'}.jsonl").write_text(
            "".join(json.dumps(row) + "\n" for row in results)
        )
        print(questions.report(results), flush=True)


if __name__ == "__main__":
    main()
