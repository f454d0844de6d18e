"""From an answer in Markdown, with markers such as [e1], to claims that can be checked."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from citehop.core.moves import Cite, Draft, DraftClaim, Gap
from citehop.planners.llm.document import MARKER, Block, Item, Piece, blocks_in

_SHORT_ANSWER = re.compile(
    r"(?:^|(?<=[.\]] ))[ \t*_]{0,6}short answer[*_]{0,2}:[ *_]{0,4}(.*)\Z", re.IGNORECASE | re.MULTILINE
)
_DECLINE = re.compile(
    r"(?:(?:sorry|unfortunately|however|i['’]m sorry|(?:as for|regarding) [^,]{1,60}),? (?:but )?)?"
    r"(?:i(?: can['’]?t| cannot| could ?n['’o]t| do ?n['’o]t| did ?n['’o]t|(?: am|['’]m| was) (?:not able|unable) to)"
    r" (?:tell|find|know|answer|determine|say|confirm|have (?:enough|any|that))"
    r"|i(?: am|['’]m) (?:not sure|unsure)|unsure"
    r"|the (?:\w+ )?(?:sources?|docs|documents?|documentation|evidence|policy) do(?:es)? ?n['’o]t"
    r" (?:say|mention|specify|state|cover|settle))\b"
    r"(?:(?!\b(?:but|however|though|although)\b)[^;:])*",
    re.IGNORECASE,
)
_AFTER_A_FENCE = re.compile(r"^([ \t]*+)(`{3,}+) ?(?=\[(?:e\d|user))", re.MULTILINE)


def parse_answer(text: str, question: str = "") -> Draft:
    """The last line may give a short answer, as the prompt asks. It is no part of the document."""
    text = _AFTER_A_FENCE.sub(r"\1\2\n\1", text.strip())  # a marker on its line would keep the fence open
    short = _SHORT_ANSWER.search(text)
    document = (text[: short.start()].rstrip() or short[1]) if short else text
    claims = [claim for _, claim in claims_in(blocks_in(document))]
    gaps = [
        Gap(need=question or claim.text, reason=claim.text)
        for claim in claims
        if not claim.asserts and _declines(claim.text)
    ]
    said = MARKER.sub(lambda found: "" if found["handles"] else found[0], short[1]).strip(" .*_") if short else ""
    stands = said and any(claim.asserts for claim in claims) and not _declines(said)
    return Draft(claims=tuple(claims), short_answer=said if stands else None, gaps=tuple(gaps), document=document)


def claims_in(blocks: list[Block]) -> Iterator[tuple[Piece, DraftClaim]]:
    """One with no marker has the cites of its paragraph, or else of its lead-in, or else of the whole reply."""
    leads = _leads(blocks)
    shared = {block: _cites([block]) for block in blocks}
    for before, block in pairwise(blocks):
        if block.kind == "sources":  # markers on a line of their own are those of what they follow
            table = leads.get(before, before) if before.kind == "row" else before
            shared[table] += shared[block]
    everything = _cites(blocks)
    for block in blocks:
        lead = leads.get(block)
        around = shared[block] or (lead and (shared[lead] or shared.get(leads.get(lead, lead)))) or everything
        for piece in block.pieces if block.kind != "sources" else ():
            yield (
                piece,
                DraftClaim(
                    text=piece.text,
                    cites=piece.cites or tuple(dict.fromkeys(around)),
                    lead_in=lead.pieces[-1].text.lstrip("# ") if lead else "",
                    asserts=_asserts(piece, block),
                    has_marker=bool(piece.markers),
                ),
            )


def _leads(blocks: list[Block]) -> dict[Block, Block]:
    """What each block is read under. The nearest wins."""
    leads: dict[Block, Block] = {}
    openers: dict[tuple[Item, ...], Block] = {}
    for before, block in zip([None, *blocks], blocks, strict=False):
        if block.items and block.kind == "prose":
            openers.setdefault(block.items, block)
        parent = openers.get(block.items[:-1])
        if block.kind == "code" and before and before.kind == "prose":
            leads[block] = before
        elif parent and (block not in leads or leads[block].span < parent.span):
            leads[block] = parent
        leads |= dict.fromkeys(block.under, block)
    return leads


def _cites(blocks: Iterable[Block]) -> tuple[Cite, ...]:
    """Without their quotes, which were given for other words."""
    handles = (cite.evidence for block in blocks for piece in block.pieces for cite in piece.cites)
    return tuple(Cite(evidence=handle) for handle in dict.fromkeys(handles))


def _declines(sentence: str) -> bool:
    return all(map(_DECLINE.fullmatch, sentence.split("; ")))


def _asserts(piece: Piece, block: Block) -> bool:
    introduces = piece is block.pieces[-1] and any(other.kind not in ("sources", "rule") for other in block.under)
    if block.kind in ("code", "row"):
        return True
    declines = not piece.markers and _declines(piece.text)
    return not (introduces or declines or piece.ending in ("?", "？", "؟"))
