"""A run's state, as a fold of its events."""

from dataclasses import dataclass, field

from citehop.core.events import Event, Judged, Planned, Reviewed, RunStarted, Stopping, ToolFinished
from citehop.core.moves import Move, Need, Spend
from citehop.core.records import Evidence
from citehop.core.results import StopReason, Usage
from citehop.core.verdicts import Review, Verdict

_CLOSING_SHARE = 0.15


@dataclass
class Step:
    """One planner turn, and what came of it."""

    move: Move
    results: list[ToolFinished] = field(default_factory=list)
    verdict: Verdict | None = None
    review: Review | None = None

    @property
    def spend(self) -> Spend:
        return sum((judged.spend for judged in (self.verdict, self.review) if judged), self.move.spend)

    @property
    def tokens(self) -> int:
        spend = self.spend
        unknown = spend.input_tokens is None or spend.output_tokens is None
        return self.move.estimated_tokens if unknown else (spend.input_tokens or 0) + (spend.output_tokens or 0)

    @property
    def new(self) -> list[str]:
        return [handle for result in self.results for handle in result.new]


@dataclass
class RunState:
    request: RunStarted
    steps: list[Step] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    """By handle, as first seen."""
    verdict: Verdict = field(default_factory=Verdict)
    review: Review | None = None
    rules: list[StopReason] = field(default_factory=list)
    seconds: float = 0

    def apply(self, event: Event) -> None:
        self.seconds = event.at
        match event:
            case Planned():
                self.steps.append(Step(event.move))
            case ToolFinished():
                self.steps[-1].results.append(event)
                self.evidence |= {item.handle: item for item in event.evidence if item.handle not in self.evidence}
            case Judged():
                self.verdict = self.steps[-1].verdict = event.verdict
            case Reviewed():
                self.review = self.steps[-1].review = event.review
            case Stopping():
                self.rules.append(event.rule)

    @property
    def closing(self) -> bool:
        """A stop rule has fired: no tool will run, and this is the last chance to answer."""
        return bool(self.rules)

    @property
    def working_seconds(self) -> float:
        """The time limit, less what is kept for the closing turn."""
        kept = _CLOSING_SHARE if self.request.mode == "ask" and not self.closing else 0
        return self.request.limits.seconds * (1 - kept)

    @property
    def seconds_left(self) -> float:
        return max(self.working_seconds - self.seconds, 0)

    @property
    def stated_needs(self) -> tuple[Need, ...]:
        return next((result.needs for result in self.results if result.needs), ())

    @property
    def question_for_user(self) -> str | None:
        return next((result.question for result in self.results if result.question), None)

    @property
    def results(self) -> list[ToolFinished]:
        return [result for step in self.steps for result in step.results]

    @property
    def searches(self) -> list[ToolFinished]:
        return [result for result in self.results if result.is_search and result.ran]

    @property
    def usage(self) -> Usage:
        return Usage(
            **dict(sum((step.spend for step in self.steps), Spend())),
            searches=len(self.searches),
            engine_queries=sum(result.engine_queries for result in self.results),
            tool_calls=sum(result.ran for result in self.results),
            seconds=round(self.seconds, 3),
        )

    def ranked_evidence(self) -> list[Evidence]:
        """In the judge's order and with its scores, followed by anything that it has not seen."""
        relevance = self.verdict.relevance
        judged = [self.evidence[handle].model_copy(update={"score": score}) for handle, score in relevance.items()]
        return judged + [item for handle, item in self.evidence.items() if handle not in relevance]
