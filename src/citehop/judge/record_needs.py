"""Which needs the tools' records cover, and with which fields.

No labelled set covers this, so the probabilities are rules of thumb and are marked uncalibrated.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from citehop.answering.records.listings import is_about_others
from citehop.core.events import ToolFinished
from citehop.core.records import Evidence
from citehop.core.state import RunState
from citehop.core.verdicts import Excerpt, Finding, NeedStatus
from citehop.encoders.embedder import Embedder
from citehop.judge.checks.writes import deed_status
from citehop.questions.grammar import as_statement, wanted_type
from citehop.questions.inquiry import inquiry_of
from citehop.questions.requests import action_of, asks_permission, topics
from citehop.text.fields import Leaf, field_name, leaves, mentions, naming, walk, with_its_item
from citehop.text.markup import plain
from citehop.text.names import names, names_lacking
from citehop.text.quantities import dates, quantities, unit_of, without_figures
from citehop.text.sentences import sentence_spans
from citehop.text.terms import spaced, term_set, words

_BY_NAME, _BY_MEANING = 0.75, 0.65
_SYNONYM, _NEAR, _FAINT = 0.45, 0.33, 0.2
"""How near in meaning a field must be: to a noun that is asked for, to other words, and as the only kind that fits."""
_MOST_SHOWN = 8
_MOST_COMPARED = 30
_BOOKKEEPING = re.compile(r"/(?:hint|truncated|total_found|at_least|errors?(?:/.*)?)")
_CODE = re.compile(r"\b[A-Z]{1,8}-?\d{2,18}\b")
_FOCUS = re.compile(
    r"(?:what|which) (?!is |are |was |were )([\w -]{1,40}?) (?:is|are|was|were|does|do|did|has|have|will)\b"
    r"|wh(?:at|o)(?:['’]s| is| was) the ([\w -]{1,40}?) (?:of|for|on|in)\b"
    r"|wh(?:at|o)(?:['’]s| is| was) [\w -]{1,60}['’]s ([\w -]{1,40})\??$",
    re.IGNORECASE,
)
_KINDS = term_set("time day date kind type sort")
_WHEN = term_set("today tonight tomorrow yesterday monday tuesday wednesday thursday friday saturday sunday")


@dataclass(frozen=True)
class _Answer:
    """What one record has to say to one need."""

    excerpts: tuple[Excerpt, ...]
    probability: float
    named: float
    """The share of the call's arguments that the need gives or leads to."""
    stray: int
    """The need's terms that nothing accounts for."""


def tool_results(state: RunState) -> list[ToolFinished]:
    return [result for result in state.results if result.call.name in state.request.other_tools and not result.write]


def share_named(text: str, result: ToolFinished) -> float:
    arguments = walk(dict(result.call.arguments)) if result.call.arguments else ()
    given = [mentions(text, value) or _implies(text, field_name(pointer), value) for pointer, value in arguments]
    return sum(given) / len(given) if given else 0


def _implies(text: str, name: str, value: JsonValue) -> bool:
    """In other words or units: "tomorrow" for a date, or "1.75 m" for a height in cm."""
    if isinstance(value, str):
        return bool((dates(value) or term_set(value) & _WHEN) and (dates(text) or term_set(text) & _WHEN))
    units = filter(None, map(unit_of, name.split()))
    amounts = [(dimension, value * size) for dimension, size in units if isinstance(value, int | float)]
    return any(q.dimension == ours and math.isclose(q.value, size) for q in quantities(text) for ours, size in amounts)


