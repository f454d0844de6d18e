"""Whether evidence supports a claim: figures and names must agree, and the rest must follow."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby, pairwise

from citehop.answering.scope import out_of_scope
from citehop.core.moves import DraftClaim
from citehop.core.results import ClaimVerdict
from citehop.encoders.entailment import Entailment
from citehop.judge.checks.alterations import alteration_signals, unknown_name
from citehop.judge.checks.arithmetic import only_works_out
from citehop.judge.checks.conditions import broken_condition
from citehop.judge.checks.figures import check_figures
from citehop.ranking.fitted import Features, predict
from citehop.ranking.profiles import roots
from citehop.text.markup import plain
from citehop.text.quantities import quantities, same_amount
from citehop.text.sentences import OPENING_VERDICT, clauses, sentences
from citehop.text.spellings import in_units_of, with_24_hour_times
from citehop.text.terms import NEGATION, terms, words

_WHOLE = 700
_GATHERED = 4
_SURE = 0.9
_LONGEST_SENTENCE = 600
MOST_SENTENCES = 200


@dataclass(frozen=True)
class Source:
    """One cited text."""

    text: str
    label: str = ""


@dataclass(frozen=True)
class Support:
    score: float
    problem: str | None = None
    signals: Features = field(default_factory=dict)

    @property
    def verdict(self) -> ClaimVerdict:
        return "supported" if self.supported else "unverified" if self.signals else "refuted"

    @property
    def supported(self) -> bool:
        return self.problem is None


@dataclass(frozen=True)
class _Line:
    source: Source
    text: str
    roots: frozenset[str]


class SupportChecker:
    def __init__(self, entailment: Entailment, today: date, question: str = "") -> None:
        self._entailment, self._today, self._question = entailment, today, question

    def check_claim(self, claim: DraftClaim, sources: Sequence[Source]) -> Support:
        return self.check(claim.text, sources) if claim.asserts else Support(1)

    def check(self, claim: str, sources: Sequence[Source]) -> Support:
        """A claim of several sentences is as well supported as its weakest."""
        lines = [
            _Line(source, piece, roots(piece))
            for source in sources
            for sentence in sentences(with_24_hour_times(source.text))
            for piece in re.findall(rf"\S.{{0,{_LONGEST_SENTENCE}}}(?!\S)", " ".join(sentence.split()))
        ]
        parts = [
            part
            for part in _statements(
                re.sub(r" ?\[\d{1,3}\]", "", OPENING_VERDICT.sub("", with_24_hour_times(plain(claim))))
            )
            if words(part)
        ]
        if not lines or not parts:
            return Support(0, "there is nothing to check it against" if parts else "it says nothing")
        return min(
            (self._check(part, sources, lines) for part in parts), key=lambda found: (found.supported, found.score)
        )

    def _check(self, claim: str, sources: Sequence[Source], lines: list[_Line]) -> Support:
        if any(claim.casefold().rstrip(".") == line.text.casefold().rstrip(".") for line in lines):
            return Support(1)
        if len(lines) > MOST_SENTENCES:
            sources, lines = _nearest(claim, lines)
        whole = "\n\n".join(f"{source.label}\n\n{source.text}" for source in sources)
        figures = check_figures(claim, whole, self._question, self._today)
        if figures.wrong:
            return Support(0, f'the evidence does not give "{figures.wrong[0]}"')
        if name := unknown_name(claim, f"{whole} {self._question} {self._today:%A %B}"):
            return Support(0, f'the evidence does not mention "{name}"')
        for clause in clauses(claim):
            if other := misplaced_figure(clause, clause, sources):
                return Support(0, f'the evidence gives that figure for "{other}"')
        if problem := broken_condition(claim, _under_questions(lines)):
            return Support(0, problem)
        signals = self._signals(in_units_of(whole, claim), lines, whole) | {"derived": bool(figures.derived)}
        score = predict("support", [signals])[0]
        if figures.derived and only_works_out(claim, f"{whole} {self._question}") and not signals["polarity_differs"]:
            score = max(score, 0.6)  # entailment models cannot do arithmetic, and that part has been checked
        return Support(score, None if score >= 0.5 else "the evidence does not say so", signals)

    def _signals(self, claim: str, lines: list[_Line], whole: str) -> Features:
        wanted = roots(claim)
        closest = max(range(len(lines)), key=lambda at: len(wanted & lines[at].roots))
        gathered = _covering(wanted, lines)
        nearby = list(range(max(closest - 1, 0), closest + 1))
        selections = [list(range(len(lines)))] if len(whole) < _WHOLE else [sorted({*gathered, *nearby})]
        premises = list(dict.fromkeys(_premise(lines, chosen) for chosen in [gathered, *selections, [closest]]))
        inferences = self._entailment.infer([(premise, claim) for premise in premises[:2]])
        if max(inferences).entailed < _SURE:
            inferences += self._entailment.infer([(premise, claim) for premise in premises[2:]])
        best, worded = max(inferences), frozenset(root for root in wanted if not quantities(root)) or wanted

        def share(text: str) -> float:
            return len(worded & roots(text)) / (len(worded) or 1)

        headed = [f"{line.source.label} {line.text}" for line in lines]
        return alteration_signals(claim, headed) | {
            "entailed": best.entailed,
            "entailed_least": min(inferences).entailed,
            "contradicted": inferences[0].contradicted,
            "contradicted_least": min(inference.contradicted for inference in inferences),
            "covered": share(whole),
            "covered_nearby": share(premises[0]),
            "covered_with_question": share(f"{whole} {self._question}"),
            "uncovered": len(worded - roots(whole)),
            "covered_closest": share(lines[closest].text),
            "covered_pairs": _share_of_pairs(claim, whole),
            "length": len(wanted),
            "lines": len(lines),
            "polarity_differs": bool(NEGATION.search(claim)) != bool(NEGATION.search(lines[closest].text)),
            "negation_added": len(NEGATION.findall(claim)) > len(NEGATION.findall(premises[0])),
        }


def misplaced_figure(asked: str, claim: str, sources: Sequence[Source]) -> str | None:
    """What the evidence gives the claim's figures for, if everywhere that is something other than `asked`."""
    verdicts = [
        out_of_scope(asked, sentence, source.text, source.label)
        for source in sources
        for sentence in sentences(source.text)
        if any(same_amount(ours, theirs) for ours in quantities(claim) for theirs in quantities(sentence))
    ]
    return verdicts[0] if verdicts and all(verdicts) else None


