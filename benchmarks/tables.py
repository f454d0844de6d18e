"""Questions over tables, through the Agent with no chat model.

python benchmarks/tables.py wtq DATA [--csv]    the tables that fit_tables.py leaves out, each in an index of its own
python benchmarks/tables.py large DATA          a generated sheet of 100,000 rows, against a manual's questions
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from common import WORK, load_scorer, read_jsonl, use_weights
from fit_tables import is_left_out, matches
from sheet_kinds import KINDS
from sheets import LARGE, Sheet

from citehop import Agent, Index

MANUAL = "asked/37signals"
COMMANDS = 12


def write_csv(path: Path, rows: Sequence[Sequence[str]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def wtq(data: Path, as_csv: bool) -> None:
    use_weights("tables")
    f1, questions = load_scorer(data).f1, read_jsonl(data / "wtq/questions.jsonl")
    counts: Counter[str] = Counter()
    for table in read_jsonl(data / "wtq" / ("tables.jsonl" if as_csv else "corpus.jsonl")):
        if not is_left_out(table["_id"]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / ("table.csv" if as_csv else "table.jsonl")
            write_csv(file, table["rows"]) if as_csv else file.write_text(json.dumps(table))
            index = Index(Path(folder) / "home")
            index.sync(file)
            agent = Agent([index])
            for question in (own for own in questions if own["sources"][0] == table["_id"]):
                answer = agent.ask(question["question"])
                is_right = f1(answer.short_answer or "", [" ".join(question["answers"])]) >= 0.8
                is_given = answer.status == "answered"
                counts.update(asked=1, answered=is_given, right=is_given and is_right)
                counts.update(
                    {answer.confidence.grade: is_given, f"{answer.confidence.grade} right": is_given and is_right}
                )
    right, precision = counts["right"] / counts["asked"], counts["right"] / counts["answered"]
    print(f"right {right:.1%}, of those answered {precision:.1%}", dict(counts))


def cpu_seconds() -> float:
    """Of this process, and of the commands that it has run."""
    return time.process_time() + sum(os.times()[2:4])


def large(data: Path) -> None:
    """Each question of the sheet is timed in turn with one of the manual's."""
    sheet, folder = Sheet(KINDS[0], random.Random(7), LARGE), WORK / "large"
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(folder / "orders.csv", sheet.written())
    agents = {}
    for name, path in (("sheet", folder / "orders.csv"), ("manual", data / MANUAL / "docs")):
        Index(folder / name).sync(path)
        agents[name] = Agent([Index(folder / name)])
        agents[name].ask("How many are there?")
    drawn = (sheet.question() for _ in range(70))
    asked = [question for question in drawn if question["answers"] and "in order" not in question["answers"]]
    counts: Counter[str] = Counter()
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for at, (question, other) in enumerate(zip(asked, cycle(read_jsonl(data / MANUAL / "questions.jsonl")))):
        answers = {}
        for name, text in (("sheet", question["question"]), ("manual", other["question"])):
            started = cpu_seconds()
            answers[name] = agents[name].ask(text)
            times["In Python", name].append(cpu_seconds() - started)
            if at < COMMANDS:
                command = [sys.executable, "-m", "citehop", "ask", text, "--home", str(folder / name)]
                started = cpu_seconds()
                subprocess.run(command, capture_output=True, check=True)
                times["As a command", name].append(cpu_seconds() - started)
        # A list that is too long for `short_answer` is in the text.
        given = answers["sheet"].short_answer or answers["sheet"].text.partition(": ")[2].partition(". That is")[0]
        outcome = "right" if matches(given, question["answers"]) else "wrong"
        counts[outcome := outcome if answers["sheet"].status == "answered" else "declined"] += 1
        if outcome != "right":
            print(f"{outcome}: {question['question']}")
    print(dict(counts))
    for way in ("In Python", "As a command"):
        for summary in (statistics.median, statistics.mean):
            own, other = summary(times[way, "sheet"]), summary(times[way, "manual"])
            print(f"{way}, {summary.__name__}: {own:.2f} against {other:.2f} CPU seconds, {own / other:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["wtq", "large"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--csv", action="store_true")
    given = parser.parse_args()
    wtq(given.data, given.csv) if given.what == "wtq" else large(given.data)
