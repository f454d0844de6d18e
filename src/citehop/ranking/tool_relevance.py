"""Which of many tools a text is about."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from citehop.core.protocols import ToolSpec
from citehop.encoders.embedder import Embedder
from citehop.text.terms import spaced, term_set

FIND_TOOLS = "find_other_tools"
USE_TOOL = "use_other_tool"
MOST_OFFERED = 20
"""With more of the application's tools than this, a chat model is offered only some."""
_REMEMBERED = 8192
_WORTH_OF_A_WORD = 0.02


def by_relevance(text: str, tools: Sequence[ToolSpec], embedder: Embedder) -> list[ToolSpec]:
    """Nearest in meaning first. A tool that is named outright leads."""
    vector_of, terms = _vectors(embedder), term_set(spaced(text))
    asked = vector_of(text)

    def relevance(tool: ToolSpec) -> float:
        summary = f"{spaced(tool.name)}. {tool.description[:400]}"
        shared = len(terms & term_set(summary))
        return float(asked @ vector_of(summary)) + _WORTH_OF_A_WORD * min(shared, 5) + (tool.name == text.strip())

    return sorted(tools, key=relevance, reverse=True)


@cache
def _vectors(embedder: Embedder) -> Callable[[str], Any]:
    return lru_cache(_REMEMBERED)(embedder.embed_query)
