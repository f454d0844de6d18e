"""Read a request against a table. What a field holds is a condition, and the rest is looked for in the prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from citehop.answering.records.conditions import Meanings, mentions_in
from citehop.answering.records.hops import hop_through, row_titled, titles_in
from citehop.answering.records.kinds import could_be_kind, is_in_a_name, is_kind
from citehop.answering.records.prose import is_audience, role_points_to
from citehop.answering.records.values import FEW_VALUES, Mention, column_terms, field_called
from citehop.answering.tables.ordering import order_in
from citehop.core.tables import Condition, Constraint, Hop, Reading
from citehop.encoders.suite import Encoders
from citehop.questions.wishes import BOUNDARIES, Wish, parse_wish
from citehop.tables.table import TITLE, Table

_NAMES_A_FIELD = 0.4


@dataclass
class _Reader:
    wish: Wish
    table: Table
    encoders: Encoders
    used: set[int] = field(default_factory=set)
    found: dict[int, Constraint] = field(default_factory=dict)
    """By the place of their last words."""
    starts: dict[int, int] = field(default_factory=dict)
    hops: list[Hop] = field(default_factory=list)

    def add(self, first: int, last: int, constraint: Constraint) -> None:
        self.used.update(range(first, last + 1))
        self.found[last], self.starts[last] = constraint, first


def read_request(question: str, table: Table, meanings: Meanings, encoders: Encoders) -> Reading | None:
    """None if it does not ask for records of this table."""
    if not table.size:
        return None
    if not (wish := parse_wish(question)):
        return None
    reader, embedder = _Reader(wish, table, encoders), encoders.embedder
    named = _follow_descriptions(reader)
    sort, limit, spans = order_in(wish.text, table, embedder) or (None, None, [])
    ordering = [at for at, word in enumerate(wish.words) if any(s < word.end and word.start < e for s, e in spans)]
    reader.used.update(ordering)
    free = [at for at, word in enumerate(wish.words) if word.is_content and at not in reader.used]
    nouns = [at for at in free if not wish.is_capitalised(at) and is_kind(wish.words[at], table, embedder)]
    mentions = mentions_in(wish, table, embedder, meanings, reader.used, nouns)
    for mention in mentions:
        _add_mention(reader, mention)
    nouns = [at for at in nouns if at not in reader.used]
    head = _head(wish, reader.used, nouns)
    asks_more = mentions or any(word.key == "about" for word in wish.words[head:])
    if asks_more and not nouns and head not in reader.used and could_be_kind(wish.words[head], table, embedder):
        nouns = [head]
    reader.used.update(nouns)
    reader.used.update(_joining_words(reader, mentions, head))
    is_request = wish.seeks or any(at <= head for at in nouns) or any(head in one.places for one in mentions)
    is_request = is_request or (bool(mentions) and head in reader.used and mentions[0].first < head)
    is_request = is_request or (bool(mentions or sort) and is_in_a_name(wish.words[head], table))
    if not is_request or (not wish.seeks and any(reader.used.isdisjoint(places) for places in named)):
        return None
    for first, last in _leftovers(reader, head):
        reader.add(first, last, _in_prose(reader, first, last, head))
    noun = wish.words[nouns[0]].text if nouns else ""
    constraints = list(_worded(reader, head, noun))
    if ordering:
        text = wish.quoted(ordering[0], ordering[-1])
        constraints.append(Constraint(text=text, need=f"{text} {noun}".strip(), kind="order"))
    is_one = wish.seeks and not wish.words[head].key.endswith("s")
    return Reading(constraints=constraints, noun=noun, several=not is_one, sort=sort, limit=limit, hops=reader.hops)


def _follow_descriptions(reader: _Reader) -> list[range]:
    """The titles that the request names for their own sake are returned."""
    wish, table, named = reader.wish, reader.table, []
    for places, row in titles_in(wish, table):
        hopped = hop_through(wish, places, row, table, reader.encoders.reader)
        if not hopped:
            named.append(places)
            continue
        described, role, hop = hopped
        reader.hops.append(hop)
        holder = TITLE if row_titled(hop.name, table) is not None else None
        holder = holder or next((name for name in table.cells if column_terms(role) & column_terms(name)), None)
        if holder and hop.name:
            value = hop.name if holder == TITLE else table.column(holder).cell(row)
            constraint = Constraint(text="", kind="field", conditions=[Condition(field=holder, op="in", value=value)])
        else:
            constraint = Constraint(text="", kind="name", sought=hop.name, role=role)
        reader.add(described[0], described[-1], constraint)
    return named


def _add_mention(reader: _Reader, mention: Mention) -> None:
    """A name that a field holds may be meant in another role: one who acts in some may have directed others."""
    wish, table, condition = reader.wish, reader.table, mention.conditions[0]
    column = table.column(condition.field) if condition.field in table.cells else None
    is_name = column is not None and column.kind == "text" and len(column.shown) > FEW_VALUES
    role = _role_before(wish, mention.first)
    if column and is_name and role and not condition.negated and not role_points_to(role, column, table):
        sought = wish.quoted(mention.first, mention.last)
        reader.add(mention.first, mention.last, Constraint(text="", kind="name", sought=sought, role=role))
        return
    is_list = column is not None and column.is_list
    is_tag = is_list and not is_name and not condition.negated
    constraint = Constraint(
        text="",
        kind="tag" if is_tag else "field",
        conditions=mention.conditions,
        any_of=mention.any_of,
        of_a_list=is_list,
    )
    reader.add(mention.first, mention.last, constraint)


def _role_before(wish: Wish, at: int) -> str:
    """The verb of "directed by X"."""
    is_passive = at > 1 and wish.words[at - 1].key == "by" and wish.words[at - 2].is_participle
    return wish.words[at - 2].key if is_passive and wish.words[at - 2].is_content else ""


def _head(wish: Wish, used: set[int], nouns: list[int]) -> int:
    """The last word of the opening noun phrase."""
    first = next((at for at, word in enumerate(wish.words) if word.is_content or at in used), 0)
    if nouns and BOUNDARIES.isdisjoint(word.key for word in wish.words[first : nouns[0]]):
        return nouns[0]
    for at in range(first, len(wish.words) - 1):
        following = wish.words[at + 1]
        is_new_phrase = (not following.is_content and following.key not in ("and", "or", "s")) or (
            following.is_participle and at in used and at + 1 not in used
        )
        if wish.gap_before(at + 1) != "-" and (is_new_phrase and not {at, at + 1} <= used):
            return at
    return len(wish.words) - 1


def _joining_words(reader: _Reader, mentions: list[Mention], head: int) -> Iterator[int]:
    """Those that only tie a condition to its record: the field's name, or a verb such as "released" or "weighs"."""
    wish, embedder = reader.wish, reader.encoders.embedder
    for mention in mentions:
        fields = [condition.field for condition in mention.conditions]
        for step, edge in ((-1, mention.first), (1, mention.last)):
            for distance, at in enumerate(_free_words(reader, edge, step)):
                word = wish.words[at]
                is_named = any(word.stem in column_terms(name) for name in fields) or _are_initials(word.key, fields)
                before = wish.words[at - 1].key if at else "who"
                opens_clause = at - 1 == head or before in ("that", "which", "who", "and", "but", "t", "not")
                is_verb = word.text.islower() and (word.is_participle or (opens_clause and not word.key.endswith("ss")))
                leads_in = step < 0 and not distance and is_verb and (at > head or (not at and word.key.endswith("ed")))
                trails = step > 0 and at == edge + 1 and word.key.endswith("ed") and at <= head
                is_near = not distance and field_called(word.key, fields, embedder, _NAMES_A_FIELD)
                if (wish.is_capitalised(at) and not is_named) or not (is_named or leads_in or trails or is_near):
                    break
                yield at
    if len(wish.words) > 1 and wish.words[-2].key in ("can", "could"):  # "that a child can use"
        yield len(wish.words) - 1
    fields = list(reader.table.cells)
    yield from (at for at, word in enumerate(wish.words) if word.text.islower() and _is_only_a_field(word.stem, fields))


