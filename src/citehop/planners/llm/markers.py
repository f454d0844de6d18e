"""From an answer in plain text, with markers such as [e1], to claims that can be checked."""

import re

from citehop.core.moves import Cite, Draft, DraftClaim, Gap
from citehop.text.sentences import OPENING_VERDICT, sentence_spans
from citehop.text.terms import WORD, term_set

_HANDLE = r"(?:e\d{1,6}|user)"
_MARKER = re.compile(
    rf""" ?[\[【(](?P<handles>{_HANDLE}(?:(?:[,;] ?| and | ){_HANDLE}){{0,20}})"""
    r"""(?::? ["“](?P<quote>[^\n]{1,1000}?)["”])?[\]】)]""",
    re.IGNORECASE,
)
_SHORT_ANSWER = re.compile(
    r"(?:^|(?<=[.\]] ))[ \t*_]{0,6}short answer[*_]{0,2}:[ *_]{0,4}(.*)$", re.IGNORECASE | re.MULTILINE
)
_DECLINE = re.compile(
    r"(?:(?:sorry|unfortunately|however|i['’]m sorry),? (?:but )?)?"
    r"(?:i(?: can['’]?t| cannot| could ?n['’o]t| do ?n['’o]t| did ?n['’o]t|(?: am|['’]m| was) (?:not able|unable) to)"
    r" (?:tell|find|know|answer|determine|say|confirm|have (?:enough|any|that))"
    r"|i(?: am|['’]m) (?:not sure|unsure)|unsure"
    r"|the (?:\w+ )?(?:sources?|documents?|evidence) do(?:es)? ?n['’o]t (?:say|mention|specify|state|cover|settle))\b"
    r"(?:(?!\b(?:but|however|though|although)\b)[^;:])*",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:(?:hello|hi|hey|good (?:morning|afternoon|evening)|thanks|thank you|you['’]re welcome|goodbye|sure|of course)"
    r"(?: there)?[,!.]? ?)*(?:(?:how|what) (?:can|may) i (?:help|assist|do for) ?(?:you)?(?: with)?(?: today)?)?\W*",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"(?:(?:please )?let me know if|(?:i )?hope (?:this|that) helps|is there anything else|feel free to ask"
    r"|i(?: am|['’]m) (?:the|your|an?) (?:\w+ ){0,3}assistant)[a-z ,'’]{0,50}[.!?]?",
    re.IGNORECASE,
)
_SOURCES_LINE = re.compile(
    r"\n{1,3}[ \t*_]{0,6}(?:sources?|references?|citations?)[*_]{0,2}:[ *_]{0,4}(?=\[)", re.IGNORECASE
)
_LIST_ITEM = re.compile(r"(?:[-+*]|\d{1,3}[.)]) ")


def parse_answer(text: str, question: str = "") -> Draft:
    """A sentence with no marker shares the nearest one in its paragraph. Declines and greetings are not claims."""
    short = _SHORT_ANSWER.search(text)
    short_answer = _MARKER.sub("", short[1]).strip(" .*_") if short else None
    body = _SOURCES_LINE.sub(" ", _SHORT_ANSWER.sub("", text)).strip() or (short[1] if short else "")
    claims: list[DraftClaim] = []
    gaps, remarks, lead_in = [], [], ""
    for paragraph in re.split(r"\n\s*\n", body):
        parts = _sentences(paragraph)
        for at, (sentence, cites) in enumerate(parts):
            if _DECLINE.fullmatch(sentence) and not cites:
                gaps.append(Gap(need=question or sentence, reason=sentence))
            elif _COURTESY.fullmatch(sentence) or _SIGN_OFF.fullmatch(sentence):
                remarks.append(sentence)
            elif sentence.endswith("?") and term_set(sentence) <= term_set(question):
                continue  # it only echoes the question
            elif (
                sentence.endswith(":") or sentence.startswith("#") or OPENING_VERDICT.fullmatch(sentence)
            ) and not cites:
                lead_in += f"{sentence.lstrip('# ')} "
            else:
                nearest = (found for _, found in [*parts[at:], *reversed(parts[:at])] if found)
                joint = f"{lead_in.strip()}\n" if lead_in and _LIST_ITEM.match(sentence) else lead_in
                claims.append(DraftClaim(text=joint + sentence, cites=next(nearest, ())))
                lead_in = ""
    if lead_in:
        claims.append(DraftClaim(text=lead_in.strip()))
    if short_answer and (not claims or _DECLINE.fullmatch(short_answer)):
        short_answer = None
    remark = " ".join(remarks) if not claims and not gaps else ""
    return Draft(claims=tuple(claims), short_answer=short_answer or None, gaps=tuple(gaps), remark=remark)


def _sentences(paragraph: str) -> list[tuple[str, tuple[Cite, ...]]]:
    """A marker belongs to the sentence that it stands in or directly after."""
    bare, position = "", 0
    markers: list[tuple[int, Cite]] = []
    for marker in _MARKER.finditer(paragraph):
        bare, position = bare + paragraph[position : marker.start()], marker.end()
        handles = re.findall(_HANDLE, marker["handles"].lower())
        markers += [(len(bare), Cite(evidence=handle, quote=marker["quote"])) for handle in handles]
    bare += paragraph[position:]
    spans = [span for span in sentence_spans(bare) if WORD.search(bare, *span)]
    cites: list[list[Cite]] = [[] for _ in spans]
    for offset, cite in markers if spans else ():
        cites[max(sum(start < offset for start, _ in spans) - 1, 0)].append(cite)
    return [(bare[slice(*span)], tuple(dict.fromkeys(found))) for span, found in zip(spans, cites, strict=True)]
