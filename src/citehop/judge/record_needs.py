"""Which needs the tools' records cover, and with which fields.

No labelled set covers this, so the probabilities are rules of thumb and are marked uncalibrated.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from citehop.core.events import ToolFinished
from citehop.core.records import Evidence
from citehop.core.state import RunState
from citehop.core.verdicts import Excerpt, Finding, NeedStatus
from citehop.encoders.embedder import Embedder
from citehop.judge.deeds import deed_status
from citehop.language.fields import Leaf, leaves, mentions, naming, walk
from citehop.language.markup import plain
from citehop.language.quantities import dates, without_figures
from citehop.language.questions import wanted_type
from citehop.language.requests import action_of, spaced, topics
from citehop.language.sentences import sentence_spans
from citehop.language.terms import term_set, words

_BY_NAME, _BY_MEANING = 0.75, 0.65
_NEAR = 0.33
_MOST_SHOWN = 8
_MOST_COMPARED = 30
_BOOKKEEPING = re.compile(r"/(?:hint|truncated|total_found|at_least|errors?(?:/.*)?)")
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
    values = [value for _, value in walk(dict(result.call.arguments))] if result.call.arguments else []
    dated = bool(term_set(text) & _WHEN or dates(text))
    given = [mentions(text, value) or (dated and isinstance(value, str) and bool(dates(value))) for value in values]
    return sum(given) / len(given) if given else 0


def with_records(statuses: Sequence[NeedStatus], state: RunState, embedder: Embedder) -> list[NeedStatus]:
    """A live record outranks the documents for the need that it fits best, and for any that names all its arguments."""
    actions = {s.need.id for s in statuses if action_of(s.need.text, state.request.write_tools)}
    asking = [s.need for s in statuses if s.need.kind == "fact" and s.need.id not in actions]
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
    about = " ".join([*map(spaced, arguments), *map(str, given)])
    asked = topics(without_figures(need)) - topics(about) - _WHEN - {w for w in term_set(need) if w[0].isdigit()}
    bridges, explained = _bridges(need, asked, result, state)
    asked -= explained
    named = min(share_named(need, result) + len(bridges) / (len(given) or 1), 1)
    tool = topics(spaced(result.call.name))
    if listed := [leaf for leaf in fields if leaf.item and isinstance(leaf.value, str) and mentions(need, leaf.value)]:
        listed = [leaf for leaf in listed if leaf.value not in given]
        fields = [leaf for leaf in fields if not listed or leaf.item in {one.item for one in listed}]
        asked -= topics(" ".join(str(leaf.value) for leaf in listed))
    chosen, probability = _by_name(need, asked - tool or asked, fields), _BY_NAME
    stray = asked - tool - topics(" ".join(leaf.name for leaf in chosen))
    if not chosen and (not stray or (asked & tool and len(stray) < 2)) and (named or asked & tool):
        chosen, probability = _by_name(need, asked, fields) or _whole(fields), _BY_MEANING
    elif not chosen and named > 0.5:
        chosen, probability = _by_meaning(need, stray, fields, result.call.name, embedder), _BY_MEANING
    if any(leaf.item for leaf in chosen) or (chosen and not listed and any(leaf.item for leaf in fields)):
        counts = [leaf for leaf in every if leaf.pointer in ("/total_found", "/at_least", "/truncated") and leaf.value]
        chosen = chosen[:_MOST_SHOWN] + counts
    excerpts = [Excerpt(evidence=item.handle, start=leaf.span[0], end=leaf.span[1]) for leaf in chosen]
    return _Answer((*bridges, *excerpts), probability, named, len(stray)) if chosen else None


def _by_name(need: str, asked: frozenset[str], fields: list[Leaf]) -> list[Leaf]:
    """The fields whose names the need uses. Of several that share a word, those that add least to it."""

    def terms(leaf: Leaf) -> frozenset[str]:
        own = leaf.name.removeprefix("items ")
        return topics(own) | ({"price"} if re.search(r"\b(?:cents|amount|converted|result)\b", own) else set())

    chosen: list[Leaf] = []
    for term in sorted(asked):
        having = [leaf for leaf in fields if term in terms(leaf)]
        # A rate is a price only where the record has no other, or the need asks for it.
        having = [leaf for leaf in having if "rate" not in leaf.name.split() or "rate" in words(need)] or having
        ranks = [(len(terms(leaf) & asked), term in topics(leaf.name), -len(terms(leaf) - asked)) for leaf in having]
        chosen += [leaf for leaf, rank in zip(having, ranks, strict=True) if rank == max(ranks)]
    chosen = chosen or [f for f in fields if isinstance(f.value, str) and not f.item and asked & topics(f.value)]
    if wanted_type(need) == "date" and not any(_is_date(leaf) for leaf in chosen):
        return []
    return [leaf for leaf in fields if leaf in chosen]


def _is_date(leaf: Leaf) -> bool:
    return isinstance(leaf.value, str) and bool(dates(leaf.value) or re.search(r"\d:\d\d", leaf.value))


def _whole(fields: list[Leaf]) -> list[Leaf]:
    items = dict.fromkeys(leaf.item for leaf in fields if leaf.item)
    heads = [naming([leaf for leaf in fields if leaf.item == item]) for item in list(items)[:_MOST_SHOWN]]
    return [*(leaf for leaf in fields if not leaf.item and not leaf.name.endswith("currency")), *heads][:_MOST_SHOWN]


def _by_meaning(need: str, stray: frozenset[str], fields: list[Leaf], tool: str, embedder: Embedder) -> list[Leaf]:
    wanted = wanted_type(need)
    if wanted == "date":
        fields = [leaf for leaf in fields if _is_date(leaf)]
    elif wanted == "number":
        fields = [leaf for leaf in fields if isinstance(leaf.value, int | float) and not isinstance(leaf.value, bool)]
    fields = fields[:_MOST_COMPARED]
    asked = embedder.embed_query(" ".join(word for word in words(need) if term_set(word) & stray))
    texts = [(leaf.name, f"{leaf.name} {str(leaf.value)[:80]}") for leaf in fields]
    nearness = [max(float(asked @ embedder.embed_query(text)) for text in pair) for pair in texts]
    best = max(nearness, default=0)
    if float(asked @ embedder.embed_query(spaced(tool))) >= max(best, _NEAR):
        return _whole(fields)
    if best < _NEAR:
        return fields if len(fields) == 1 and wanted in ("date", "number") and len(stray) < 2 and best > 0.2 else []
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
                spans = [leaf.span for leaf in leaves(item) if leaf.value == value and share_named(need, source)]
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
