"""Which read-only tool fits a need, and with what arguments. What is not certain is asked, never guessed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from pydantic import JsonValue

from citehop.core.events import ToolFinished
from citehop.core.moves import ToolCall
from citehop.core.protocols import ToolSpec
from citehop.core.state import RunState
from citehop.encoders.embedder import Embedder
from citehop.planners.builtin.binding import Reading, read
from citehop.planners.builtin.parameters import Parameter, parameters_of
from citehop.questions.grammar import as_statement, is_how_to
from citehop.questions.inquiry import inquiry_of
from citehop.questions.requests import asks_permission, topics
from citehop.text.effects import may_change
from citehop.text.fields import Leaf, leaves, mentions, with_its_item
from citehop.text.markup import plain
from citehop.text.names import names_lacking
from citehop.text.sentences import sentences
from citehop.text.terms import spaced, term_set

_NEAR = 0.2
_CLOSE = 0.4
_MOST_CALLS = 6
_CHOICES_NAMED = 8
_QUERY = frozenset({"q", "query", "search", "keywords", "question"})
_OWNED = re.compile(r"(?!how\b).*?\b(?:my|our) ((?:[\w-]+ ?){1,2})", re.IGNORECASE)
_ALL_OF_THEM = re.compile(r"\b(?:and|versus|vs|than|compare|each|both|cheaper)\b|\b(?:which|more|less)\b.* or ", re.I)


@dataclass
class Fit:
    """One tool, against one need."""

    tool: ToolSpec
    nearness: float
    values: dict[str, list[JsonValue]] = field(default_factory=dict)
    missing: list[Parameter] = field(default_factory=list)
    required: int = 0
    anchors: int = 0
    """How many arguments the need's own words give."""
    guessed: bool = False
    """One of them is only a word in a likely place."""
    constrained: bool = False
    """One of them is more than free text, which any name would fill."""
    identified: bool = False
    """One of them is an identifier in this tool's own format, or is labelled as one."""
    hinted: bool = False
    """Something weaker points here: "my booking", "Ana's", an identifier elsewhere, or another tool's need of it."""
    owned: bool = False
    """The need speaks of "my" one of the things that it looks up."""
    unplaced: bool = False
    """The need names something that no argument takes, so it may be among the results."""
    derived: bool = False
    """One came from the evidence."""
    shared: int = 0
    """The need's other terms that the tool's description has."""
    stray: int = 0
    """And those that it lacks."""

    @property
    def on_topic(self) -> bool:
        return bool(self.shared) or self.identified or self.nearness >= _NEAR or (self.anchors > 0 and not self.stray)

    @property
    def plain(self) -> bool:
        """So clearly meant that the documents need not be tried first."""
        if not self.on_topic or not self.required:
            return False
        if self.guessed and not self.identified and (self.stray or not self.shared):
            return False
        if self.anchors and self.stray and not (self.constrained or self.identified or self.shared):
            return False
        if self.missing:
            return (self.identified or (self.anchors > 1 and self.shared > 0)) and self.stray <= 1
        if self.identified or self.derived or 2 * self.anchors > self.required:
            return True
        return self.shared > 0 and not self.stray and not self.anchors

    @property
    def personal(self) -> bool:
        """It asks for a field of the asker's own record, which no document can hold."""
        return self.owned and self.shared > 1 and not self.stray and any(one.is_code for one in self.missing)

    @property
    def likely(self) -> bool:
        """Worth a call or a question, once the documents have failed."""
        described = self.shared > self.stray or (self.shared > 0 and self.nearness >= _CLOSE and not self.missing)
        half_given = self.on_topic and self.anchors > 0 and 2 * self.anchors >= self.required
        all_given = self.anchors >= max(self.required, 2)
        # The less there is to go on, the fewer of the need's words may be left unexplained.
        if self.guessed:
            given = half_given and self.stray <= 1
        elif self.missing or not self.on_topic:
            given = (half_given or all_given) and (self.shared > 0 or self.stray <= 2)
        else:
            given = half_given
        return self.plain or described or self.hinted or given

    @property
    def merit(self) -> float:
        signs = self.shared + self.anchors - self.guessed + self.identified + self.hinted + self.derived
        return self.nearness + 0.2 * signs - 0.15 * len(self.missing)

    @property
    def calls(self) -> list[ToolCall]:
        rows = () if self.missing else product(*self.values.values())
        return [ToolCall(name=self.tool.name, arguments=dict(zip(self.values, row, strict=True))) for row in rows]

    @property
    def question(self) -> ToolCall:
        wanted = []
        for parameter in self.missing:
            choices = [str(choice) for choice in self.values.get(parameter.name) or parameter.choices]
            listed = f" ({', '.join(choices[:-1])} or {choices[-1]})" if 1 < len(choices) <= _CHOICES_NAMED else ""
            counted = parameter.kind == "number" and parameter.words.endswith("s")
            wanted.append(f"{'how many' if counted else 'which' if listed else 'what'} {parameter.words}{listed}")
        text = re.sub(r"[!?\n]|\.(?!\S)", "", " and ".join(wanted))[:360]
        return ToolCall(name="ask_user", arguments={"question": f"{text[0].upper()}{text[1:]} do you mean?"})


