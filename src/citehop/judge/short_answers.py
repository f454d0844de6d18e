"""A short answer may say nothing that the supported claims do not."""

from datetime import date

from citehop.core.events import RunStarted
from citehop.core.results import Claim
from citehop.encoders.entailment import Entailment
from citehop.judge.figures import check_figures
from citehop.judge.support import Source, misplaced_figure
from citehop.language.markers import OPENING_VERDICT
from citehop.language.quantities import without_figures
from citehop.language.questions import as_statement
from citehop.language.terms import NEGATION
from citehop.ranking.profiles import roots


def short_answer_problem(short: str, said: str, question: str, entailment: Entailment, today: date) -> str | None:
    """`said` is the text of the supported claims."""
    problem = f'The short answer "{short}" does not follow from the supported claims.'
    if verdict := OPENING_VERDICT.match(short):
        statement = as_statement(question) or question
        inference = entailment.infer([(OPENING_VERDICT.sub("", said), statement)])[0]
        if (inference.contradicted if verdict[1].lower() == "yes" else inference.entailed) > 0.8:
            return problem
        short = short[verdict.end() :]
    if misplaced_figure(question, short, [Source(said)]):
        return problem
    rest = roots(without_figures(short))
    if check_figures(short, said, "", today).wrong or (NEGATION.search(short) and not NEGATION.search(said)):
        return problem
    return problem if len(rest - roots(said)) > len(rest) / 3 else None


def with_verdict_checked(claims: tuple[Claim, ...], request: RunStarted, entailment: Entailment) -> tuple[Claim, ...]:
    """A "Yes" or "No" that opens the answer is a short answer too, and takes its claim down with it."""
    if not claims or not claims[0].supported or not (verdict := OPENING_VERDICT.match(claims[0].text)):
        return claims
    said = " ".join(claim.text for claim in claims if claim.supported)
    if problem := short_answer_problem(verdict[1], said, request.question, entailment, request.today):
        return (claims[0].refused(problem), *claims[1:])
    return claims