def with_records(statuses: Sequence[NeedStatus], state: RunState, embedder: Embedder) -> list[NeedStatus]:
    """A live record outranks the documents for the need that it fits best, and for any that names all its arguments."""
    actions = {s.need.id for s in statuses if action_of(s.need.text, state.request.write_tools)}
    asking = [s.need for s in statuses if s.need.kind == "fact" and s.need.id not in actions]
    inquiry = inquiry_of(state.request)
    asking = [need.model_copy(update={"text": inquiry.with_topic(need.text)}) for need in asking]
    found: dict[str, list[_Answer]] = {need.id: [] for need in asking}
    failed: dict[str, str] = {}
    for result in tool_results(state):
        if result.outcome != "ok":
            meant = [need for need in asking if share_named(need.text, result) > 0.5 or len(asking) == 1]
            failed |= {need.id: result.error or f"{result.call.name} failed" for need in meant if result.ran}
        for item in (item for item in result.evidence if item.doc_id is None):
            answers = {need.id: a for need in asking if (a := _answer(need.text, item, result, state, embedder))}
            best = max(((a.named, -a.stray) for a in answers.values()), default=None)
            for need_id, answer in answers.items():
                if answer.named == 1 or ((answer.named, -answer.stray) == best and (answer.named or answer.stray < 2)):
                    found[need_id].append(answer)
    return [
        deed_status(status, state)
        if status.need.id in actions
        else _revised(status, found.get(status.need.id, []), failed.get(status.need.id), state)
        for status in statuses
    ]


def _revised(status: NeedStatus, answers: list[_Answer], failure: str | None, state: RunState) -> NeedStatus:
    if not answers:
        searched = any(result.call.arguments.get("query") == status.need.text for result in state.searches)
        figured = without_figures(status.need.text) != status.need.text
        # A passage that only looks like an answer must not stand in for the live value.
        if failure and (status.state != "covered" or not searched or figured):
            return NeedStatus(need=status.need, state="open", reason=failure)
        return status
    best = max((answer.probability, -answer.stray) for answer in answers)
    answers = [answer for answer in answers if answer.probability == best[0]]
    excerpts = tuple(dict.fromkeys(excerpt for answer in answers for excerpt in answer.excerpts))
    finding = Finding(kind="record", excerpts=excerpts, probability=best[0])
    if failure and not any(answer.named == 1 for answer in answers if len(answers) > 1):
        retried = tool_results(state)[-1].outcome == "ok" and state.steps[-1].move.planner != "builtin"
        if not retried:
            return NeedStatus(need=status.need, state="conflict", reason=failure, finding=finding)
    return NeedStatus(need=status.need, state="covered", finding=finding)


