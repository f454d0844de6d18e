"""Compare the evidence with the whole request, need by need. Cheap checks come before any reading."""

import re
from itertools import zip_longest

from citehop.answering.comparing import compare, find_sides, look_up, side_statuses
from citehop.answering.reading import read_answer
from citehop.answering.records.matching import match_records, wish_among_records
from citehop.answering.referents import read_through_referent, referent_in
from citehop.answering.survey import SCORE_FLOOR, Survey, survey
from citehop.core.calibration import Calibration
from citehop.core.moves import Need
from citehop.core.state import RunState
from citehop.core.verdicts import Finding, NeedStatus, Verdict
from citehop.encoders.suite import Encoders
from citehop.judge.onward import onward_need
from citehop.judge.record_needs import share_named, tool_results, with_records
from citehop.questions.chains import find_link
from citehop.questions.comparisons import Comparison
from citehop.questions.inquiry import Inquiry, inquiry_in
from citehop.questions.requests import action_of
from citehop.text.fields import mentions
from citehop.text.terms import share_found

_RELEVANT = -3.0


class Coverage:
    def __init__(self, state: RunState, encoders: Encoders, threshold: float) -> None:
        self._state, self._encoders, self._threshold = state, encoders, threshold
        self._tuned = state.request.calibration or Calibration()
        self._reads = state.request.mode == "ask"

    def verdict(self) -> Verdict:
        verdict = self._own_verdict()
        stated = [self._status(need, self._survey(need.text)) for need in self._state.stated_needs]
        needs = [*verdict.needs, *stated]
        if self._state.request.other_tools:
            own, embedder = list(verdict.needs), self._encoders.embedder
            needs = [*with_records(own, self._state, embedder), *with_records(stated, self._state, embedder)]
            needs = list(map(self._qualified, needs))
            onward = filter(None, (onward_need(status, self._state) for status in needs))
            needs = [*needs, *(self._status(need, self._survey(need.text)) for need in onward)]
            needs = needs if self._by_builtin else list(map(self._with_records, needs))
            needs = [_without_link(status, needs) for status in needs]
        return verdict.model_copy(update={"needs": tuple(needs)})

    @property
    def _by_builtin(self) -> bool:
        move = self._state.steps[-1].move
        return move.planner == "builtin" and not move.head_start

    def _qualified(self, status: NeedStatus) -> NeedStatus:
        """A part may leave out what another says, such as the plan. A tool's arguments show which words those are."""
        need, request = status.need, self._state.request
        if status.state != "open" or need.kind != "fact" or action_of(need.text, request.write_tools):
            return status
        said = " ".join([request.question, *self._state.replies])
        results = [result for result in tool_results(self._state) if not share_named(need.text, result)]
        given = dict.fromkeys(v for r in results for v in r.call.arguments.values() if isinstance(v, str))
        best = [member.item for member in self._survey(need.text).members[:2]] if given else []
        for value in (v for v in given if mentions(said, v) and any(mentions(item.text, v) for item in best)):
            # As the passage puts it: "gold" is "gold customers" there.
            phrases = (re.search(rf"\b{re.escape(value)}(?: [a-z]{{3,20}}s\b)?", i.text, re.IGNORECASE) for i in best)
            phrase = next((value + found[0][len(value) :] for found in phrases if found), value)
            text = f"{need.text.rstrip('?')} for {phrase}?"
            if phrase != value and (match := re.search(r"\bI\b", need.text)):
                text = f"{need.text[: match.start()]}{phrase}{need.text[match.end() :]}"
            narrowed = need.model_copy(update={"text": text})
            if (found := self._status(narrowed, self._survey(narrowed.text))).state == "covered":
                return found.model_copy(update={"need": need})
        return status

    def _with_records(self, status: NeedStatus) -> NeedStatus:
        """A tool's record covers a need if the call and its result between them speak of most of it."""
        is_action = action_of(status.need.text, self._state.request.write_tools)
        for result in self._state.results if status.state == "open" and status.need.kind != "constraint" else ():
            about = f"{result.call.name} {result.call.arguments}"
            if not is_action and any(
                item.doc_id is None and share_found(status.need.text, f"{about} {item.text}") >= 0.6
                for item in result.evidence
            ):
                return NeedStatus(need=status.need, state="covered")
        return status

    def _own_verdict(self) -> Verdict:
        inquiry = inquiry_in(self._state)
        if any(share_named(inquiry.question, result) > 0.5 for result in tool_results(self._state)) and (
            self._by_builtin or not self._state.searches
        ):
            return self._parts(inquiry)  # it only looked like a wish or a comparison: a tool takes it as it stands
        if inquiry.comparison:
            return self._comparison(inquiry.comparison, self._survey(inquiry.question, several=True))
        wish = inquiry.wish or wish_among_records(inquiry, self._state, self._encoders)
        if wish and self._reads and (found := self._survey(inquiry.question)).members:
            return match_records(wish, found, self._state, self._encoders, self._nothing_left)
        return self._parts(inquiry)

    @property
    def _nothing_left(self) -> bool:
        """No source is untried. The builtin planner calls whatever tool fits before it stops; a model may not."""
        return not self._state.untried_sources and (self._by_builtin or not self._state.request.other_tools)

    def _survey(self, question: str, several: bool = False) -> Survey:
        return survey(question, self._state, self._encoders.reranker, several)

    def _can_go_on(self) -> bool:
        """Whether another hop could still run. If not, what is here has to be read now."""
        state, limits = self._state, self._state.request.limits
        fresh = any(result.new for result in state.steps[-1].results)
        return fresh and len(state.searches) < limits.searches and len(state.steps) + 2 <= limits.steps

    def _parts(self, inquiry: Inquiry) -> Verdict:
        statuses: list[NeedStatus] = []
        rankings = []
        for number in range(len(inquiry.parts)):
            previous = statuses[-1] if statuses else None
            known = (
                previous.finding.short_answer if previous and previous.finding and previous.state == "covered" else None
            )
            after = (previous.need.id,) if previous and inquiry.depends_on_previous(number) else ()
            need = Need(id=f"n{number + 1}", text=inquiry.worded(number, known), after=after)
            found = self._survey(need.text)
            statuses += self._chain(need, found)
            rankings.append(list(found.relevance.items()))
        relevance: dict[str, float] = {}
        for handle, chance in (pair for tier in zip_longest(*rankings) for pair in tier if pair):
            relevance.setdefault(handle, round(chance, 4))
        return Verdict(needs=tuple(statuses), relevance=relevance)

    def _chain(self, need: Need, found: Survey) -> list[NeedStatus]:
        """The need, after the link that leads to it if there is one."""
        if not found.chained:
            return [self._status(need, found)]
        links = (find_link(need.text, member.item.title, member.item.text) for member in found.members[:3])
        text = next((link.phrase for link in links if link), "what the question refers to")
        link = Need(id=f"{need.id}a", text=text, kind="link", after=need.after)
        status = self._status(need.model_copy(update={"after": (link.id,)}), found)
        hopped = any(member.followed for member in found.members)
        if status.state == "covered" or (hopped and found.of(found.members[:2][-1]) > 0.3):
            return [NeedStatus(need=link, state="covered"), status]
        return [NeedStatus(need=link, state="open", reason="it has not been identified"), status]

    def _status(self, need: Need, found: Survey) -> NeedStatus:
        if not found.members:
            searched = any(result.outcome == "ok" for result in self._state.searches)
            return NeedStatus(
                need=need, state="open", reason="nothing was found" if searched else "no passage was retrieved"
            )
        if found.leads and self._can_go_on():
            return NeedStatus(need=need, state="open", reason="the passages lead further", leads=found.leads)
        best = found.members[0].item
        floor = self._tuned.floors.get(best.source, SCORE_FLOOR)
        if found.best_score < floor and share_found(need.text, f"{best.label} {best.text}") < 0.5:
            # A page of many subjects scores low as a whole, although one of its sentences may answer.
            worth_a_look = self._reads and found.practical and best.source not in self._tuned.floors
            finding = read_answer(found, self._encoders) if worth_a_look else None
            if finding and finding.probability >= self._threshold:
                return self._settled(need, finding)
            if self._exhausted(need):
                return NeedStatus(need=need, state="no_source", reason="no connected source speaks of this")
            return NeedStatus(need=need, state="open", reason="no passage is relevant")
        if self._reads:
            return self._read(need, found)
        if found.best_score > _RELEVANT and not found.leads:
            return NeedStatus(need=need, state="covered")
        return NeedStatus(need=need, state="open", reason="no passage is clearly relevant")

    def _read(self, need: Need, found: Survey) -> NeedStatus:
        """Once a description has been put to a name, what is lacking is asked for by that name."""
        referent = referent_in(found, self._encoders)
        status = self._settled(need, read_through_referent(found, referent, self._survey, self._encoders))
        searched = {result.call.arguments.get("query") for result in self._state.searches}
        if referent and status.state == "open" and referent.question not in searched and self._can_go_on():
            return status.model_copy(update={"need": need.model_copy(update={"text": referent.question})})
        return status

    def _exhausted(self, need: Need) -> bool:
        """It has been searched for in its own words and again in a later turn, and there is no other tool to try."""
        state = self._state
        earlier = [result.call.arguments.get("query") for step in state.steps[:-1] for result in step.results]
        searched_again = any(result.is_search and result.outcome == "ok" for result in state.steps[-1].results)
        return need.text in earlier and searched_again and self._nothing_left

    def _settled(self, need: Need, finding: Finding | None) -> NeedStatus:
        if finding and finding.conflict:
            return NeedStatus(need=need, state="conflict", reason=finding.conflict, finding=finding)
        source = self._state.evidence[finding.excerpts[-1].evidence].source if finding and finding.excerpts else ""
        if finding and finding.probability >= self._tuned.thresholds.get(source, self._threshold):
            return NeedStatus(need=need, state="covered", finding=finding)
        return NeedStatus(need=need, state="open", reason="no passage clearly states this", finding=finding)

    def _comparison(self, comparison: Comparison, found: Survey) -> Verdict:
        sides = find_sides(comparison, found)
        statuses = side_statuses(comparison, sides)
        relevance = {handle: round(chance, 4) for handle, chance in found.relevance.items()}
        if self._reads and not any(status.leads for status in statuses):
            need = Need(id="n3", text=found.question, after=("n1", "n2"))
            facts = [look_up(comparison, side, self._encoders) for side in sides]
            outcome = self._settled(need, compare(comparison, sides, facts, found))
            lacking = {comparison.about(side.option) for side, fact in zip(sides, facts, strict=True) if not fact}
            open_side = {"state": "open", "reason": "no passage clearly states this"}
            statuses = [s.model_copy(update=open_side) if s.need.text in lacking else s for s in statuses] + [outcome]
        return Verdict(needs=tuple(statuses), relevance=relevance)


def _without_link(status: NeedStatus, statuses: list[NeedStatus]) -> NeedStatus:
    """A link that only led to a need which a tool has met is no longer wanted."""
    met = (s for s in statuses if s.finding and s.finding.kind in ("record", "write"))
    if status.need.kind == "link" and any(status.need.id in other.need.after for other in met):
        return NeedStatus(need=status.need, state="covered")
    return status
