"""What a planner can propose."""

from collections.abc import Sequence
from typing import Literal

from pydantic import JsonValue

from citehop.core.records import Many, Record


class Need(Record):
    """One part of a question."""

    id: str
    text: str
    context: str = ""
    """Earlier words that it leans on, from the conversation or from the part before it."""
    after: Many[str] = ()
    """The needs whose results this one uses."""
    kind: Literal["fact", "link", "constraint"] = "fact"
    """A link only leads to another need. A constraint is a condition on the records asked for."""


class Gap(Record):
    need: str
    reason: str


class ToolCall(Record):
    name: str
    arguments: dict[str, JsonValue] = {}
    id: str = ""
    """The harness fills in an id that is missing or already taken."""
    problem: str | None = None
    """Set where the arguments could not even be parsed."""


def claim_id(wanted: str, taken: set[str]) -> str:
    """`wanted` if it is free, or else an id like it. It is added to `taken`."""
    while not wanted or wanted in taken:
        wanted = f"{wanted or 'call'}_{len(taken) + 1}"
    taken.add(wanted)
    return wanted


class Cite(Record):
    evidence: str
    """A handle such as `e2`, or a document's id."""
    quote: str | None = None
    """Without one, the harness looks for the words that support the claim."""


class DraftClaim(Record):
    text: str
    """Markdown without its markers: a sentence, a list's item, a table's row or a whole fenced block."""
    cites: Many[Cite] = ()
    lead_in: str = ""
    """What it is read under: a row's header line, or the heading or sentence that introduces its list or code."""
    asserts: bool = True
    """False for a heading, a question or a table's header. Only a figure, identifier or deed in it is checked."""
    has_marker: bool = True
    """False where `cites` are those of its paragraph."""


class Draft(Record):
    """An answer that has not been checked. With no claims, it declines."""

    claims: Many[DraftClaim] = ()
    short_answer: str | None = None
    gaps: Many[Gap] = ()
    remark: str = ""
    """A greeting, in a reply that has nothing else."""
    document: str = ""
    """The reply as it was written, with its markers, where the claims are spans of one."""

    @property
    def asides(self) -> set[str]:
        """The text of each claim that asserts nothing."""
        return {claim.text for claim in self.claims if not claim.asserts}

    @staticmethod
    def merged(drafts: Sequence["Draft"]) -> "Draft | None":
        """Several answers given in one turn are checked as one, so that none is dropped."""
        if len(drafts) < 2:
            return drafts[0] if drafts else None
        return Draft(
            claims=tuple(claim for draft in drafts for claim in draft.claims),
            short_answer="; ".join(dict.fromkeys(d.short_answer for d in drafts if d.short_answer)) or None,
            gaps=tuple(gap for draft in drafts for gap in draft.gaps),
            remark=" ".join(draft.remark for draft in drafts).strip(),
        )


class Spend(Record):
    """None is unknown, and makes any sum unknown."""

    model_calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0

    def __add__(self, other: "Spend") -> "Spend":
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in Spend.model_fields}
        return Spend.model_validate({name: None if None in pair else sum(pair) for name, pair in pairs.items()})


class ModelCall(Record):
    """One call to a chat model, its retries included. It holds none of what was said."""

    model: str
    """As in the settings: PROVIDER:MODEL."""
    seconds: float
    response_id: str | None = None
    response_model: str | None = None
    finish_reason: str | None = None
    """In the provider's own word."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    error: str | None = None
    """An HTTP status, or the kind of failure."""


class Failure(Record):
    reason: Literal["model_error", "refused", "token_limit"]
    message: str


class Move(Record):
    """One turn. Its calls run together, and then its draft is checked. An empty move gives up."""

    calls: Many[ToolCall] = ()
    draft: Draft | None = None
    note: str = ""
    """Why, in a few words, for people who read the run."""
    planner: str = ""
    """Who made it, where a run has more than one planner."""
    head_start: bool = False
    spend: Spend = Spend()
    model_call: ModelCall | None = None
    estimated_tokens: int = 0
    """Held against the token limit where the provider reports none."""
    failure: Failure | None = None
    warning: str | None = None
    redo: str = ""
    """Why the model's reply could not be used. It is told, and that counts as a retry."""
    continues: bool = False
    """The provider paused the turn, and it goes on in the next."""
    transcript: tuple[dict[str, JsonValue], ...] = ()
    """What this turn added to the model's history, in the provider's format."""
    shown: tuple[str, ...] = ()
    """The handles whose text the model first saw in this turn."""
    offered: tuple[str, ...] = ()
    """Where the application has many tools, those that the model was offered. Its first turn fixes them."""