class ToolChooser:
    def __init__(self, tools: Sequence[ToolSpec], state: RunState, embedder: Embedder | None) -> None:
        reads = [tool for tool in tools if tool.name in state.request.other_tools and not tool.is_write]
        # A bare function counts as a read, so one whose author forgot to say otherwise is left alone.
        self._tools = [tool for tool in reads if not may_change(tool)]
        self._state, self._embedder = state, embedder

    def fits(self, need: str) -> list[Fit]:
        """Best first."""
        fits = [self._fit(tool, need) for tool in self._tools]
        fits = [fit for fit in fits if not any(_has_a_better_claim(other, fit) for other in fits if other is not fit)]
        for fit in fits:
            fit.hinted |= any(_could_feed(fit, other) for other in fits)
        fits = sorted((fit for fit in fits if fit.likely), key=lambda fit: (not fit.plain, -fit.merit))
        if is_how_to(need):
            return [fit for fit in fits if fit.identified]
        if asks_permission(need):
            return [fit for fit in fits if fit.identified or (fit.shared and fit.anchors)]
        return fits

    def _nearness(self, need: str, tool: ToolSpec) -> float:
        if not self._embedder:
            return 0
        described = self._embedder.embed_query(f"{spaced(tool.name)}. {tool.description[:400]}")
        return float(self._embedder.embed_query(need) @ described)

    def _fit(self, tool: ToolSpec, need: str) -> Fit:
        request, parameters = self._state.request, parameters_of(tool)
        labels = frozenset(term for parameter in parameters for term in parameter.terms)
        described = _terms(tool)

        def reading(text: str) -> Reading:
            return read(text, parameters, described | labels, request.today)

        own, fit = reading(need), Fit(tool, self._nearness(need, tool))
        rest = topics(reading(inquiry_of(request).with_topic(need)).rest)
        # "For three hours" goes with a value, and says nothing of what is asked about it.
        rest -= labels if own.values else set()
        fit.shared, stray = len(rest & described), rest - described - labels
        earlier = [message.content for message in reversed(request.history[-12:]) if message.role == "user"]
        context = [reading(text).values for text in (request.question, *earlier)]
        fit.guessed = bool(own.guessed)
        fit.owned = bool((owned := _OWNED.match(need)) and term_set(owned[1]) & term_set(spaced(tool.name)))
        fit.hinted = fit.owned
        for parameter in parameters:
            values, settled = own.values.get(parameter.name, []), False
            fit.anchors += bool(values)
            fit.constrained |= bool(values) and parameter.kind != "text"
            fit.identified |= any(_identifies(parameter, value, need) for value in values)
            fit.hinted |= parameter.kind == "pattern" and parameter.name in context[0]
            fit.hinted |= "name" in parameter.terms and any(_is_a_person(str(value), need) for value in values)
            if replied := self._replied(parameter, parameters):
                values, settled = replied, True
            if not values and not parameter.required and len(inquiry_of(request).parts) == 1:
                values = context[0].get(parameter.name, [])  # from the background, as in "I am insured."
            elif not values and parameter.required:
                values = self._from_passages(parameter, need, stray) or self._from_records(parameter, need)
                fit.derived |= bool(values)
                values = values or next((found[parameter.name] for found in context if parameter.name in found), [])
                values = values or ([need] if parameter.name in _QUERY else [])
                values = values or (parameter.choices if len(parameter.choices) == 1 else [])
            elif values:
                settled = settled or bool(_ALL_OF_THEM.search(need))
            if values:
                fit.values[parameter.name] = [list(values)] if parameter.many else values
            several = len(values) > 1 and not parameter.many
            if (parameter.required and not values) or (several and (not settled or len(fit.calls) > _MOST_CALLS)):
                fit.missing.append(parameter)
        varying = [parameter for parameter in parameters if len(fit.values.get(parameter.name, ())) > 1]
        if len(varying) > 1:  # which value goes with which is not plain
            fit.missing += [parameter for parameter in varying if parameter not in fit.missing]
        fit.required = sum(parameter.required for parameter in parameters) or fit.anchors
        fit.stray = len(stray)
        fit.unplaced = bool(names_lacking(need, f"{fit.values} {spaced(tool.name)} {tool.description}"))
        if fit.unplaced and as_statement(need) and not any(parameter.required for parameter in parameters):
            fit.values = {}  # "Is Ana's order late?" is not settled by a list of the late ones
        return fit

    def _replied(self, parameter: Parameter, parameters: list[Parameter]) -> list[JsonValue]:
        """From the last reply that gives it. A bare reply is read against what was asked for."""
        for result in reversed(self._state.results):
            if not result.reply:
                continue
            asked = [one for one in parameters if one.words in (result.question or "").lower()]
            among = asked if parameter in asked else [one for one in parameters if one.kind in ("choice", "pattern")]
            if values := read(result.reply, among, frozenset(), self._state.request.today).values.get(parameter.name):
                return values
            if asked == [parameter] and parameter.kind == "text" and len(result.reply.split()) <= 3:
                return [result.reply.strip(" .!")]
        return []

    def _from_passages(self, parameter: Parameter, need: str, stray: frozenset[str]) -> list[JsonValue]:
        """The one choice that the documents describe as the need does: "the plan that suits students"."""
        if not parameter.terms & term_set(need):
            return []
        scores = [0] * len(parameter.choices)
        for item in self._state.evidence.values():
            for sentence in sentences(plain(item.text)) if item.doc_id is not None and scores else ():
                for text in (sentence, item.section):
                    if named := [at for at, choice in enumerate(parameter.choices) if mentions(text, choice)]:
                        denied = len(named) > 1 or re.search(r"\b(?:not|never|no)\b|n['’]t", sentence)
                        scores[named[0]] = max(scores[named[0]], 0 if denied else len(stray & topics(sentence)))
                        break
        best = max(scores, default=0)
        return [parameter.choices[scores.index(best)]] if best and scores.count(best) == 1 else []

    def _from_records(self, parameter: Parameter, need: str) -> list[JsonValue]:
        """The values of the fields that have this parameter's name, apart from those that only echo a call."""
        found: list[JsonValue] = []
        for result in self._state.results:
            for leaf in _fields_for(need, result):
                name = term_set(leaf.name)
                name |= term_set(spaced(result.call.name)) if leaf.name in ("id", "name") else set()
                typed = isinstance(leaf.value, str if parameter.type == "string" else int | float)
                allowed = not parameter.choices or leaf.value in parameter.choices
                is_new = leaf.value not in [*found, *result.call.arguments.values()]
                if parameter.terms and parameter.terms <= name and typed and allowed and is_new:
                    found.append(leaf.value)
        return found