def _answer(need: str, item: Evidence, result: ToolFinished, state: RunState, embedder: Embedder) -> _Answer | None:
    arguments = result.call.arguments
    given = [value for _, value in walk(dict(arguments))] if arguments else []
    every = leaves(item)
    fields = [leaf for leaf in every if not _BOOKKEEPING.fullmatch(leaf.pointer)]
    fields = [leaf for leaf in fields if leaf.item or isinstance(leaf.value, bool) or leaf.value not in given]
    siblings = [other.call.arguments for other in state.results if other.call.name == result.call.name]
    about = " ".join([*map(spaced, arguments), *(str(value) for one in siblings for value in one.values())])
    asked = topics(without_figures(need)) - topics(about) - _WHEN - {w for w in term_set(need) if w[0].isdigit()}
    bridges, explained = _bridges(need, asked, result, state)
    asked -= explained
    codes = _CODE.findall(need)
    if codes and not bridges and not any(mentions(f"{given} {item.text}", code) for code in codes):
        return None
    named = min(share_named(need, result) + len(bridges) / (len(given) or 1), 1)
    tool = topics(spaced(result.call.name))
    mentioned = [leaf for leaf in fields if leaf.item and isinstance(leaf.value, str) and mentions(need, leaf.value)]
    mentioned = [leaf for leaf in mentioned if leaf.value not in given]
    # In "Is Ana's order late?", the name picks the item, and "late" is what is asked of it.
    if listed := [leaf for leaf in mentioned if mentions(" ".join(names(need)), leaf.value)] or mentioned:
        fields = [leaf for leaf in fields if leaf.item in {one.item for one in listed}]
        asked -= topics(" ".join(str(leaf.value) for leaf in mentioned))
    if not (listed or bridges) and is_about_others(need, result.call.name, f"{given} {item.text}", fields, state):
        return None
    chosen, probability = _by_name(need, asked - tool or asked, fields), _BY_NAME
    stray = asked - tool - topics(" ".join(leaf.name for leaf in chosen))
    focus = topics(match[match.lastindex or 0]) & asked - _KINDS if (match := _FOCUS.match(need)) else frozenset()
    on_its_subject = bool(asked & tool) and (len(stray) < 2 or (named == 1 and len(fields) == 1))
    if focus and focus <= stray and not any(focus & topics(str(leaf.value)) for leaf in chosen):
        # In "What colour is the car?", a field that only has "car" in its name is no answer.
        chosen = _by_meaning(need, focus, fields, result.call.name, embedder, _SYNONYM) if named > 0.5 or chosen else []
        probability = _BY_MEANING
    elif not chosen and (not stray or on_its_subject) and (named or asked & tool):
        chosen, probability = _by_name(need, asked, fields) or _whole(fields), _BY_MEANING
    elif not chosen and named > 0.5 and not asks_permission(need):
        chosen, probability = _by_meaning(need, stray, fields, result.call.name, embedder, _NEAR), _BY_MEANING
    if any(leaf.item for leaf in chosen) or (chosen and not listed and any(leaf.item for leaf in fields)):
        counts = [leaf for leaf in every if leaf.pointer in ("/total_found", "/at_least", "/truncated") and leaf.value]
        only_a_count = counts and probability == _BY_MEANING and not listed and need.lower().startswith("how many")
        chosen = counts[:1] if only_a_count else chosen[:_MOST_SHOWN] + counts
    chosen = [*_introducing(chosen, listed, fields), *chosen]
    excerpts = [Excerpt(evidence=item.handle, start=leaf.span[0], end=leaf.span[1]) for leaf in chosen]
    return _Answer((*bridges, *excerpts), probability, named, len(stray)) if chosen else None


def _introducing(chosen: list[Leaf], listed: list[Leaf], fields: list[Leaf]) -> list[Leaf]:
    """The fields by which the need picked an item, where the answer calls that item something else."""
    heads = {one.item: naming([leaf for leaf in fields if leaf.item == one.item]) for one in listed}
    picked = (one for one in listed if any(leaf.item == one.item for leaf in chosen))
    return [one for one in picked if heads[one.item] not in (one, *chosen) and one not in chosen]


def _by_name(need: str, asked: frozenset[str], fields: list[Leaf]) -> list[Leaf]:
    """The fields whose names the need uses. Of several that share a word, those that add nothing to it, or else all."""

    def terms(leaf: Leaf) -> frozenset[str]:
        own = leaf.name.removeprefix("items ")
        return topics(own) | ({"price"} if re.search(r"\b(?:cents|amount|converted|result)\b", own) else set())

    def adds_nothing(word: str) -> bool:
        return topics(word) <= asked or word == "items" or bool(unit_of(word))

    chosen: list[Leaf] = []
    for term in sorted(asked):
        having = [leaf for leaf in fields if term in terms(leaf)]
        # A rate is a price only where the record has no other, or the need asks for it.
        having = [leaf for leaf in having if "rate" not in leaf.name.split() or "rate" in words(need)] or having
        ranks = [(len(terms(leaf) & asked), all(map(adds_nothing, leaf.name.split()))) for leaf in having]
        chosen += [leaf for leaf, rank in zip(having, ranks, strict=True) if rank == max(ranks)]
    by_value = [f for f in fields if isinstance(f.value, str) and not f.item and asked & topics(f.value)]
    if as_statement(need) and not any(isinstance(leaf.value, bool) for leaf in chosen):
        # "Was it approved?" is settled by the status, and not by the approver.
        chosen += [leaf for leaf in fields if (chosen or by_value) and "status" in topics(leaf.name) and not leaf.item]
    chosen = [leaf for leaf in fields if leaf in (chosen or by_value)]
    return _of_the_wanted_type(need, chosen) or ([] if wanted_type(need) == "date" else chosen)