def _are_initials(word: str, fields: list[str]) -> bool:
    return any(word == "".join(part[0] for part in re.findall(r"[a-z]+", name.lower())) for name in fields)


def _is_only_a_field(term: str, fields: list[str]) -> bool:
    return any(column_terms(name) == {term} for name in fields)


def _free_words(reader: _Reader, edge: int, step: int) -> Iterator[int]:
    """The content words on one side of a condition, as far as the next thing that is accounted for."""
    wish = reader.wish
    for at in range(edge + step, len(wish.words) if step > 0 else -1, step):
        is_subject = any(word.key == "about" for word in wish.words[max(at - 3, 0) : at + 1])
        if at in reader.used or is_subject or "," in wish.gap_before(max(at, at - step)):
            return
        if wish.words[at].is_content:
            yield at


def _leftovers(reader: _Reader, head: int) -> Iterator[tuple[int, int]]:
    """The first and last content word of each phrase that nothing accounts for."""
    wish, phrase, phrases, in_subject = reader.wish, 0, {}, False
    for at, word in enumerate(wish.words):
        is_cut = at in reader.used or "," in wish.gap_before(at) or at == head + 1
        is_joint = word.key in ("with", "without", "for", "that", "which", "but", "not", "about")
        is_joint |= not in_subject and (word.key in ("and", "near", "on", "in", "by", "from", "at") or at <= head)
        # Before the noun, "time travel" is one thing and "quiet, cheap" are two.
        stays = 0 < at <= head and wish.is_capitalised(at) == wish.is_capitalised(at - 1) and word.is_content
        is_hyphenated = wish.gap_before(at) == "-" and at - 1 in phrases
        if (is_cut or (is_joint and not stays)) and not (is_hyphenated and at not in reader.used):
            phrase, in_subject = phrase + 1, word.key == "about"
        if word.is_content and at not in reader.used:
            phrases[at] = phrase
    for _, places in groupby(phrases, phrases.__getitem__):
        own = list(places)
        yield own[0], own[-1]


