"""A run that waits: ask the person at the terminal, or say how to go on later."""

import getpass
import json
import sys
from collections.abc import Callable
from typing import Any, cast

from citehop.agent.agent import Agent
from citehop.agent.escalation import finish_deliveries
from citehop.agent.runner import Listener
from citehop.cli.render_result import print_result
from citehop.cli.render_steps import print_event
from citehop.cli.setup import Setup
from citehop.cli.terminal import err, line, show
from citehop.core.events import Event
from citehop.core.results import Answer, SearchResult


def see_through(setup: Setup, as_json: bool, begin: Callable[[Agent, Listener | None], SearchResult]) -> None:
    """Begin or resume one run, and print how it ends."""
    agent, index = setup.open()
    result = begin(agent, None if as_json else show_step)
    if as_json:
        print(result.model_dump_json(), flush=True)
    else:
        result = with_a_person(agent, result)
        print_result(result, index.source_paths())
        if isinstance(result, Answer) and (pending := result.pending):
            ways = ['reply {} "..."'] if pending["type"] == "question" else ["approve {}", "deny {}"]
            for way in ways:
                show(err, line((f"citehop runs {way.format(pending['id'])}{setup.flags}", "cyan")))
    finish_deliveries()


def show_step(event: Event) -> None:
    print_event(err, event)


def with_a_person(agent: Agent, result: SearchResult) -> SearchResult:
    """A blank line leaves the run waiting."""
    while isinstance(result, Answer) and (pending := result.pending) and sys.stdin.isatty() and err.is_terminal:
        if pending["type"] == "question":
            if not any(map(str.isalnum, said := _prompt(f"{pending['question']} "))):
                break
            result = agent.reply(result, said, on_event=show_step)
            continue
        for call in cast(list[dict[str, Any]], pending["calls"]):
            show(err, line((f"{call['tool']} ", "bold yellow"), json.dumps(call["arguments"])))
        said = _prompt("Approve? [y]es, [n]o, or Enter to decide later: ").lower()
        if said not in ("y", "yes", "n", "no"):
            break
        result = (agent.approve if said[0] == "y" else agent.deny)(result, by=operator(), on_event=show_step)
    return result


def operator() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


def _prompt(text: str) -> str:
    err.print(line((text, "bold")), end="")
    return sys.stdin.readline().strip()
