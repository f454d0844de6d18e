"""The cheap first look at the passages for one question: how relevant each is, and which lead further."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from citehop.core.records import Evidence
from citehop.core.state import RunState
from citehop.encoders.reranker import Reranker
from citehop.questions.grammar import asks_for_a_definition
from citehop.ranking.fitted import predict, sigmoid
from citehop.ranking.pool import UNSCORED, Member, gather, rank
from citehop.ranking.register import practical_chance
from citehop.ranking.sufficiency import chain_features, depth_features
from citehop.text.markup import links, plain, searchable
from citehop.text.sentences import sentences
from citehop.text.terms import share_found

MOST_HOPS = 3
SCORE_FLOOR = -7.0
"""Below this reranker score, a passage is not worth reading."""

_RESCORED = 6
_CHAIN_THRESHOLD = 0.3
_DEPTH_THRESHOLD = 0.25
_REFERRAL = re.compile(r"\b(?:see|refer to|consult|(?:described|explained|found|covered|set out) (?:in|on|at))\b", re.I)


@dataclass
class Survey:
    question: str
    members: list[Member]
    """Best first."""
    relevance: dict[str, float]
    chain: float = 0
    """The chance that the question runs through several passages."""
    chained: bool = False
    missing: float = 0
    """After a hop, the chance that one of them is still missing."""
    leads: tuple[str, ...] = ()

    @property
    def best_score(self) -> float:
        return max(
            (max(m.direct.get("rerank", UNSCORED), m.hop.get("hop", UNSCORED)) for m in self.members), default=UNSCORED
        )

    @cached_property
    def reads_like_help(self) -> bool:
        """Whether this is about help pages, policies or manuals, rather than an encyclopedia."""
        return practical_chance(self.question, [plain(member.item.text) for member in self.members[:3]]) > 0.5

    @property
    def practical(self) -> bool:
        """Whether it is also a question of one step."""
        return not (self.chained or asks_for_a_definition(self.question)) and self.reads_like_help

    def of(self, member: Member) -> float:
        return self.relevance[member.item.handle]


def survey(question: str, state: RunState, reranker: Reranker, several: bool = False) -> Survey:
    """With `several`, the question is known to need more than one passage."""
    members = gather(state, question)
    if not members:
        return Survey(question, [], {})
    _score_the_unscored(question, members, reranker)
    searched = [member for member in members if member.direct and not member.depth]
    chain = 1.0 if several else predict("chain", [chain_features(question, searched)])[0] if searched else 0.0
    hopped = any(member.followed and not is_pointer(member.item) for member in members)
    chained = hopped or chain >= _CHAIN_THRESHOLD
    by_blend = max(members, key=lambda member: member.blend)
    chances = rank(question, members) if chained else [_alone(member) for member in members]
    ordered = sorted(zip(chances, members, strict=True), key=lambda pair: -pair[0])
    result = Survey(question, [m for _, m in ordered], {m.item.handle: p for p, m in ordered}, chain, chained)
    unfollowed = [(chance, member.item.handle) for chance, member in ordered if not member.followed]
    if hopped:
        signs = depth_features(question, members, chances)
        result.missing = predict("depth", [signs])[0]
        hops = sum(any(call.followed for call in step.results) for step in state.steps)
        if (result.missing >= _DEPTH_THRESHOLD or signs["link_remains"]) and hops < MOST_HOPS:
            result.leads = tuple(handle for _, handle in unfollowed[:2])
    elif chained:
        result.leads = tuple(handle for at, (chance, handle) in enumerate(unfollowed[:3]) if not at or chance > 0.1)
    elif is_pointer(by_blend.item) and not by_blend.followed:
        result.leads = (by_blend.item.handle,)
    return result


def is_pointer(item: Evidence) -> bool:
    """Whether a passage only sends its reader elsewhere."""
    if len(item.text) > 600:
        return False
    told = [sentence for sentence in sentences(item.text) if not sentence.endswith("?")]
    referrals = [sentence for sentence in told if _REFERRAL.search(sentence) or _only_a_link(sentence)]
    rest = " ".join(plain(sentence) for sentence in told if sentence not in referrals)
    return bool(referrals) and len(rest.split()) < 12 and not any(map(str.isdigit, rest))


def _only_a_link(sentence: str) -> bool:
    return 2 * sum(len(label) for label, _ in links(sentence)) > len(plain(sentence))


def _alone(member: Member) -> float:
    return sigmoid(member.blend / 2)


def _score_the_unscored(question: str, members: list[Member], reranker: Reranker) -> None:
    """A passage found by another query has not yet been weighed against this question."""
    strangers = [m for m in members if not m.direct and (not m.lead or m.lead.question == question)]
    strangers.sort(
        key=lambda member: -share_found(question, searchable(member.item)) - sigmoid(member.item.scores.get("blend", 0))
    )
    chosen = strangers[:_RESCORED]
    logits = reranker.score([(question, searchable(member.item)) for member in chosen])
    for member, logit in zip(chosen, logits, strict=True):
        place = member.item.scores.get("rank", 1)
        member.direct = {"rerank": logit, "rank": place, "blend": logit - math.log(place)}
