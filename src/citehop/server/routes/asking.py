"""Starting runs, and letting those that wait go on."""

from collections.abc import Awaitable
from typing import Annotated

from fastapi import Path, Response
from pydantic import Field, StrictInt

from citehop.agent.runner import LONGEST_QUESTION, Request, checked_question
from citehop.core.engine import Filter
from citehop.core.errors import InputError
from citehop.core.records import Message
from citehop.core.results import Answer, SearchResult
from citehop.server.errors import Refusal
from citehop.server.routes.common import STREAMED, RunBody, new_router
from citehop.server.service import AnyVisit, OpenedRun, Visit

router = new_router("asking")

_NOT_THEIR_APPROVER = "This needs the role 'approver', with every value of the asker's."

PendingId = Annotated[str, Path(description="The `id` in the answer's `pending`.")]


class AskBody(RunBody):
    question: str = Field(json_schema_extra={"minLength": 1, "maxLength": LONGEST_QUESTION})
    conversation: str | None = Field(
        default=None,
        min_length=1,
        max_length=200,
        pattern=r"^[^\x00-\x1f]+$",
        description="An id of the client's choice. The server keeps the history of each.",
    )
    history: list[Message] | None = Field(default=None, max_length=100, description="In place of the server's.")
    filters: list[Filter] = Field(default=[], max_length=50)
    id: Annotated[str, Field(max_length=200)] | StrictInt | None = Field(default=None, description="Repeated back.")


class SearchBody(AskBody):
    one_pass: bool = False


class DenyBody(RunBody):
    reason: str = Field(default="", max_length=LONGEST_QUESTION)


class ReplyBody(RunBody):
    text: str = Field(json_schema_extra={"minLength": 1, "maxLength": LONGEST_QUESTION})


@router.post("/ask", response_model=Answer, responses=STREAMED)
async def ask(body: AskBody, visit: AnyVisit) -> Response:
    """Answer a question, with checked citations."""
    request = await _request(body, visit)
    return visit.start(
        lambda hear: visit.agent.aask(body.question, **(request | {"on_event": hear})), visit.streams(body.stream)
    )


@router.post("/search", response_model=SearchResult, responses=STREAMED)
async def search(body: SearchBody, visit: AnyVisit) -> Response:
    """Gather and rank evidence, without answering."""
    request = await _request(body, visit)
    return visit.start(
        lambda hear: visit.agent.asearch(body.question, one_pass=body.one_pass, **(request | {"on_event": hear})),
        visit.streams(body.stream),
    )


@router.post("/runs/{pending_id}/approve", response_model=Answer, responses=STREAMED)
async def approve(pending_id: PendingId, visit: AnyVisit, body: RunBody | None = None) -> Response:
    """Make exactly the calls that wait. This needs the role `approver`, and goes on if the client leaves."""
    body = body or RunBody()
    visit.act_for(body.caller)
    visit.identity.require("approver")
    run = await _paused(pending_id, visit)
    if not visit.may("decide", run.asker):
        raise Refusal(403, _NOT_THEIR_APPROVER)
    return visit.resume(
        run,
        lambda hear: or_conflict(visit.agent.aapprove(pending_id, by=visit.user, on_event=hear)),
        visit.streams(body.stream),
        cancellable=False,
    )


@router.post("/runs/{pending_id}/deny", response_model=Answer, responses=STREAMED)
async def deny(pending_id: PendingId, visit: AnyVisit, body: DenyBody | None = None) -> Response:
    """Refuse the calls that wait. An approver may, and so may the user who asked."""
    given = body or DenyBody()
    visit.act_for(given.caller)
    run = await _paused(pending_id, visit)
    if not visit.may("own", run.asker) and not visit.may("decide", run.asker):
        raise Refusal(403, _NOT_THEIR_APPROVER)
    return visit.resume(
        run,
        lambda hear: or_conflict(visit.agent.adeny(pending_id, given.reason, by=visit.user, on_event=hear)),
        visit.streams(given.stream),
        cancellable=False,
    )


@router.post("/runs/{pending_id}/reply", response_model=Answer, responses=STREAMED)
async def reply(pending_id: PendingId, body: ReplyBody, visit: AnyVisit) -> Response:
    """Answer the question that a run has asked its user."""
    visit.act_for(body.caller)
    text, run = checked_question(body.text, "reply"), await _paused(pending_id, visit)
    if not visit.may("own", run.asker):
        raise Refusal(403, "Only the user who asked can reply.")
    then, now = run.opening.caller, visit.identity.caller
    if set(then.groups) - set(now.groups) or any(now.values.get(name) != value for name, value in then.values.items()):
        raise Refusal(403, "The run began under groups or values that you do not have now. Ask the question again.")
    return visit.resume(
        run, lambda hear: or_conflict(visit.agent.areply(pending_id, text, on_event=hear)), visit.streams(body.stream)
    )


async def or_conflict(resuming: Awaitable[Answer]) -> Answer:
    """The request was well formed, so what is wrong is the state of the run."""
    try:
        return await resuming
    except InputError as error:
        raise Refusal(409, str(error)) from None


async def _paused(pending_id: str, visit: Visit) -> OpenedRun:
    return await visit.find(pending_id.partition(".")[0])


async def _request(body: AskBody, visit: Visit) -> Request:
    visit.act_for(body.caller)
    checked_question(body.question)
    history = await visit.history(body.conversation) if body.conversation and body.history is None else body.history
    caller, conversation = visit.identity.caller, body.conversation
    request = Request(caller=caller, history=history or (), conversation=conversation, filters=body.filters, id=body.id)
    return request | Request(key=visit.identity.key)
