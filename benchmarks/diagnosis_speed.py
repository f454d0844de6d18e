"""Time `citehop diagnose` on a large store: whole copies of real runs, with every failed need made different."""

import argparse
import json
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from common import QuestionSet, remember_encoder_outputs
from samples import scratch

from citehop import Agent


def multiply(file: Path, total: int, words: list[str]) -> None:
    draws = random.Random(0)
    with closing(sqlite3.connect(file)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        real = [run_id for (run_id,) in db.execute("SELECT run_id FROM runs")]
        copies = [
            {"old": draws.choice(real), "new": draws.randbytes(8).hex(), "more": " ".join(draws.sample(words, 2))}
            for _ in range(total - len(real))
        ]
        changed = {"run_id": ":new", "need": "need || ' ' || :more", "question": "question || ' ' || :more"}
        for table in "runs", "outcomes", "events":
            columns = ", ".join(changed.get(row[1], row[1]) for row in db.execute(f"PRAGMA table_info({table})"))
            db.executemany(f"INSERT INTO {table} SELECT {columns} FROM {table} WHERE run_id = :old", copies)
        db.commit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("set")
    parser.add_argument("--real", type=int, default=60)
    parser.add_argument("--runs", type=int, default=100_000)
    options = parser.parse_args()
    remember_encoder_outputs()
    questions = QuestionSet(options.data, options.set)
    index = questions.index()
    with scratch() as folder:
        agent, home = Agent([index], home=folder / "real"), folder / "large"
        for question in questions.questions[: options.real]:
            agent.ask(question["question"], history=question.get("history", ()))
        shutil.copytree(index.home / "index", home / "index")
        with closing(sqlite3.connect(folder / "real/runs.db")) as db:
            db.execute("VACUUM INTO ?", [str(home / "runs.db")])
        words = sorted({word for text in questions.corpus.values() for word in text.split() if word.isalpha()})
        multiply(home / "runs.db", options.runs, words)
        started, command = time.monotonic(), [sys.executable, "-m", "citehop", "diagnose", "--json", "--home", home]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        seconds, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        size = (home / "runs.db").stat().st_size
        print(
            f"{report['runs']:,} runs in {size / 1e9:.1f} GB, {report['failed']:,} failed, "
            f"{len(report['attributions'])} probed: {seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} CPU s"
        )


if __name__ == "__main__":
    main()
