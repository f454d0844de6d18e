"""A short answer may say nothing that the supported claims do not."""

from datetime import date

from citehop.encoders.entailment import Entailment
from citehop.judge.figures import check_figures
from citehop.language.quantities import without_figures
from citehop.language.questions import as_statement
from citehop.language.terms import NEGATION, words
from citehop.ranking.profiles import roots


def short_answer_problem(short: str, said: str, question: str, entailment: Entailment, today: date) -> str | None:
    """`said` is the text of the supported claims."""
    problem = f'The short answer "{short}" does not follow from the supported claims.'
    if (opening := words(short)[:1]) in (["yes"], ["no"]) and (statement := as_statement(question)):
        inference = entailment.infer([(said, statement)])[0]
        if (inference.contradicted if opening == ["yes"] else inference.entailed) > 0.8:
            return problem
        short = " ".join(short.split()[1:])
    rest = roots(without_figures(short))
    if check_figures(short, said, "", today).wrong or (NEGATION.search(short) and not NEGATION.search(said)):
        return problem
    return problem if len(rest - roots(said)) > len(rest) / 3 else None
