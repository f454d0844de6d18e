"""Questions over tables, through the Agent with no chat model.

python benchmarks/tables.py wtq DATA [--csv]    the tables that fit_tables.py leaves out, each in an index of its own
python benchmarks/tables.py large DATA          a generated sheet of 100,000 rows, against a manual's questions
"""

import argparse
import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from common import WORK, load_scorer, read_jsonl, use_weights
from fit_tables import is_left_out, matches
from sheet_kinds import KINDS
from sheets import Sheet

from citehop import Agent, Index

LARGE = 100_000
MANUAL = Path(__file__).parent.parent / "examples/reservo/docs"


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


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def large(data: Path) -> None:
    """Each question of the sheet is timed in turn with one of the manual's."""
    sheet, file = Sheet(KINDS[0], random.Random(7), LARGE), WORK / "large" / "orders.csv"
    if not file.exists():
        file.parent.mkdir(parents=True)
        write_csv(file, sheet.written())
    homes = {"sheet": WORK / "large" / "sheet", "manual": WORK / "large" / "manual"}
    agents = {}
    for (name, home), path in zip(
        homes.items(),
        (file, data / "asked" / sorted(p.name for p in (data / "asked").iterdir() if p.is_dir())[0]),
        strict=True,
    ):
        Index(home).sync(path if name == "sheet" else path / "docs")
        agents[name] = Agent([Index(home)])
        agents[name].ask("What is there?")
    ordinary = [row["question"] for row in read_jsonl(path / "questions.jsonl")]
    asked = [
        own for own in (sheet.question() for _ in range(70)) if own["answers"] and "in order" not in own["answers"]
    ]
    counts: Counter[str] = Counter()
    times: dict[str, list[float]] = {name: [] for name in ("sheet", "manual", "sheet, command", "manual, command")}
    for at, (question, other) in enumerate(zip(asked, ordinary, strict=False)):
        started = time.perf_counter()
        answer = agents["sheet"].ask(question["question"])
        times["sheet"].append(time.perf_counter() - started)
        times["manual"].append(seconds(lambda: agents["manual"].ask(other)))  # noqa: B023
        outcome = "right" if matches(answer.short_answer or "", question["answers"]) else "wrong"
        counts[outcome := outcome if answer.status == "answered" else "declined"] += 1
        if outcome != "right":
            print(f"{outcome}: {question['question']}")
        for name, text in (("sheet", question["question"]), ("manual", other)) if at < 8 else ():
            command = [sys.executable, "-m", "citehop", "ask", text, "--home", str(homes[name])]
            times[f"{name}, command"].append(seconds(lambda: subprocess.run(command, capture_output=True, check=True)))  # noqa: B023
    medians = {name: statistics.median(own) for name, own in times.items()}
    print(dict(counts), {name: round(median, 3) for name, median in medians.items()})
    print(f"In Python {medians['sheet'] / medians['manual']:.2f} times a document question's time,", end=" ")
    print(f"and from the command line {medians['sheet, command'] / medians['manual, command']:.2f} times.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["wtq", "large"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--csv", action="store_true")
    given = parser.parse_args()
    wtq(given.data, given.csv) if given.what == "wtq" else large(given.data)