def _fields_for(need: str, result: ToolFinished) -> Iterator[Leaf]:
    """Of a list, only the items that have the need's names."""
    call = f"{spaced(result.call.name)} {result.call.arguments}"
    for record in (leaves(item) for item in result.evidence if item.doc_id is None):
        for leaf in record:
            if not (leaf.item and names_lacking(need, f"{call} {with_its_item(leaf, record)}")):
                yield leaf


def _identifies(parameter: Parameter, value: JsonValue, need: str) -> bool:
    """By its format, or by the word before it: "pet 7" for `pet_id`."""
    label = re.search(rf"(\w+) (?:number |no\.? |id |#)?{re.escape(str(value))}(?!\w)", need)
    labelled = label and term_set(label[1]) & parameter.subject and any(map(str.isdigit, str(value)))
    return parameter.kind == "pattern" or bool(labelled and (parameter.is_code or parameter.kind == "text"))


def _is_a_person(name: str, need: str) -> bool:
    return (" " in name and name.istitle()) or f"{name}'s" in need.replace("’", "'")


def _has_a_better_claim(other: Fit, fit: Fit) -> bool:
    """A value in one tool's format or among its choices is not free text for another: a flight is not a city."""
    for theirs in parameters_of(other.tool):
        claimed = other.values.get(theirs.name, []) if theirs.kind in ("pattern", "choice") else []
        for ours in parameters_of(fit.tool):
            related = ours.terms & theirs.terms or ours.subject & _terms(other.tool) or ours.name in _QUERY
            taken = any(value in claimed for value in fit.values.get(ours.name, ()))
            if ours.kind == "text" and taken and not related and (theirs.kind == "pattern" or fit.guessed):
                return True
    return False


def _could_feed(fit: Fit, other: Fit) -> bool:
    """Whether it can look up, by a name in the need, the identifier that a fitting tool lacks."""
    lacking = frozenset(term for parameter in other.missing if parameter.is_code for term in parameter.subject)
    ready = (fit.anchors > 0 or fit.unplaced) and not fit.missing and not fit.guessed
    return ready and other.shared > 0 and bool(lacking & term_set(spaced(fit.tool.name)))


def _terms(tool: ToolSpec) -> frozenset[str]:
    return topics(f"{spaced(tool.name)} {tool.description}")
