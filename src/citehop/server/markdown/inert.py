"""Markdown for a client that draws it with a parser of its own, and may allow HTML."""

import re
from collections.abc import Callable
from functools import partial

from markdown_it import MarkdownIt

from citehop.server.markdown.document import LIVE_ADDRESS, PARSER, literal, with_fence_closed
from citehop.text.controls import printable

# Clients differ on tables, and a table's cells decide where a code span ends.
_CLIENTS = (MarkdownIt("commonmark"), MarkdownIt("commonmark").enable("table"))
_TAG = re.compile(r"<(?=[A-Za-z/!?])")
_MARKUP = re.compile(rf"(?<=!)\[|(?<=\]):|(?<=\])\((?=(?P<address>[^\s()<>]{{0,2000}}+))|{_TAG.pattern}")
_CODE_SPAN = re.compile(r"(?<![\\`])(`{1,8}+)(?!`)(?:[^\n]|\n(?!\n)){1,500}?(?<!`)\1(?!`)")


def inert(text: str, sources: str = "") -> str:
    """With no control code, and no HTML or image outside code.

    A link stays live only if it is http(s) or mailto, and in `sources`.
    """
    text = with_fence_closed(printable(re.sub(r"\r\n?|[\v\f]", "\n", text)))
    if not _MARKUP.search(text):
        return text
    escape = partial(_MARKUP.sub, partial(_escaped, sources))
    # Escaping can itself move the ends of code, so each try is parsed again, and the next one spares less.
    for in_prose in (partial(_outside_spans, escape), escape):
        if _is_inert(tried := _outside_blocks(in_prose, text), sources):
            return tried
    return with_fence_closed(_MARKUP.sub(partial(_escaped, ""), text))


def inert_line(text: str) -> str:
    """Plain text, on one line."""
    return _TAG.sub("&lt;", literal(printable(" ".join(text.split()))))


def _escaped(sources: str, found: re.Match[str]) -> str:
    if found[0] == "(":
        return "(" if _may_be_live(found["address"], sources) else " ("
    return "&lt;" if found[0] == "<" else f"\\{found[0]}"


def _may_be_live(address: str, sources: str) -> bool:
    """A model could hide what it has read in an address of its own making."""
    return bool(LIVE_ADDRESS.match(address)) and address in sources


def _outside_blocks(change: Callable[[str], str], text: str) -> str:
    lines, position, parts = re.split(r"(?<=\n)", text), 0, []
    for token in PARSER.parse(text):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            parts += [change("".join(lines[position:start])), *lines[start:end]]
            position = end
    return "".join([*parts, change("".join(lines[position:]))])


def _outside_spans(change: Callable[[str], str], text: str) -> str:
    position, parts = 0, []
    for span in _CODE_SPAN.finditer(text):
        parts += [change(text[position : span.start()]), span[0]]
        position = span.end()
    return "".join([*parts, change(text[position:])])


def _is_inert(text: str, sources: str) -> bool:
    blocks = (block for client in _CLIENTS for block in client.parse(text))
    for token in (token for block in blocks for token in (block, *(block.children or ()))):
        if token.type in ("html_block", "html_inline", "image"):
            return False
        if token.type == "link_open":
            address = str(token.attrs["href"])
            if not any(_may_be_live(form, sources) for form in (address, PARSER.normalizeLinkText(address))):
                return False
    return True
