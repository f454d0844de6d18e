"""Answers from practical pages, where one statement settles a question that shares few of its words.

Such a page changes subject at every sentence, so its statements are ranked and read one by one.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from citehop.answering.passages import DENIAL, considered
from citehop.answering.procedures import STEP, is_for_another_task
from citehop.answering.scope import names_a_rival, out_of_scope
from citehop.answering.statements import LIST, Statement, statements_of
from citehop.answering.survey import Survey
from citehop.answering.tables import is_named
from citehop.core.verdicts import Excerpt, Finding
from citehop.encoders.suite import Encoders
from citehop.questions.expectations import gives_another_period, lacks_expected
from citehop.questions.grammar import answer_in_place, as_addressed, as_statement, is_how_to, wanted_type
from citehop.ranking.fitted import Features, predict
from citehop.ranking.profiles import profile, question_profile, roots
from citehop.text.markup import plain
from citehop.text.ranges import gives_figure, holds_figure
from citehop.text.sentences import trim
from citehop.text.tables import Row
from citehop.text.terms import NEGATION, WORD, share_found, term_set, terms, words

_CLOSE_PASSAGE = 4.0
_CLOSE_STATEMENT = 2.0
_RANKED = 16
_READ = 2
_FLOOR = -9.5
_MISFIT_PENALTY = 3.0
_LEAST_MARGIN = -20.0
_SURE_SHARE = 0.3
_HEDGED = 0.75
_FRAMING = roots("many much long often get need happen mean use take")
_ABSENCE = re.compile(
    r"\b(?:(?:is|are|ha(?:s|ve)) no|(?:do(?:es)?(?: not|n['’]t)|no longer) (?=\w+ )\w+|cannot be) ([\w -]{1,60})\.?$"
)
_WHAT_TO_DO = re.compile(r"\bwhat (?:(?:do|should|must) (?:i|we|you)|to) do\b", re.IGNORECASE)
_NUMBERED = re.compile(r"\d{1,3}[.)] ")
_WHICH_NOT = re.compile(r"(?:which|what) (?:\w+ ){1,3}(?:are|is|do|does|can)(?: ?not|n?['’]t)\b", re.IGNORECASE)
_WHICH = re.compile(r"\b(?:next|same|following) $")
_PLAIN_REPLY = re.compile(r"(?:sorry,? )?(yes|no)[,.!]", re.IGNORECASE)


@dataclass(frozen=True)
class Candidate:
    statement: Statement
    score: float


def read_statements(found: Survey, encoders: Encoders) -> list[Finding]:
    """Most likely first."""
    ranked = _ranked(found, encoders)
    others = [c for c in ranked if _is_another_case(found.question, c.statement, [o.statement for o in ranked])]
    if others and others[0] is ranked[0]:
        # With the best match ruled out, what is left leads by default. So it must name all that was asked.
        named = question_profile(found.question).roots - _FRAMING
        ranked = [c for c in ranked if c not in others and named <= roots(c.statement.said)]
    findings = []
    for candidate in ranked[:_READ]:
        if candidate.score < max(ranked[0].score - _CLOSE_STATEMENT, _FLOOR):
            break
        if candidate in others or _is_a_step_of_another_task(found.question, candidate.statement, encoders):
            continue
        read = _confirm if as_statement(found.question) else _extract
        kind, short, signals = read(found.question, candidate.statement, encoders)
        signals |= _match(found, candidate, ranked, encoders)
        signals["lacking_unconfirmed"] = signals["lacking"] * (1 - signals.get("entailed", signals.get("decided", 0)))
        signals = {name: round(float(value), 4) for name, value in signals.items()}
        finding = Finding(
            kind=kind,
            short_answer=short,
            excerpts=(_steps(found.question, candidate) if kind == "steps" else candidate.statement.excerpt,),
            probability=round(predict("practical", [signals])[0], 4),
            calibrated=True,
            signals=signals,
        )
        is_a_guess = signals["lacking"] and _guesses_the_column(found.question, candidate.statement.row)
        findings.append(hedged(finding) if is_a_guess else finding)
    return sorted(findings, key=lambda finding: -finding.probability)


def hedged(finding: Finding) -> Finding:
    """For a reading unlike those that the weights were fitted on, which is right less often than it seems."""
    return finding.model_copy(update={"probability": min(finding.probability, _HEDGED), "calibrated": False})


def _guesses_the_column(question: str, row: Row | None) -> bool:
    """Asked for the storage, the reader is as sure of the column Memory."""
    return row is not None and len(row.header) > 2 and roots(question).isdisjoint(roots(" ".join(row.header[1:])))


def _ranked(found: Survey, encoders: Encoders) -> list[Candidate]:
    best, asked = considered(found), question_profile(found.question)
    stated = [s for m in best if m.blend > best[0].blend - _CLOSE_PASSAGE for s in statements_of(m.item)]
    options = [s for at, s in enumerate(stated) if all(s.labelled != earlier.labelled for earlier in stated[:at])]
    options = sorted(options, key=lambda statement: -asked.share(roots(statement.said)))[:_RANKED]
    scores = encoders.reranker.score([(found.question, statement.labelled) for statement in options])
    candidates = [
        Candidate(statement, score - _MISFIT_PENALTY * _is_beside_the_point(found.question, statement))
        for statement, score in zip(options, scores, strict=True)
    ]
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _is_another_case(question: str, statement: Statement, others: list[Statement]) -> bool:
    """The reranker favours the question's wording, even in a sentence about something else."""
    if (row := statement.row) and holds_figure(row, question) is False and not gives_figure(row, question):
        return True
    if _WHICH_NOT.match(question) and not NEGATION.search(statement.labelled) and LIST.search(statement.as_written):
        return True
    return gives_another_period(question, statement.said) or any(
        names_a_rival(question, statement.labelled, other.said) for other in others
    )


