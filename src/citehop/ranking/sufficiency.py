"""Whether the passages so far leave something to follow."""

import re
from collections.abc import Sequence

from citehop.questions.chains import find_link
from citehop.ranking.fitted import Features
from citehop.ranking.links import link_features, own_features
from citehop.ranking.pool import UNSCORED, Member
from citehop.ranking.profiles import profile, question_profile, roots
from citehop.text.sentences import sentences

_CLAUSE = re.compile(r"(?<=\w),? (?:that|who|whose|which|where)\b")


def chain_features(question: str, members: Sequence[Member]) -> Features:
    """Signs, after one search, that the question runs through more than one passage."""
    asked = question_profile(question)
    ordered = sorted(members, key=lambda member: -member.blend)
    profiles = [profile(member.item) for member in ordered]
    best = profiles[0]
    scores = [member.direct.get("rerank", UNSCORED) for member in ordered] + [UNSCORED]
    links = [link_features(asked, best, other) for other in profiles[1:6]]
    named = [passage for passage in profiles if asked.names_title(passage)]
    return {f"best_{name}": value for name, value in own_features(asked, best).items() if name != "length"} | {
        "rerank": scores[0],
        "rerank_lead": scores[0] - scores[1],
        "best_sentence": max((asked.share(roots(sentence)) for sentence in sentences(best.text)), default=0),
        "another_adds": max((link["adds"] for link in links), default=0),
        "title_linked": any(link["title_mentioned"] or link["title_mentions_back"] for link in links),
        "titles_named": len({passage.title_key for passage in named}),
        "has_link": any(find_link(question, passage.title, passage.text) for passage in [best, *named[:2]]),
        "question_length": asked.length,
        "question_names": len(asked.names),
        "name_share": asked.share(asked.name_roots),
        "clauses": len(_CLAUSE.findall(question)),
        "descriptions": len(re.findall(r"\b(?:the|this|an?) [a-z]|['’]s\b", question)),
        "asks": bool(re.search(r"\?\s*$|\b(?:what|which|who|when|where)\b", question, re.IGNORECASE)),
        "personal": bool(re.search(r"\b(?:I|[Mm]y|me|[Ww]e|our|you|your)\b(?! [A-Z])", question)),
    }


def depth_features(question: str, members: Sequence[Member], relevance: Sequence[float]) -> Features:
    """Signs, after a hop, that a needed passage is still missing."""
    asked = question_profile(question)
    ordered = sorted(zip(relevance, members, strict=True), key=lambda pair: -pair[0])
    chances = [chance for chance, _ in ordered] + [0.0] * 4
    likely = [member for chance, member in ordered[:4] if chance > 0.3] or [ordered[0][1]]
    reached = [member for member in likely if member.lead and not member.followed]
    return {f"relevance_{place}": chances[place] for place in range(4)} | {
        "relevance_total": sum(chances),
        "covered": asked.share(frozenset[str]().union(*(profile(member.item).roots for member in likely))),
        "best_hop": max((member.hop.get("hop", UNSCORED) for member in likely), default=UNSCORED),
        "unfollowed": max((chance for chance, member in ordered if not member.followed), default=0),
        "link_remains": any(
            member.lead and find_link(member.lead.question, member.item.title, member.item.text) for member in reached
        ),
        "question_length": asked.length,
        "descriptions": len(re.findall(r"\b(?:the|this|an?) [a-z]|['’]s\b", question)),
        "depth": max(member.depth for member in members),
    }
