"""Question sets whose labels say where the answer stands, and the places that they point at."""

import asyncio
import hashlib
import pickle
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from common import WORK, QuestionSet, Row

from citehop import Query, Settings
from citehop.core.events import RunStarted
from citehop.core.records import Passage
from citehop.core.state import RunState
from citehop.encoders.suite import shared_reranker
from citehop.questions.follow_ups import context_of
from citehop.ranking.shortlist import shortlist_features
from citehop.text.sentences import Span
from citehop.tools.retrieval.candidates import find_candidates
from citehop.tools.retrieval.sources import Sources

HELD_OUT = ("asked/civicactions", "asked/logingov", "asked/syncthing")
"""Nothing is fitted on these."""


def sets_in(data: Path, group: str) -> list[QuestionSet]:
    files = sorted(QuestionSet(data, group).folder.glob("*/questions.jsonl"))
    return [QuestionSet(data, name) for file in files if (name := f"{group}/{file.parent.name}") not in HELD_OUT]


def tunes_the_reranker(name: str, question: Row) -> bool:
    """The rest is kept from it, so that the selector and the confidence learn how it does on unseen pages."""
    group = name.partition("/")[0]
    page = name if "/" in name else (question["sources"] or [question.get("near", "")])[0]
    quarters = {"written": 3, "help": 2, "doc2dial": 2, "clapnq": 2}.get(group, 0)
    return hashlib.sha256(page.encode()).digest()[0] % 4 < quarters


def first_passes(questions: QuestionSet) -> list[Row]:
    """For each question, the engine's hits with their features and labels. They are kept on disk."""
    kept = WORK / "first-passes" / f"{questions.name.replace('/', '_')}.pk"
    if kept.exists():
        return pickle.loads(kept.read_bytes())
    index, is_common = questions.index(), shared_reranker(Settings().encoders.reranker).model.knows

    async def search(question: Row) -> Row:
        typed = " ".join(question["question"].split())
        request = RunStarted(run_id="", mode="ask", question=typed, planner="", history=question.get("history", ()))
        context, sources = context_of(request.history), Sources([index], RunState(request))
        text, hits = await find_candidates(Query(text=typed, k=50), context, sources, is_common)
        found = {"text": text, "context": context, "hits": hits, "rows": shortlist_features(text, context, hits)}
        labels = list(map(Gold(questions, question).holds, hits))
        return {"set": questions.name, "id": question["id"], "q": question, "labels": labels, **found}

    passes = [asyncio.run(search(question)) for question in questions.questions]
    kept.parent.mkdir(exist_ok=True)
    kept.write_bytes(pickle.dumps(passes))
    return passes


def tuning_passes(data: Path) -> list[Row]:
    sets = [
        *sets_in(data, "written"),
        *sets_in(data, "help"),
        QuestionSet(data, "doc2dial"),
        QuestionSet(data, "clapnq"),
    ]
    sets = [one for one in sets if any(tunes_the_reranker(one.name, question) for question in one.questions)]
    return [found for one in sets for found in first_passes(one) if tunes_the_reranker(one.name, found["q"])]


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


@dataclass
class Gold:
    """Where one question's answer stands."""

    questions: QuestionSet
    question: Row

    @cached_property
    def places(self) -> list[tuple[str, int, int]]:
        spans = self.question.get("spans") or filter(None, [self.question.get("quote")])
        patterns = [r"\W+".join(re.findall(r"\w+", span)) for span in spans]
        return [
            (doc_id, *found.span())
            for doc_id in self.question["sources"]
            for pattern in filter(None, patterns)
            for found in re.finditer(pattern, self.questions.text_of(doc_id))
        ]

    def holds(self, passage: Passage, span: Span | None = None) -> bool:
        """Whether the passage, or this span of it, is part of the answer."""
        if passage.doc_id not in self.question["sources"]:
            return False
        start, end = span or (0, len(passage.text))
        if not self.places:
            return not self.question.get("must") or self.needed(passage.text[start:end]) > 0
        start, end = start + passage.start, end + passage.start
        return any(
            doc_id == passage.doc_id and min(end, last) - max(start, first) >= min(end - start, last - first, 60) / 2
            for doc_id, first, last in self.places
        )

    def needed(self, text: str) -> float:
        """The share of the strings that a right answer must have."""
        must = self.question.get("must") or []
        return sum(any(_bare(one) in _bare(text) for one in needed.split("|")) for needed in must) / (len(must) or 1)
