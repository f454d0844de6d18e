"""What a run gives back. The JSON form of these records is a public contract."""

from typing import Any, Literal, NotRequired

from pydantic import JsonValue, model_validator
from typing_extensions import TypedDict  # before Python 3.12, pydantic takes no other

from citehop.core.moves import Gap, Spend
from citehop.core.records import Caller, Evidence, Message, Record

Status = Literal["answered", "partial", "unanswered", "needs_clarification", "needs_approval"]
RunStatus = Literal[Status, "searched", "cancelled", "running", "interrupted"]
"""Of a stored run. It is `interrupted` if its process died."""
Grade = Literal["HIGH", "MEDIUM", "LOW"]
ClaimVerdict = Literal["supported", "refuted", "unverified"]
"""A claim is `refuted` by an exact check, which nothing overrules, and `unverified` where a model doubts it."""
UNVERIFIED = "[unverified]"
"""In an answer's `text`, after a claim that is kept although it is unverified."""
Standing = Literal["met", "failed", "unknown"]
StopReason = Literal[
    "cancelled",
    "waiting",
    "denied",
    "answered",
    "sufficient",
    "model_error",
    "refused",
    "source_error",
    "time_limit",
    "cost_limit",
    "token_limit",
    "step_limit",
    "search_limit",
    "retry_limit",
    "no_source",
    "nothing_new",
    "no_progress",
    "no_answer",
]
"""In order of precedence. Later releases may add values."""


class Citation(Record):
    """`quote` is exactly `text[start:end]` of the document's extracted text, in code points."""

    number: int
    evidence: str
    source: str
    doc_id: str | None
    quote: str
    start: int | None = None
    end: int | None = None
    line: int | None = None
    page: int | None = None
    url: str | None = None
    field: str | None = None


class Claim(Record):
    text: str
    citations: tuple[int, ...] = ()
    quote_found: bool
    supported: bool
    withheld: bool
    score: float | None = None
    """How strongly the evidence supports it, from 0 to 1."""
    problems: tuple[str, ...] = ()
    verdict: ClaimVerdict = "supported"
    """Where none is given, it follows from `supported`."""
    start: int | None = None
    end: int | None = None
    """Its place in the answer's `text`, up to the markers that end it. Null if it is not there."""

    @model_validator(mode="before")
    @classmethod
    def _with_verdict(cls, given: Any) -> Any:
        lacks_one = isinstance(given, dict) and "verdict" not in given and not given.get("supported", True)
        return {**given, "verdict": "refuted"} if lacks_one else given

    def refused(self, problem: str, verdict: ClaimVerdict = "refuted") -> "Claim":
        problems = (*self.problems, problem)
        return self.model_copy(update={"supported": False, "withheld": True, "problems": problems, "verdict": verdict})


class Verification(Record):
    supported: bool
    score: float
    """From 0 to 1. It is 0 where a figure or a name disagrees."""
    problem: str | None = None


class AnswerVerification(Record):
    supported: bool
    """Whether every claim is."""
    claims: tuple[Claim, ...]
    """Their `citations` count the evidence from 1, and `start` and `end` are in the answer that was given."""


class Match(Record):
    """A record, against each constraint of a request to find some."""

    evidence: str
    doc_id: str | None
    title: str
    constraints: dict[str, Standing]


class Write(Record):
    """What became of one attempt to change something outside the run."""

    tool: str
    arguments: dict[str, JsonValue]
    outcome: Literal["done", "already_done", "unknown", "failed", "conflict"]
    key: str | None = None
    """Its entry in the ledger."""
    result: JsonValue = None

    @property
    def confirmed(self) -> bool:
        return self.outcome in ("done", "already_done")


class PendingCall(TypedDict):
    tool: str
    arguments: dict[str, JsonValue]
    reason: str
    note: NotRequired[str]
    """What is known of an earlier try of the same write."""


class Pending(TypedDict):
    """An approval has `calls` and `expires`, and a question has `question`."""

    type: Literal["approval", "question"]
    id: str
    calls: NotRequired[list[PendingCall]]
    expires: NotRequired[str | None]
    question: NotRequired[str]


class Confidence(Record):
    """`probability` estimates that the answer is right. It is `calibrated` only if fitted on outcomes like this one."""

    grade: Grade = "LOW"
    probability: float | None = None
    calibrated: bool = False


class Usage(Spend):
    searches: int = 0
    engine_queries: int = 0
    tool_calls: int = 0
    seconds: float = 0


class SearchResult(Record):
    id: str | int | None = None
    run_id: str
    stop_reason: StopReason
    evidence: tuple[Evidence, ...] = ()
    """Best first."""
    gaps: tuple[Gap, ...] = ()
    errors: tuple[str, ...] = ()
    """Tools and sources that failed along the way."""
    usage: Usage = Usage()


class Answer(SearchResult):
    status: Status
    supported: bool
    """Whether the draft passed every check, before anything was withheld."""
    escalate: bool
    text: str
    short_answer: str | None = None
    candidate: str | None = None
    """A guess that was graded LOW, and so kept out of `text`."""
    claims: tuple[Claim, ...] = ()
    citations: tuple[Citation, ...] = ()
    matches: tuple[Match, ...] = ()
    """Best first."""
    confidence: Confidence = Confidence()
    pending: Pending | None = None
    """The approval or the question that the run waits for."""
    writes: tuple[Write, ...] = ()

    def __str__(self) -> str:
        return self.text


class Handoff(Record):
    """All that a person needs to take over a question."""

    run_id: str
    question: str
    history: tuple[Message, ...] = ()
    caller: Caller
    status: Status
    stop_reason: StopReason
    text: str
    candidate: str | None = None
    gaps: tuple[Gap, ...]
    evidence: tuple[Evidence, ...]
    errors: tuple[str, ...] = ()
    writes: tuple[Write, ...] = ()
