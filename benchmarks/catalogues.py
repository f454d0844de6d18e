"""Constrained requests over catalogues, with no chat model.

    python benchmarks/catalogues.py DATA CATALOGUES [--split dev|test] [--only NAME] [--misses]

A request is right when the matches that meet every constraint are exactly its gold records.
data/requests/README.md says how to make the files in CATALOGUES.
"""

import argparse
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from common import WORK, Row, read_jsonl, remember_encoder_outputs

from citehop import Agent, Answer, Index

REQUESTS = Path(__file__).parent / "data" / "requests"
NAMES = sorted(file.stem for file in REQUESTS.glob("*.jsonl"))


@cache
def indexed(file: Path, name: str) -> Index:
    index = Index(WORK / "catalogues" / file.stem, name=name, description=file.stem.replace("_", " ").capitalize())
    index.sync(file)
    return index


@cache
def agent_over(catalogue: Path, needs: tuple[str, ...]) -> Agent:
    others = [indexed(catalogue.with_name(f"{need}.jsonl"), need) for need in needs]
    return Agent([indexed(catalogue, "docs"), *others], home=False)


def find_catalogue(name: str, folders: list[Path]) -> Path:
    for folder in folders:
        for file in (folder / f"{name}.jsonl", folder / f"{name}.csv"):
            if file.exists():
                return file
    raise SystemExit(f"There is no {name}.jsonl or {name}.csv in {' or '.join(map(str, folders))}.")


def differences(request: Row, answer: Answer) -> tuple[list[str], list[str]]:
    """The gold records that are missing, and the others that were given. Without ids, each row counts by its name."""
    met = [match for match in answer.matches if all(standing == "met" for standing in match.constraints.values())]
    if "ids" in request:
        gold, given = Counter(request["ids"]), Counter({str(match.doc_id) for match in met})
    else:
        gold, given = Counter(request["titles"]), Counter(match.title for match in met)
    return list((gold - given).elements()), list((given - gold).elements())


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / max(len(outcomes), 1):.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("catalogues", type=Path)
    parser.add_argument("--split", choices=["dev", "test"])
    parser.add_argument("--only", choices=NAMES)
    parser.add_argument("--misses", action="store_true", help="print each request that is wrong")
    options = parser.parse_args()
    remember_encoder_outputs()

    by_kind: dict[str, list[bool]] = defaultdict(list)
    for name in [options.only] if options.only else NAMES:
        requests = [row for row in read_jsonl(REQUESTS / f"{name}.jsonl") if options.split in (None, row["split"])]
        if not requests:
            continue
        catalogue = find_catalogue(name, [options.data / name, options.catalogues])
        outcomes = []
        for request in requests:
            answer = agent_over(catalogue, tuple(request.get("needs", ()))).ask(request["question"])
            missing, extra = differences(request, answer)
            right = not missing and not extra
            outcomes.append(right)
            by_kind[request["kind"]].append(right)
            if options.misses and not right:
                read_as = list(answer.matches[0].constraints) if answer.matches else "no matches"
                print(f"{request['id']} [{request['kind']}] {request['question']}\n    {answer.status}: {read_as}")
                print(f"    missing {len(missing)} {missing[:5]}, extra {len(extra)} {extra[:5]}")
        print(f"{name}: {share(outcomes)}", flush=True)
    print("by kind:", ", ".join(f"{kind} {sum(right)}/{len(right)}" for kind, right in sorted(by_kind.items())))
    print("all:", share([right for outcomes in by_kind.values() for right in outcomes]))


if __name__ == "__main__":
    main()
