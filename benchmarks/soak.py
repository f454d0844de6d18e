"""Memory over many questions in one process, with the scripted planner (not a model) and the real index and judge."""

import argparse
import gc
import resource
import tempfile
import threading
from pathlib import Path

from citehop import Agent, Index, ScriptedPlanner
from citehop.core.moves import Move
from citehop.core.protocols import ToolSpec
from citehop.core.state import RunState

DOCS = Path(__file__).parent.parent / "examples/lock-out/docs"


def get_account(number: int) -> dict[str, int]:
    """Look up an account."""
    return {"number": number, "failed_sign_ins": number % 7}


class Scripts:
    """Each run looks up another account, so no two trajectories are the same."""

    name = "scripted"

    async def plan(self, state: RunState, tools: list[ToolSpec]) -> Move:
        calls = [ScriptedPlanner.search("lock out time"), ScriptedPlanner.call("get_account", number=state.request.id)]
        said = ScriptedPlanner.answer("Five wrong passwords lock the account for fifteen minutes.", "p3.md")
        return await ScriptedPlanner([calls, said]).plan(state, tools)


def resident_megabytes() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=10_000)
    parser.add_argument("--in-memory", action="store_true", help="keep the runs in memory, not on disk")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        index = Index(home)
        index.sync(DOCS)
        agent = Agent([index], [get_account], planner=Scripts(), home=False if options.in_memory else home)
        for number in range(1, options.questions + 1):
            answer = agent.ask(f"How long am I locked out of sign-in {number % 50}?", id=number)
            assert answer.supported, answer
            if number % (options.questions // 5) == 0:
                print(f"{number:,}: {resident_megabytes():.0f} MB, {threading.active_count()} threads", flush=True)


if __name__ == "__main__":
    main()
