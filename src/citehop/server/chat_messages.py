"""Between a chat client's messages and a question, and from an answer to the Markdown that such clients draw."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from citehop.agent.ask_docs import used_citations
from citehop.agent.courtesy import is_yes_or_no
from citehop.agent.runner import LONGEST_QUESTION
from citehop.core.errors import InputError
from citehop.core.records import Message
from citehop.core.results import Answer, Citation
from citehop.harness.conclusion import WAITING
from citehop.text.quoting import bare_quote

_REMEMBERED = 24
_LONGEST_QUOTE = 300
_NOT_HERE = "A message cannot approve or deny that. It has to be settled on citehop's page, or through its API."
_APPENDIX = re.compile(r"\n\n\*\*(?:Sources|Not settled|Confidence)\*\*")
_MARKUP = re.compile(r"(?<=!)\[|(?<=\])[(:]|<(?=[A-Za-z/!?])")


class Part(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""


def question_and_history(messages: Sequence[ChatMessage]) -> tuple[str, list[Message]]:
    """System messages are dropped: instructions come from the server's settings, and never from a request."""
    turns = [
        message for message in messages if message.role == "user" or (message.role == "assistant" and message.text)
    ]
    if not turns or turns[-1].role != "user":
        raise InputError("The last message should be the user's question.")
    if isinstance(parts := turns[-1].content, list) and any(not part.type.endswith("text") for part in parts):
        raise InputError("Only text can be read. Send the question without images, audio or files.")
    history = [
        Message(role="user", content=turn.text[:LONGEST_QUESTION])
        if turn.role == "user"
        else Message(role="assistant", content=_APPENDIX.split(turn.text)[0][:LONGEST_QUESTION])
        for turn in turns[-_REMEMBERED - 1 : -1]
    ]
    question = turns[-1].text
    if _is_task(question) and (wrapped := _between("user_query", question)):  # Open WebUI's own retrieval
        question = wrapped
    return question, history


def housekeeping(prompt: str) -> str | None:
    """The reply to one of Open WebUI's prompts for a title, tags or follow-ups.

    Such a prompt repeats the chat, so a run on it would search for nothing and could propose a write again.
    """
    if not _is_task(prompt):
        return None
    asked = re.search(r"^USER: (.+)", _between("chat_history", prompt), re.MULTILINE)
    replies: dict[str, Any] = {"title": " ".join(asked[1].split()[:8])[:80] if asked else "Question", "text": ""}
    replies |= {name: [] for name in ("tags", "follow_ups", "queries", "tool_calls")}
    task = prompt.partition("<chat_history>")[0]
    return json.dumps({name: value for name, value in replies.items() if f'"{name}"' in task} or replies)


def still_waiting(said: str, history: Sequence[Message]) -> str | None:
    """The reply to a yes or a no that was meant for an approval, which a message cannot give."""
    last = history[-1].content if history and history[-1].role == "assistant" else ""
    return _NOT_HERE if last.startswith((WAITING, _NOT_HERE)) and is_yes_or_no(said) else None


def as_markdown(answer: Answer) -> str:
    parts = [inert(answer.text)]
    if cited := shown_citations(answer):
        parts.append("\n".join(["**Sources**", "", *(f"- {_source(citation)}" for citation in cited)]))
    if answer.status == "partial" and answer.gaps:
        parts.append("\n".join(["**Not settled**", "", *(f"- {_line(gap.need)}" for gap in answer.gaps)]))
    if cited and answer.confidence.grade != "HIGH":
        parts.append(f"**Confidence** {answer.confidence.grade.lower()}")
    return "\n\n".join(parts)


def shown_citations(answer: Answer) -> list[Citation]:
    return [] if answer.pending else used_citations(answer)


def inert(text: str) -> str:
    """With no image, disguised link or HTML for a client to load or draw."""
    return _MARKUP.sub(lambda found: "&lt;" if found[0] == "<" else f"\\{found[0]}", text)


def _source(citation: Citation) -> str:
    name = f"{citation.source} {citation.field or ''}" if citation.doc_id is None else citation.doc_id
    position = f", page {citation.page}" if citation.page else f", line {citation.line}" if citation.line else ""
    address = f" ({citation.url})" if citation.url and citation.url != citation.doc_id else ""
    quote = bare_quote(citation)
    quote = quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]}…"
    return _line(f"[{citation.number}] {name.strip()}{position}{address}: “{quote}”")


def _line(text: str) -> str:
    return inert(" ".join(text.split()))


def _is_task(prompt: str) -> bool:
    return prompt.lstrip().startswith("### Task:") and ("<chat_history>" in prompt or "<user_query>" in prompt)


def _between(tag: str, text: str) -> str:
    _, found, rest = text.rpartition(f"<{tag}>")
    return rest.partition(f"</{tag}>")[0].strip() if found else ""
