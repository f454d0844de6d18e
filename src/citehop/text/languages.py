"""English has grammar, a reader and an entailment model of its own. Other languages share what needs none."""

ENGLISH = "english"


def is_english(language: str) -> bool:
    """Porter's is an older stemmer for English."""
    return language in (ENGLISH, "porter")