def _of_the_wanted_type(need: str, fields: list[Leaf]) -> list[Leaf]:
    match wanted_type(need):
        case "date":
            return [leaf for leaf in fields if _is_date(leaf)]
        case "number":
            return [leaf for leaf in fields if isinstance(leaf.value, int | float) and not isinstance(leaf.value, bool)]
        case "person" | "place":
            return [leaf for leaf in fields if isinstance(leaf.value, str) and not _is_date(leaf)]
    return fields


def _is_date(leaf: Leaf) -> bool:
    return isinstance(leaf.value, str) and bool(dates(leaf.value) or re.search(r"\d:\d\d", leaf.value))


def _whole(fields: list[Leaf]) -> list[Leaf]:
    items = dict.fromkeys(leaf.item for leaf in fields if leaf.item)
    heads = [naming([leaf for leaf in fields if leaf.item == item]) for item in list(items)[:_MOST_SHOWN]]
    return [*(leaf for leaf in fields if not leaf.item and not leaf.name.endswith("currency")), *heads][:_MOST_SHOWN]


def _by_meaning(
    need: str, stray: frozenset[str], fields: list[Leaf], tool: str, embedder: Embedder, least: float
) -> list[Leaf]:
    wanted = wanted_type(need)
    fields = [leaf for leaf in _of_the_wanted_type(need, fields) if not leaf.name.endswith("currency")][:_MOST_COMPARED]
    asked = embedder.embed_query(" ".join(word for word in words(need) if topics(word) & stray))
    texts = [(leaf.name, f"{leaf.name} {str(leaf.value)[:80]}") for leaf in fields]
    nearness = [max(float(asked @ embedder.embed_query(text)) for text in pair) for pair in texts]
    best = max(nearness, default=0)
    if float(asked @ embedder.embed_query(spaced(tool))) >= max(best, least):
        return _whole(fields)
    typed = len(stray) < 2 and (wanted == "date" or (wanted == "number" and len(fields) == 1))
    if best < (_FAINT if typed else least):
        return []
    return [leaf for leaf, near in zip(fields, nearness, strict=True) if near > best - 0.05][:3]


def _bridges(
    need: str, asked: frozenset[str], result: ToolFinished, state: RunState
) -> tuple[list[Excerpt], frozenset[str]]:
    """Where each argument that the user never gave was found, and the need's terms that led there."""
    request = state.request
    said = " ".join([*(m.content for m in request.history if m.role == "user"), request.question, *state.replies])
    earlier = state.results[: state.results.index(result)]
    bridges, explained = [], frozenset[str]()
    for value in (value for value in result.call.arguments.values() if not mentions(said, value)):
        options = []
        for source, item in ((one, item) for one in earlier for item in one.evidence):
            if item.doc_id is None:
                record, call = leaves(item), f"{spaced(source.call.name)} {source.call.arguments}"
                spans = [
                    leaf.span
                    for leaf in record
                    if leaf.value == value
                    and (share_named(need, source) or (leaf.item and names_lacking(need, call)))
                    and not (leaf.item and names_lacking(need, f"{call} {with_its_item(leaf, record)}"))
                ]
                options += [(100, item, span, topics(spaced(source.call.name))) for span in spans]
            elif isinstance(value, str) and mentions(f"{item.section} {item.text}", value):
                for span in sentence_spans(item.text):
                    sentence = plain(item.text[slice(*span)])
                    if (shared := asked & topics(sentence) - {"price"}) and mentions(
                        f"{item.section} {sentence}", value
                    ):
                        options.append((len(shared), item, span, shared))
        if options:
            _, item, (start, end), shared = max(options, key=lambda option: option[0])
            bridges.append(Excerpt(evidence=item.handle, start=start, end=end))
            explained |= shared
    return bridges, explained
