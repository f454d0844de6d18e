"""What an answer costs, beside another checkout of citehop in the same run.

warm     CPU time of `ask` on the first questions of each `asked` corpus, put to the two in turn
checks   CPU time of the local claim checks on answers of about 150 words
first    bytes downloaded and time to a first answer, with empty caches
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from common import QuestionSet, read_jsonl
from labelled import sets_in

HERE = Path(__file__).parent.parent
WORKER = """
import json, sys, time
from citehop import Agent, Index

agents = {}
for line in sys.stdin:
    home, question, history = json.loads(line)
    agent = agents.get(home) or agents.setdefault(home, Agent([Index(home)], home=False))
    started = time.process_time()
    agent.ask(question, history=history)
    print(time.process_time() - started, flush=True)
"""
CHECKER = """
import json, sys, time
from citehop import verify

verify("It is warm.", "It has warmed up.")
for line in sys.stdin:
    claims, evidence = json.loads(line)
    started = time.process_time()
    for claim in claims:
        verify(claim, evidence)
    print(time.process_time() - started, flush=True)
"""
WARMING = ("How long does it take?", "Is it free?", "Where was the author of Emma born?")


def environment(checkout: Path, **more: str) -> dict[str, str]:
    return {**os.environ, "PYTHONPATH": str(checkout / "src"), **more}


def warm(data: Path, checkouts: list[Path], first: int) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", WORKER], env=environment(one), **pipes) for one in checkouts]

    def seconds(home: Path, question: str, history: list) -> list[float]:
        spent = []
        for worker in workers:
            print(json.dumps([str(home), question, history]), file=worker.stdin, flush=True)
            spent.append(float(worker.stdout.readline()))
        return spent

    rows = []
    for questions in sets_in(data, "asked"):
        home = questions.index().home
        for question in WARMING if not rows else WARMING[:1]:
            seconds(home, question, [])
        rows += [seconds(home, one["question"], one.get("history", [])) for one in questions.questions[:first]]
    for worker in workers:
        worker.communicate()
    ours, theirs = zip(*rows, strict=True)
    for name, average in (("mean", mean), ("median", median)):
        ratio = average(ours) / average(theirs)
        print(f"{len(rows)} questions, {name} CPU s: {average(ours):.3f} against {average(theirs):.3f}, {ratio:.2f}×")


def checks(data: Path, checkouts: list[Path], first: int) -> None:
    answers: dict[str, list] = {}
    for row in read_jsonl(data / "claims/ragtruth-qa.jsonl"):
        answers.setdefault(row["response_id"], [[], row["evidence"]])[0].append(row["claim"])
    chosen = [one for one in answers.values() if 130 <= len(" ".join(one[0]).split()) <= 170][::4][:first]
    lines, seconds = "".join(json.dumps(one) + "\n" for one in chosen), []
    for checkout in checkouts:
        command = [sys.executable, "-c", CHECKER]
        done = subprocess.run(
            command, input=lines, env=environment(checkout), text=True, capture_output=True, check=True
        )
        seconds.append(mean(map(float, done.stdout.split())))
    print(
        f"{len(chosen)} answers, mean CPU s: {seconds[0]:.3f} against {seconds[1]:.3f}, {seconds[0] / seconds[1]:.2f}×"
    )


def first_answer(data: Path, checkouts: list[Path]) -> None:
    docs = QuestionSet(data, "asked/httpx").folder / "docs"
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as folder:
            caches = environment(checkout, HF_HOME=f"{folder}/hub", CITEHOP_CACHE=f"{folder}/built")
            for question in ("disable ssl verify", "What's the default timeout?", "Does httpx support HTTP/2?"):
                command = [sys.executable, "-m", "citehop", "ask", "--docs", docs, "--home", f"{folder}/home", question]
                started = time.perf_counter()
                subprocess.run(command, env=caches, check=True, capture_output=True)
                seconds = time.perf_counter() - started
                files = (file for file in Path(folder, "hub").rglob("*") if file.is_file() and not file.is_symlink())
                megabytes = sum(file.stat().st_size for file in files) / 1e6
                print(f"{checkout}: {question!r} in {seconds:.1f} s, {megabytes:.0f} MB so far", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measure", choices=["warm", "checks", "first"])
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("--first", type=int, default=10, help="questions of each corpus")
    options = parser.parse_args()
    checkouts = [HERE.resolve(), options.other.resolve()]
    if options.measure == "warm":
        warm(options.data, checkouts, options.first)
    elif options.measure == "checks":
        checks(options.data, checkouts, options.first)
    else:
        first_answer(options.data.resolve(), checkouts)


if __name__ == "__main__":
    main()
