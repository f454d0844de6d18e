"""One request that the catalogue cannot settle, and then the source that can."""

import tempfile
from pathlib import Path

from citehop import Agent, Answer, Index, Settings

HERE = Path(__file__).parent
REQUEST = "a family movie about food"


def report(answer: Answer) -> Answer:
    print(answer.text, *(f"  gap: {gap.need} ({gap.reason})" for gap in answer.gaps), sep="\n")
    cited = ", ".join(sorted({citation.source for citation in answer.citations})) or "nothing"
    print(f"  {answer.status} · {answer.stop_reason} · cites {cited}")
    return answer


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
    catalogue = Index(Path(home, "catalogue"), name="catalogue", description="Films, with their plots and genres.")
    catalogue.sync(HERE / "films.jsonl")
    print(f"# {REQUEST}, from the catalogue alone")
    report(Agent([catalogue]).ask(REQUEST))

    ratings = Index(Path(home, "ratings"), name="ratings")
    ratings.sync(HERE / "ratings.jsonl")
    print("\n# The same, with a ratings source that needs permission")
    agent = Agent([catalogue, ratings], settings=Settings.load(HERE / "citehop.toml"))
    waiting = report(agent.ask(REQUEST))
    print("  Approving it.")
    report(agent.approve(waiting))