def _under_questions(lines: list[_Line]) -> list[str]:
    """Their texts, each source's after its heading if that is a question."""
    texts = []
    for source, own in groupby(lines, key=lambda line: line.source):
        heading = source.label.rpartition(" > ")[2]
        texts += [heading] * heading.endswith("?") + [line.text for line in own]
    return texts


def _nearest(claim: str, lines: list[_Line]) -> tuple[list[Source], list[_Line]]:
    """The part of long evidence that shares most with the claim. The scope check compares every pair of sentences."""
    wanted = roots(claim)
    best = heapq.nlargest(MOST_SENTENCES, range(len(lines)), key=lambda at: len(wanted & lines[at].roots))
    kept = [lines[at] for at in sorted(best)]
    by_source = groupby(kept, lambda line: line.source)
    return [Source("\n\n".join(line.text for line in own), source.label) for source, own in by_source], kept


def _statements(claim: str) -> list[str]:
    """Its sentences. A list's lead-in stays with its first item, and a scrap with the sentence after it."""
    parts: list[str] = []
    for sentence in sentences(claim):
        sentence = re.sub(r"^(?:[-+*]|\d{1,3}[.)]) ", "", sentence)
        if parts and (parts[-1].endswith(":") or len(parts[-1].split()) < 3):
            parts[-1] += f" {sentence}"
        else:
            parts.append(sentence)
    return parts


def _share_of_pairs(claim: str, evidence: str) -> float:
    """Neighbouring terms that are neighbours in the evidence too."""
    pairs = set(pairwise(terms(claim)))
    return len(pairs.intersection(pairwise(terms(evidence)))) / (len(pairs) or 1)


def _covering(wanted: frozenset[str], lines: list[_Line]) -> list[int]:
    """The few lines that between them hold most of the claim, in their own order."""
    chosen: list[int] = []
    while len(chosen) < _GATHERED:
        best = max(range(len(lines)), key=lambda at: (len(wanted & lines[at].roots), -len(lines[at].text)))
        if chosen and not wanted & lines[best].roots:
            break
        chosen.append(best)
        wanted -= lines[best].roots
    return sorted(chosen)


def _premise(lines: list[_Line], chosen: list[int]) -> str:
    parts, source = [], None
    for line in (lines[at] for at in chosen):
        parts.append(
            f"{line.source.label}: {line.text}" if line.source is not source and line.source.label else line.text
        )
        source = line.source
    return " ".join(parts)
