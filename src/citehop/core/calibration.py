"""Confidence, refitted on a user's own outcomes. A run carries the fit that it used."""

import logging
import math
from collections.abc import Mapping
from functools import cache

from citehop.core.records import Record

log = logging.getLogger(__name__)

SIGNALS_VERSION = "2"
"""Raise this when a signal, or a score that `thresholds` or `floors` are compared with, comes to mean something else.

Calibrations and labelled runs from before are then set aside.
"""
KIND = "kind:"
"""One signal is named so, after the kind of answer."""


def logit(probability: float) -> float:
    bounded = min(max(probability, 0.002), 0.998)
    return math.log(bounded / (1 - bounded))


class Calibration(Record):
    version: str = ""
    bias: float = 0
    weights: dict[str, float] = {}
    """Of a review's `signals`. `logit` is that of the shipped estimate."""
    thresholds: dict[str, float] = {}
    """By source: the shipped estimate at which the judge takes a need as covered."""
    floors: dict[str, float] = {}
    """By source: the reranker's score under which a passage is not worth reading."""

    def probability(self, signals: Mapping[str, float]) -> float | None:
        """None for a kind of answer that it was not fitted on, and where a signal that it weighs is missing."""
        if not any(name.startswith(KIND) and name in self.weights for name in signals):
            return None
        missing = [name for name, weight in self.weights.items() if weight and name not in signals]
        if lacking := next((name for name in missing if not name.startswith(KIND)), None):
            if self.version:  # a fit that is only being tried has none
                _warn_lacking(self.version, lacking)
            return None
        total = self.bias + sum(weight * signals.get(name, 0) for name, weight in self.weights.items())
        return 1 / (1 + math.exp(-max(total, -50)))


@cache
def _warn_lacking(version: str, signal: str) -> None:
    log.warning("The calibration %s is set aside for answers with no signal '%s'. Calibrate again.", version, signal)