def _is_a_step_of_another_task(question: str, statement: Statement, encoders: Encoders) -> bool:
    is_a_step = is_how_to(question) and STEP.search(statement.as_written)
    return bool(is_a_step) and is_for_another_task(question, statement.item, encoders)


def _is_beside_the_point(question: str, statement: Statement) -> bool:
    return lacks_expected(question, statement.said) and not _rules_out(question, statement)


def _rules_out(question: str, statement: Statement) -> bool:
    """ "There is no lift" settles where the lift is, and what it carries."""
    denial = _ABSENCE.search(statement.said)
    return bool(denial and roots(denial[1]) and roots(denial[1]) <= roots(question))


def _extract(question: str, statement: Statement, encoders: Encoders) -> tuple[str, str | None, Features]:
    """The words that answer, if the reader is clear about which they are."""
    asked, context = as_addressed(question), statement.labelled
    spans = encoders.reader.read([(asked, context)])[0]
    fitting = [
        (span, text)
        for span in spans
        if words(text := _in_statement(_whole_tokens(context, span.start, span.end), statement))
        and not lacks_expected(question, text)
        and share_found(text, question) < 1
    ]
    is_a_step = _WHAT_TO_DO.search(question) and _NUMBERED.match(statement.as_written)
    kind = "steps" if is_how_to(question) or is_a_step else "span"
    if _rules_out(question, statement):
        return "span", None, {"ruled_out": 1}
    if not fitting:
        return kind, None, {kind: 1, "margin": _LEAST_MARGIN, "no_span": 1}
    span, text = fitting[0]
    inference = encoders.entailment.infer([(context.replace("\n", ": "), answer_in_place(asked, text))])[0]
    signals = {"margin": min(max(span.margin, _LEAST_MARGIN), 8), **inference._asdict()}
    is_short = kind == "span" and span.share >= _SURE_SHARE and "; " not in text
    # One step is not the short of a procedure, though a figure in it may be what was asked for.
    is_short &= wanted_type(question) != "other" or len(STEP.findall(statement.as_written)) < 2
    return kind, text if is_short else None, {kind: 1, "unsure": kind == "span" and not is_short, **signals}


def _in_statement(text: str, statement: Statement) -> str:
    """The reader may point at a heading, which counts if the statement repeats it."""
    return next((part for part in (text, text.rpartition(" > ")[2]) if part in statement.said), "")


