"""For operators: the review queue, the diagnosis and evaluations."""

from pydantic import Field

from citehop.core.records import Record
from citehop.server.routes.common import Body, new_router
from citehop.server.service import OperatorsVisit, off_loop
from citehop.store.reviews import MOST_DRAWN, ReviewItem

router = new_router("operating")


class Reviews(Record):
    pending: list[ReviewItem]
    reviewed: list[ReviewItem]


class DrawBody(Body):
    random: int = Field(default=10, ge=0, le=MOST_DRAWN)
    low_confidence: int = Field(default=10, ge=0, le=MOST_DRAWN)


class Drawn(Record):
    drawn: list[ReviewItem]


@router.get("/reviews")
async def list_reviews(visit: OperatorsVisit) -> Reviews:
    """The review queue. To review a run, give feedback on it."""
    return await off_loop(lambda: Reviews(pending=visit.runs.reviews.pending(), reviewed=visit.runs.reviews.reviewed()))


@router.post("/reviews/draw")
async def draw_reviews(visit: OperatorsVisit, body: DrawBody | None = None) -> Drawn:
    """Add a sample of live runs to the queue."""
    body = body or DrawBody()
    visit.act_for(body.caller)
    visit.identity.require("operator")
    return Drawn(drawn=await off_loop(visit.runs.reviews.draw, body.random, body.low_confidence))
