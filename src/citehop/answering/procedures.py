"""Whether a passage's steps are for the task that was asked about. Steps for a neighbouring task share its words."""

import re

from citehop.core.records import Evidence
from citehop.encoders.suite import Encoders
from citehop.questions.grammar import task_of
from citehop.ranking.profiles import roots
from citehop.text.markup import plain
from citehop.text.sentences import sentences

STEP = re.compile(r"^[ \t]*(?:\d{1,3}[.)][ \t]|```)", re.MULTILINE)
_PLAIN_HEADING = re.compile(r"^(\w[^\n.:]{2,80})\n\s{0,9}1[.)] ", re.MULTILINE)
_ANY_VERB = roots("fix solve resolve troubleshoot handle get use make know find")
_ENTAILED, _CONTRADICTED, _NEAR = 0.6, 0.9, 0.5


def is_for_the_task(question: str, item: Evidence, encoders: Encoders) -> bool:
    """The heading or one sentence must name the whole task, or the heading must say it in other words."""
    task, heading = task_of(question), _heading(item)
    if _names(task, item):
        return True
    embed = encoders.embedder.embed_query
    # The entailment model takes almost any change for an update, so the two must be near in meaning too.
    is_near = bool(heading) and float(embed(task) @ embed(heading)) > _NEAR
    return is_near and encoders.entailment.infer([_as_deeds(heading, task)])[0].entailed > _ENTAILED


def is_for_another_task(question: str, item: Evidence, encoders: Encoders) -> bool:
    task, heading = task_of(question), _heading(item)
    if not heading or not STEP.search(item.text) or _names(task, item):
        return False
    return encoders.entailment.infer([_as_deeds(heading, task)])[0].contradicted > _CONTRADICTED


def _heading(item: Evidence) -> str:
    """In plain text, it is the short line above the first step."""
    line = _PLAIN_HEADING.search(item.text)
    return item.section or (line[1] if line else item.title)


def _names(task: str, item: Evidence) -> bool:
    # A procedure's heading is a task of its own, so its words do not add to a sentence's.
    lacking = roots(task) - _ANY_VERB - roots(item.title if STEP.search(item.text) else item.label)
    return any(lacking <= roots(text) for text in (item.heading, *sentences(plain(item.text))))


def _as_deeds(heading: str, task: str) -> tuple[str, str]:
    return f"You {heading[0].lower()}{heading[1:]}.", f"You {task}."