def _whole_tokens(text: str, start: int, end: int) -> str:
    """The reader may stop inside an address or a path, or leave the "next" off a day."""
    while start and not text[start - 1].isspace() and text[start - 1] not in '("“—':
        start -= 1
    if which := _WHICH.search(text, max(start - 12, 0), start):
        start = which.start()
    while end < len(text) and not text[end].isspace() and text[end] not in ")\"”—'’":
        end += 1
    return text[start:end].strip(" ,;:").removesuffix(".")


def _confirm(question: str, statement: Statement, encoders: Encoders) -> tuple[str, str | None, Features]:
    """Yes or no, where the statement entails or plainly denies what was asked."""
    claim = as_statement(question) or question
    own_question, reply = statement.exchange
    if (answered := as_statement(own_question)) and (opening := _PLAIN_REPLY.match(reply)):
        # The page's "No" answers the page's question, so it carries over only if the two ask the same.
        same = encoders.entailment.infer([(answered, claim)])[0].entailed > 0.6
        return "yes_no", opening[1].lower() if same else None, {"yes_no": 1, "decided": same}
    inference = encoders.entailment.infer([(reply, claim)])[0]
    restricts = bool(DENIAL.search(reply))
    affirmed, denied = inference.entailed > 0.6 and not restricts, inference.contradicted > 0.8 and restricts
    # To an entailment model "no buses" contradicts "trams" too, so what is denied must be named.
    named = set(terms(question)[-1:]) <= term_set(statement.said)
    verdict = "yes" if affirmed else "no" if denied and named else None
    return "yes_no", verdict, {"yes_no": 1, "decided": max(inference.entailed, denied)}


def _match(found: Survey, candidate: Candidate, ranked: list[Candidate], encoders: Encoders) -> Features:
    """Whether the words that the statement lacks are only another way to say it, or ask for something else."""
    question, statement = found.question, candidate.statement
    asked, stated, passage = question_profile(question), roots(statement.labelled), profile(statement.item)
    lacking, row = asked.roots - stated - _FRAMING, statement.row.cells if statement.row else ()
    without = WORD.sub(lambda word: "" if roots(word[0]) & lacking else word[0], question)
    score, score_without = encoders.reranker.score(
        [(text, statement.labelled) for text in (question, " ".join(without.split()))]
    )
    return {
        "practical": 1,
        "statement_lead": min(candidate.score - _best_rival(found, statement, ranked), 5),
        "lacking": len(lacking) / (len(asked.roots - _FRAMING) or 1),
        "lacking_gain": min(score - score_without, 3),
        "statement_length": min(len(statement.said.split()), 40) / 20,
        "names_lacking": bool(asked.name_roots - passage.roots),
        "numbers_lacking": any(root.isdigit() for root in lacking),
        "qualifier_lacking": any(
            roots(word) & lacking - passage.roots and roots(head) & stated for word, head in pairwise(words(question))
        ),
        "type_misfits": _is_beside_the_point(question, statement),
        "row_unnamed": bool(row) and not any(is_named(asked.roots, cell) for cell in row),
        "out_of_scope": bool(out_of_scope(question, statement.said, plain(statement.item.text), statement.item.label)),
    }


def _best_rival(found: Survey, statement: Statement, ranked: list[Candidate]) -> float:
    """The score of the best text that says something else. A copy of the page is no rival."""
    said = term_set(statement.said)
    others = [c for c in ranked if not c.statement.overlaps(statement) and not said <= term_set(c.statement.said)]
    read = {candidate.statement.item.text for candidate in ranked}
    unread = [m for m in found.members if m.item.text not in read and not said <= term_set(plain(m.item.text))]
    return max([_FLOOR, *(other.score for other in others), *(m.direct.get("rerank", _FLOOR) for m in unread)])


def _steps(question: str, candidate: Candidate) -> Excerpt:
    """The whole passage if it is a procedure, and otherwise the statement with the rest of its paragraph."""
    item, (start, end) = candidate.statement.item, candidate.statement.span
    if STEP.search(item.text) or share_found(question, item.section) >= 0.5:
        start, end = 0, len(item.text)
    start, end = trim(item.text, start, f"{item.text}\n\n".index("\n\n", end))
    return Excerpt(evidence=item.handle, start=start, end=end)
