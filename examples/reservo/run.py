"""Five requests that need the documents, a calculation, a person, or several of these."""

import tempfile
from pathlib import Path

from citehop import Agent, Answer, Index, ScriptedPlanner, Settings

HERE = Path(__file__).parent
QUESTIONS = (
    "What is the cancellation window for pro members, and what does Focus cost for three hours on pro?",
    "What is the cancellation policy?",
    "What is the price of three pro hours in the room that the documents recommend for interviews?",
    "How much is Focus for three hours?",
)
BOOKING = ScriptedPlanner(
    [
        [
            ScriptedPlanner.search("wifi in the Lounge", k=1),
            ScriptedPlanner.call("book_room", room="Studio", tier="basic", hours=2, member="member-42"),
        ],
        [
            ScriptedPlanner.answer("The Lounge has free wifi.", "wifi-and-equipment.md"),
            ScriptedPlanner.answer("Studio has been booked for two hours.", "e2"),
        ],
    ]
)


def report(agent: Agent, answer: Answer) -> Answer:
    moves = [event.move for event in agent.runs.events(answer.run_id) if event.type == "planned"]
    turns = " → ".join(" + ".join(call.name for call in move.calls) for move in moves if move.calls)
    print(f"{answer.text}\n  {answer.status} · {turns}")
    return answer


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
    index = Index(home, settings=Settings.load(HERE / "citehop.toml"))
    index.sync(HERE / "docs")
    builtin = Agent([index])
    for question in QUESTIONS:
        print(f"\n# {question} (builtin planner)")
        if (answer := report(builtin, builtin.ask(question))).status == "needs_clarification":
            print('  Replying "pro".')
            report(builtin, builtin.reply(answer, "pro"))

    request = "Is there wifi in the Lounge, and book Studio, basic, two hours, for member-42"
    print(f"\n# {request} (scripted planner, not a model)")
    scripted = Agent([index], planner=BOOKING)
    waiting = report(scripted, scripted.ask(request))
    print("  Approving it.")
    report(scripted, scripted.approve(waiting))
