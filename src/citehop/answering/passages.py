"""Answers that are more than a few words: steps, a whole section, a list, or yes and no.

No labelled set covers these kinds, so their probabilities are rules of thumb and are marked uncalibrated.
"""

import re

from citehop.answering.procedures import STEP, is_for_another_task, is_for_the_task
from citehop.answering.scope import out_of_scope
from citehop.answering.statements import LIST
from citehop.answering.survey import Survey, is_pointer
from citehop.core.records import Evidence
from citehop.core.verdicts import Excerpt, Finding
from citehop.encoders.suite import Encoders
from citehop.questions.grammar import as_statement, is_how_to
from citehop.ranking.fitted import sigmoid
from citehop.ranking.pool import UNSCORED, Member
from citehop.ranking.profiles import question_profile, roots
from citehop.text.markup import plain, searchable
from citehop.text.sentences import Span, sentence_spans, trim
from citehop.text.terms import NEGATION, share_found, term_set

_CONSIDERED = 3
_SENTENCES_TESTED = 4
_CEILING = 0.88
_DOUBTED = 0.4
_ASKS_FOR_MANY = re.compile(r"\b(?:what|which)(?: \w+){0,3} (?:are|were)\b|^list\b", re.IGNORECASE)
_OVERVIEW = re.compile(r"(?:what(?: is| are|['’]s)|tell me about|explain|describe) (.+)", re.IGNORECASE)
DENIAL = re.compile(r"\b(?:not|no|never|cannot|closed|only|except|unsupported)\b|n['’]t\b", re.IGNORECASE)


def read_steps(found: Survey, encoders: Encoders, strictly: bool) -> Finding | None:
    """The best passage, whole, for a question that asks how to do something.

    `strictly`, it must be known to be for that task. Otherwise it is enough that it is not plainly for another.
    """
    if not is_how_to(found.question) or not (best := considered(found)):
        return None
    member = max(best, key=lambda m: m.blend + 2 * bool(STEP.search(m.item.text)))
    if strictly:
        suits = is_for_the_task(found.question, member.item, encoders)
    else:
        suits = not is_for_another_task(found.question, member.item, encoders)
    fit = _fit(found, member) * (1 if suits else _DOUBTED)
    return finding_in("steps", member, trim(member.item.text, 0, len(member.item.text)), fit)


def read_section(found: Survey) -> Finding | None:
    """For a question that asks for all that a section says."""
    topic = _OVERVIEW.fullmatch(found.question.rstrip("?. "))
    for member in considered(found):
        item = member.item
        section = item.section or item.title
        is_topic = topic and term_set(section) and term_set(topic[1]) == term_set(section)
        is_same_question = section.endswith("?") and term_set(section) == term_set(found.question)
        if is_topic or is_same_question:
            return finding_in("section", member, trim(item.text, 0, len(item.text)), 1)
    return None


def read_list(found: Survey) -> Finding | None:
    """A list, where the sentence that introduces it is what was asked for."""
    if not _ASKS_FOR_MANY.search(found.question):
        return None
    options = []
    for member in considered(found):
        item = member.item
        for listed in LIST.finditer(item.text):
            opening = [span for span in sentence_spans(item.text) if span[1] <= listed.start()][-1:]
            start = opening[0][0] if opening else listed.start()
            introduction = plain(item.text[start : listed.start()])
            fit = share_found(found.question, f"{item.label} {introduction}") * _fit(found, member)
            introduces = introduction.rstrip().endswith(":") or len(introduction.split()) < 6
            if NEGATION.search(found.question) and not NEGATION.search(f"{item.section} {introduction}"):
                continue
            if introduces and share_found(found.question, f"{item.section} {introduction}") >= 0.3:
                options.append(finding_in("list", member, trim(item.text, start, listed.end()), fit))
    return max(options, key=lambda finding: finding.probability, default=None)


def read_yes_no(found: Survey, encoders: Encoders) -> Finding | None:
    """The sentence that bears on the question, and yes or no where it entails or plainly denies it."""
    if not (statement := as_statement(found.question)):
        return None
    asked = question_profile(found.question)
    options = [(member, span) for member in considered(found) for span in _statements(member.item)]
    options.sort(key=lambda o: -asked.share(roots(_said(*o))) - 0.5 * asked.share(roots(o[0].item.label)))
    options = options[: 2 * _SENTENCES_TESTED]
    scores = encoders.reranker.score([(found.question, f"{m.item.label}\n{_said(m, span)}") for m, span in options])
    ranked = sorted(zip(scores, options, strict=True), key=lambda pair: -pair[0])[:_SENTENCES_TESTED]
    inferences = encoders.entailment.infer([(_said(*option), statement) for _, option in ranked])
    findings = []
    for (score, (member, span)), inference in zip(ranked, inferences, strict=True):
        sentence, item = _said(member, span), member.item
        covered = asked.share(roots(f"{item.label} {sentence}"))
        plain_denial = len(sentence) < 300 and DENIAL.search(sentence) and asked.share(roots(sentence)) >= 0.5
        denies = inference.contradicted > 0.8 and plain_denial
        verdict = "yes" if inference.entailed > 0.6 else "no" if denies else None
        fit = max(inference) * sigmoid(score / 2 + 3) if verdict else 0.65 * covered * sigmoid(score / 2 + 1)
        if not out_of_scope(found.question, sentence, plain(item.text), item.label):
            findings.append(finding_in("yes_no", member, span, fit, verdict))
    return max(findings, key=lambda finding: finding.probability, default=None)


def considered(found: Survey, count: int = _CONSIDERED) -> list[Member]:
    return [member for member in found.members if member.item.text.strip() and not is_pointer(member.item)][:count]


def _statements(item: Evidence) -> list[Span]:
    """Sentences, with each short list joined to the one that introduces it."""
    spans = [span for span in sentence_spans(item.text) if item.text[span[1] - 1] != "?"]
    for listed in LIST.finditer(item.text):
        if opening := [span for span in spans if span[1] <= listed.start()][-1:]:
            whole = trim(item.text, opening[0][0], listed.end())
            spans += [whole] if whole[1] - whole[0] < 500 else []
    return spans


def _said(member: Member, span: Span) -> str:
    return plain(member.item.text[slice(*span)])


def _fit(found: Survey, member: Member) -> float:
    covered = question_profile(found.question).share(roots(searchable(member.item)))
    return sigmoid(member.direct.get("rerank", UNSCORED) / 2 + 4 * covered - 1.5)


def finding_in(kind: str, member: Member, span: Span, fit: float, short_answer: str | None = None) -> Finding:
    excerpt = Excerpt(evidence=member.item.handle, start=span[0], end=span[1])
    return Finding(kind=kind, short_answer=short_answer, excerpts=(excerpt,), probability=round(_CEILING * fit, 4))
