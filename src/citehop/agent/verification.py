"""The claim check alone, for answers that were made elsewhere."""

from collections.abc import Sequence
from datetime import date

from citehop.agent.settings import SettingsLike, as_settings
from citehop.core.decoding import storable
from citehop.core.errors import InputError
from citehop.core.results import Verification
from citehop.encoders.suite import shared_entailment
from citehop.judge.checks.evidence import Source
from citehop.judge.checks.support import SupportChecker

LONGEST_CLAIM = 4000
MOST_EVIDENCE = 1_000_000


def verify(
    claim: str,
    evidence: str | Sequence[str],
    *,
    question: str = "",
    today: date | None = None,
    settings: SettingsLike | None = None,
) -> Verification:
    """Whether the evidence supports the claim. Figures and names in `question` may be repeated in it."""
    texts = [evidence] if isinstance(evidence, str) else evidence
    if not isinstance(claim, str) or not claim.strip():
        raise InputError('The "claim" must be a string that is not blank.')
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise InputError('The "evidence" must be a list of strings.')
    if len(claim) > LONGEST_CLAIM or sum(map(len, texts)) > MOST_EVIDENCE:
        raise InputError(f"A claim may have {LONGEST_CLAIM:,} characters, and its evidence {MOST_EVIDENCE:,}.")
    entailment = shared_entailment(as_settings(settings).encoders.entailment)
    sources = [Source(storable(text)) for text in texts]
    support = SupportChecker(entailment, today or date.today(), question).check(storable(claim), sources)
    return Verification(supported=support.supported, score=round(support.score, 4), problem=support.problem)