def _in_prose(reader: _Reader, first: int, last: int, head: int) -> Constraint:
    wish, role = reader.wish, ""
    negated = wish.negation_before(first, frozenset([head])) is not None
    lead = {word.key for word in wish.words[max(first - 3, 0) : first]}
    if last > first > head and wish.words[first].is_participle and "about" not in lead:
        first = next(at for at in range(first + 1, last + 1) if wish.words[at].is_content)
    sought = wish.quoted(first, last)
    if all(wish.is_capitalised(at) or wish.words[at].text.isdigit() for at in (first, last)):
        return Constraint(text="", kind="name", sought=sought, role=role or _role_before(wish, first), negated=negated)
    if "about" in lead:
        return Constraint(text="", kind="topic", sought=sought, negated=negated)
    is_meant = is_audience(wish.words[last].key, reader.encoders.embedder)
    return Constraint(text="", kind="audience" if is_meant else "feature", sought=sought, negated=negated)


def _worded(reader: _Reader, head: int, noun: str) -> Iterator[Constraint]:
    """Each in the request's words, with those that lead in to it. What follows the noun comes first."""
    wish, ends = reader.wish, sorted(reader.found)
    worded: list[tuple[bool, Constraint]] = []
    for before, last in zip([-1, *ends], ends, strict=False):
        first = reader.starts[last]
        if first > head:
            first = max(before, head) + 1
            while (
                wish.words[first].key in ("and", "but", "that", "which", "is", "are", "was", "were")
                and first < reader.starts[last]
            ):
                first += 1
        text = wish.quoted(first, last)
        text = text if all(text != one.text for _, one in worded) else f"{text} ({len(worded) + 1})"
        need = f"{noun} {text}" if last > head else f"{text} {noun}"
        worded.append((last <= head, reader.found[last].model_copy(update={"text": text, "need": need.strip()})))
    return (constraint for _, constraint in sorted(worded, key=lambda pair: pair[0]))
