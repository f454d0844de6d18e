"""Put together the `written` question sets, which the reranker and the selector are fitted on.

data/written/NAME.json names public pages by repository and commit, and holds model-written, model-labelled questions
about them. It holds none of their text: answers are offsets. This fetches the pages with git, into .bench/sets/written.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from common import WORK, Row

DATA = Path(__file__).parent / "data" / "written"


def fetch_pages(source: Row, target: Path) -> None:
    with tempfile.TemporaryDirectory() as clone:

        def git(*arguments: str) -> bytes:
            return subprocess.run(["git", "-C", clone, *arguments], check=True, stdout=subprocess.PIPE).stdout

        git("init", "--quiet")
        git("remote", "add", "origin", f"https://github.com/{source['repo']}")
        git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", source["commit"])
        for name, path in source["pages"].items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(git("show", f"{source['commit']}:{path}"))


def question_of(name: str, number: int, row: Row, docs: Path) -> Row:
    """As score.py reads it. `spans` are [page, start, end], and each of `must` is a list of such alternatives."""

    def text_at(place: list) -> str:
        return (docs / place[0]).read_text(encoding="utf-8")[place[1] : place[2]]

    spans, turns = row.get("spans", []), enumerate(row.get("history", []))
    return {
        "id": f"{name}-{number}",
        "question": row["question"],
        "kind": row["kind"],
        "history": [{"role": "assistant" if at % 2 else "user", "content": said} for at, said in turns],
        "answerable": bool(spans),
        "sources": list(dict.fromkeys(page for page, *_ in spans)),
        "spans": list(map(text_at, spans)),
        "must": ["|".join(text_at(place).replace("|", " ") for place in either) for either in row.get("must", [])],
    }


def main() -> None:
    for file in sorted(DATA.glob("*.json")):
        given, folder = json.loads(file.read_text(encoding="utf-8")), WORK / "sets" / "written" / file.stem
        if not all((folder / "docs" / name).exists() for name in given["source"]["pages"]):
            fetch_pages(given["source"], folder / "docs")
        rows = (question_of(file.stem, at, row, folder / "docs") for at, row in enumerate(given["questions"], 1))
        (folder / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    main()
