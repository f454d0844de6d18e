"""Warm times of `search --one-pass`, `search` and `ask`, on the same questions in one run."""

import argparse
import time
from pathlib import Path
from statistics import mean, median

from common import QuestionSet

from citehop import Agent, Settings
from citehop.encoders import suite


def forget_outputs() -> None:
    """Or each way of asking would get the one before's encoder outputs for nothing."""
    names = Settings().encoders
    for encoder in (
        suite.shared_embedder(names.embedder),
        suite.shared_reranker(names.reranker),
        suite.shared_reader(names.reader),
        suite.shared_entailment(names.entailment),
    ):
        for member in vars(encoder).values():
            getattr(member, "cache_clear", lambda: None)()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--first", type=int, default=40)
    options = parser.parse_args()
    for name in options.sets:
        questions = QuestionSet(options.data, name)
        agent = Agent([questions.index()])
        ways = {"one-pass": lambda q, a=agent: a.search(q, one_pass=True), "search": agent.search, "ask": agent.ask}
        for question in questions.questions[-3:]:
            agent.ask(question["question"])
        seconds: dict[str, list[float]] = {way: [] for way in ways}
        for question in questions.questions[: options.first]:
            for way, run in ways.items():
                forget_outputs()
                started = time.perf_counter()
                run(question["question"])
                seconds[way].append(time.perf_counter() - started)
        medians = ", ".join(f"{way} {median(times):.2f} s" for way, times in seconds.items())
        ratio = mean(seconds["search"]) / mean(seconds["one-pass"])
        print(f"{name}: median {medians}; search takes {ratio:.2f}× one pass")


if __name__ == "__main__":
    main()
