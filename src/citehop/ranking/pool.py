"""Rank a run's passages together: each by itself, by what leads to it, and by what it leads to."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from citehop.core.records import Evidence, Lead
from citehop.core.state import RunState
from citehop.ranking.fitted import Features, predict, sigmoid
from citehop.ranking.links import link_features, own_features
from citehop.ranking.profiles import profile, question_profile

UNSCORED = -15.0
_BRIDGES = 5
_WEIGHTED = (
    "title_mentioned",
    "title_is_name",
    "title_overlap",
    "title_mentions_back",
    "names_shared",
    "adds",
    "together",
)


@dataclass
class Member:
    """A passage, with the best that any search made of it."""

    item: Evidence
    direct: dict[str, float] = field(default_factory=dict)
    hop: dict[str, float] = field(default_factory=dict)
    lead: Lead | None = None
    depth: int = 0
    followed: bool = False

    @property
    def blend(self) -> float:
        return self.direct.get("blend", self.hop.get("hop", UNSCORED - math.log(self.direct.get("rank", 1))))


def gather(state: RunState, question: str) -> list[Member]:
    """The run's passages. Only a search for this very question gives a `direct` score."""
    members = {handle: Member(item) for handle, item in state.evidence.items() if item.doc_id is not None}
    hops = 0
    for step in state.steps:
        hops += any(result.followed for result in step.results)
        for result in step.results:
            for handle in members.keys() & result.followed:
                members[handle].followed = True
            for item in (item for item in result.evidence if item.handle in members):
                member = members[item.handle]
                member.depth = hops if item.lead and item.handle in result.new else member.depth
                if item.lead and item.scores.get("lead", 0) > member.hop.get("lead", -1):
                    member.hop, member.lead = item.scores, item.lead
                elif not item.lead and result.call.arguments.get("query") == question:
                    member.direct = member.direct or item.scores
    return list(members.values())


def rank(question: str, members: Sequence[Member]) -> list[float]:
    """The chance that each is needed. The second model sees the links weighted by what the first believes."""
    first = predict("pool_first", pool_features(question, members, first_guess(question, members)))
    return predict("pool_second", pool_features(question, members, first))


def first_guess(question: str, members: Sequence[Member]) -> list[float]:
    asked, best = question_profile(question), max(member.direct.get("blend", UNSCORED) for member in members)
    return [
        max(
            sigmoid(
                (member.direct.get("blend", UNSCORED) - best) / 2 + 2 * bool(asked.names_title(profile(member.item)))
            ),
            member.hop.get("lead", 0),
        )
        for member in members
    ]


def pool_features(question: str, members: Sequence[Member], belief: Sequence[float]) -> list[Features]:
    asked, profiles = question_profile(question), [profile(member.item) for member in members]
    order = sorted(range(len(members)), key=lambda at: -belief[at])
    position = {member.item.handle: at for at, member in enumerate(members)}
    best_direct = max(member.direct.get("rerank", UNSCORED) for member in members)
    named = [asked.names_title(passage) for passage in profiles]
    holders = Counter(root for passage in profiles for root in passage.roots & asked.roots)
    rows = []
    for at, (member, passage) in enumerate(zip(members, profiles, strict=True)):
        others = [other for other in order if members[other].item.document != member.item.document][:_BRIDGES]
        ahead = frozenset[str]().union(*(profiles[other].roots for other in order[: order.index(at)][:3]))
        rivals = [
            belief[o]
            for o, m in enumerate(members)
            if o != at and m.lead and member.lead and m.lead.evidence == member.lead.evidence
        ]
        children = [o for o, m in enumerate(members) if m.lead and m.lead.evidence == member.item.handle]
        span = named[at]
        row = own_features(asked, passage) | {
            "belief": belief[at],
            "belief_rank": order.index(at),
            "belief_total": sum(belief),
            "rerank": member.direct.get("rerank", UNSCORED),
            "rerank_behind": best_direct - member.direct.get("rerank", UNSCORED),
            "rank": member.direct.get("rank", 60),
            "hop": member.hop.get("hop", UNSCORED),
            "hop_behind": member.hop.get("behind", -UNSCORED),
            "lead": member.hop.get("lead", 0),
            "lead_read": member.hop.get("read", 0),
            "lead_belief": belief[position[member.lead.evidence]]
            if member.lead and member.lead.evidence in position
            else 0,
            "lead_rival": max(rivals, default=0),
            "followed": member.followed,
            "child_belief": max((belief[child] for child in children), default=0),
            "child_hop": max((members[child].hop["hop"] for child in children), default=UNSCORED),
            "depth": member.depth,
            "opens_document": not member.item.start,
            "novel": asked.share(passage.roots - ahead),
            "rare": sum(1 / holders[root] for root in passage.roots & asked.roots) / (len(asked.roots) or 1),
            "title_inside_another": any(
                span and other and other != span and other[0] <= span[0] and span[1] <= other[1] for other in named
            ),
            "title_twin": max(
                (belief[o] for o in others if profiles[o].title_key == passage.title_key != ""), default=0
            ),
            "titles_named": len({span for span in named if span}),
            "question_length": asked.length,
        }
        for other in others:
            inward, outward = (
                link_features(asked, *pair) for pair in ((profiles[other], passage), (passage, profiles[other]))
            )
            if other == others[0]:
                row |= {f"{name}_best": value for name, value in inward.items()}
            for name in _WEIGHTED:
                row[f"{name}_in"] = max(row.get(f"{name}_in", 0), min(inward[name], 2) * belief[other])
            for name, links in (("cue_in", inward), ("cue_out", outward)):
                cue = (links["cue_near"] + 2 * links["cue_sentence"]) * (2 if links["title_mentioned"] else 1)
                row[name] = max(row.get(name, 0), cue * belief[other])
        rows.append(row)
    return rows
