"""One question, four ways: how a run ends depends on what its searches really returned."""

import tempfile
from pathlib import Path

from citehop import Agent, Index, Limits, ScriptedPlanner, Settings

HERE = Path(__file__).parent
search, answer = ScriptedPlanner.search, ScriptedPlanner.answer
rules, lock_out = search("password rules", k=1), search("lock out time", k=1)
right = answer("Five wrong passwords lock the account for fifteen minutes.", "p3.md")
RUNS = {
    "The builtin planner": (None, 3),
    "Scripted, not a model: a second search finds the page": ([rules, lock_out, right], 3),
    "Scripted, not a model: the same search twice": ([rules, rules, answer("Unsure.", "p2.md")], 3),
    "Scripted, not a model: one search allowed, so the cited page was never seen": ([rules, lock_out, right], 1),
}

with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
    index = Index(home, settings=Settings.load(HERE / "citehop.toml"))
    index.sync(HERE / "docs")
    for title, (moves, searches) in RUNS.items():
        agent = Agent([index], planner=ScriptedPlanner(moves) if moves else None, limits=Limits(searches=searches))
        result = agent.ask("How long am I locked out?")
        guess = f" Unconfirmed guess: {result.candidate}" if result.candidate else ""
        print(f"# {title}\n{result.text}{guess}")
        print(f"  {result.status} · {result.stop_reason} · searches: {result.usage.searches}\n")
