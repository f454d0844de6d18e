"""How one passage leads to another, given a question."""

from functools import lru_cache

from citehop.ranking.fitted import Features
from citehop.ranking.profiles import PassageProfile, QuestionProfile, roots
from citehop.text.sentences import Span


def shared_names(question: QuestionProfile, bridge: PassageProfile, target: PassageProfile) -> list[Span]:
    """Where the bridge names something new to the question that the target names too. Most pointed at first."""
    spans = [
        span
        for key, span in bridge.names.items()
        if (target.says(key) or key == target.title_key) and not roots(key) <= question.roots
    ]
    return sorted(spans, key=lambda span: (question.cues(bridge, span), span[1] - span[0]), reverse=True)


@lru_cache(maxsize=2048)
def link_features(question: QuestionProfile, bridge: PassageProfile, target: PassageProfile) -> Features:
    mention = None if question.names_title(target) else bridge.mention_of(target)
    shared = shared_names(question, bridge, target)
    near, sentence = question.cues(bridge, mention or shared[0]) if mention or shared else (0, 0.0)
    new_title = target.title_roots - question.roots - bridge.title_roots
    open_roots = question.roots - bridge.roots
    return {
        "title_mentioned": len(target.title_key.split()) if mention else 0,
        "title_is_name": bool(mention) and target.title_key in bridge.names,
        "title_overlap": len(new_title & bridge.roots) / len(target.title_roots) if new_title else 0,
        "title_mentions_back": bool(target.mention_of(bridge)),
        "title_alike": len(target.title_roots & bridge.title_roots)
        / (len(target.title_roots | bridge.title_roots) or 1),
        "names_shared": len(shared),
        "name_length": max((end - start for start, end in shared), default=0),
        "name_opens_target": any(bridge.text[slice(*span)] in target.text[:80] for span in shared),
        "cue_near": near,
        "cue_sentence": sentence,
        "adds": question.share(open_roots & target.roots),
        "closes": len(open_roots & target.roots) / len(open_roots) if open_roots else 0,
        "together": question.share(bridge.roots | target.roots),
    }


def own_features(question: QuestionProfile, passage: PassageProfile) -> Features:
    """How a passage meets the question by itself."""
    named = question.names_title(passage)
    whole_title = roots(passage.title)
    return {
        "title_named": len(passage.title_key.split()) if named else 0,
        "title_in_question": len(whole_title & question.roots) / len(whole_title) if whole_title else 0,
        "title_share": question.share(whole_title),
        "covers": question.share(passage.roots),
        "covers_names": sum(passage.says(name) or name == passage.title_key for name in question.names)
        / (len(question.names) or 1),
        "length": len(passage.text),
    }
