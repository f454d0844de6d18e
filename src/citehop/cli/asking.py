"""`citehop ask` and `citehop search`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from citehop.agent.agent import Agent, Request, checked_question
from citehop.agent.index import Index
from citehop.agent.settings import Settings
from citehop.cli.batch import read_rows, run_batch
from citehop.cli.indexing import summary, sync
from citehop.cli.render_result import print_result
from citehop.cli.render_steps import print_event
from citehop.cli.terminal import err, show
from citehop.core.errors import InputError
from citehop.core.events import Mode
from citehop.core.records import Caller
from citehop.core.results import SearchResult


@dataclass
class Asking:
    mode: Mode
    home: Path
    config: Path | None
    groups: tuple[str, ...] | None
    docs: Path | None
    model: str | None
    base_url: str | None
    one_pass: bool = False

    def run(self, question: str | None, batch: Path | None, as_json: bool) -> None:
        if (question is None) == (batch is None):
            raise InputError("Give either a question or --batch FILE.")
        rows = read_rows(batch) if batch else []
        question = None if batch else checked_question(question)
        index = Index(self.home, settings=Settings.load(self.config).with_model(self.model, self.base_url))
        agent = Agent([index])
        if self.docs and ((report := sync(index, self.docs)).added or report.updated or report.removed):
            show(err, summary(report))
        index.require_contents()
        if question is None:
            run_batch(rows, lambda row: self._answer_row(agent, row).model_dump_json())
        elif as_json:
            print(self._answer(agent, question).model_dump_json())
        else:
            result = self._answer(agent, question, on_event=lambda event: print_event(err, event))
            print_result(result, index.source_paths())

    def _answer_row(self, agent: Agent, row: dict[str, Any]) -> SearchResult:
        if "question" not in row:
            raise InputError('There is no "question".')
        return self._answer(agent, row["question"], id=row["id"], history=row.get("history") or ())

    def _answer(self, agent: Agent, question: str, **request: Unpack[Request]) -> SearchResult:
        request["caller"] = Caller(groups=self.groups or ())
        if self.mode == "ask":
            return agent.ask(question, **request)
        return agent.search(question, one_pass=self.one_pass, **request)
