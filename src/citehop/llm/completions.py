"""Chat Completions, as Ollama, llama.cpp, vLLM and gateways speak it."""

import json
from collections.abc import AsyncGenerator, Sequence
from functools import partial
from typing import Any
from urllib.parse import parse_qs, urlsplit

from citehop.core.errors import ModelError
from citehop.llm.client import MOST_REPLY_BYTES, ChatClient
from citehop.llm.content import calls_in_content, without_thinking
from citehop.llm.dialects import alternating, portable
from citehop.llm.exchange import Ending, Json, Prompt, Reply, Tokens, ToolReply, count, described, replayable, tool_call
from citehop.llm.streams import whole_completion
from citehop.net.client import pool
from citehop.net.streaming import post, proxy_for

_ENDINGS: dict[str, Ending] = {"length": "cut_off", "model_length": "context_full", "content_filter": "refused"}
_FAILURES = ("error", "abort", "insufficient_system_resource")


class CompletionsClient(ChatClient):
    """It has no default key variable, so that a key meant for OpenAI is never sent to another server."""

    def user_turn(self, replies: Sequence[ToolReply], text: str) -> list[Json]:
        messages: list[Json] = [{"role": "tool", "tool_call_id": r.call_id, "content": r.text} for r in replies]
        return messages + ([{"role": "user", "content": text}] if text else [])

    def _connect(self) -> Any:
        """Plain HTTP: these servers are not OpenAI's, and its SDK costs more CPU time than the rest of a turn."""
        base = urlsplit(str(self.settings.base_url))
        url = base._replace(path=base.path.rstrip("/") + "/chat/completions").geturl()
        headers = {"Authorization": f"Bearer {self._key or 'none'}", "Content-Type": "application/json"}
        is_azure = "api-version" in parse_qs(base.query) or (base.hostname or "").endswith(".azure.com")
        if is_azure and self._key and not self._key.startswith("eyJ"):  # an Entra token is only ever a bearer
            headers["api-key"] = self._key
        pool(None, proxy="")  # its imports are slow, and would count as the model's silence
        return partial(post, url, headers=headers, proxy=proxy_for(url), most=MOST_REPLY_BYTES)

    def _send(self, prompt: Prompt) -> AsyncGenerator[bytes, None]:
        # Ollama knows only the older name, and OpenAI's reasoning models only the newer.
        cap = "max_completion_tokens" if "max_tokens" in prompt.without else "max_tokens"
        request: Json = {
            "model": self.settings.model,
            "messages": [{"role": "system", "content": prompt.system}, *alternating(prompt.history)],
            cap: self.settings.most_output,
        }
        if "stream" not in prompt.without:
            request |= {"stream": True, "stream_options": {"include_usage": True}}
        if prompt.tools:
            functions = (described(tool) | {"parameters": portable(tool.parameters)} for tool in prompt.tools)
            request["tools"] = [{"type": "function", "function": function} for function in functions]
            request["tool_choice"] = "auto" if prompt.allow_tools else "none"
        if prompt.schema:
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "move", "schema": prompt.schema},
            }
            request["temperature"] = 0
        sent = {name: value for name, value in request.items() if name not in prompt.without}
        chunks: AsyncGenerator[bytes, None] = self._sdk(json.dumps(sent).encode())
        return chunks

    def _assemble(self, events: Sequence[Json]) -> Json | None:
        return whole_completion(events)

    def _parse(self, body: Json, prompt: Prompt) -> Reply:
        choice = body["choices"][0]
        if choice.get("finish_reason") in _FAILURES:
            raise ModelError(f"{self.settings.name} ended its reply with '{choice['finish_reason']}'.", True)
        message = {key: value for key, value in choice["message"].items() if value not in (None, [])}
        content = message.get("content", "")
        text = without_thinking(content if isinstance(content, str) else "".join(p.get("text", "") for p in content))
        # The list is trusted over finish_reason, which servers get wrong both ways.
        given = message.pop(
            "tool_calls", [{"function": message.pop("function_call")}] if "function_call" in message else []
        )
        if not given and prompt.tools:
            given, text = calls_in_content(text)
            message |= {"content": text} if given else {}
        taken = set(prompt.taken_ids)
        calls = [
            tool_call(c.get("id"), c["function"].get("name"), c["function"].get("arguments"), taken) for c in given
        ]
        if calls:
            message["tool_calls"] = [
                {
                    **raw,
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": replayable(raw["function"].get("arguments"), call)},
                }
                for raw, call in zip(given, calls, strict=True)
            ]
        usage = body.get("usage")
        cached = count(usage, "prompt_tokens_details", "cached_tokens") or 0
        return Reply(
            text=text,
            calls=calls,
            turn=[{"role": "assistant", "content": "", **message}],
            ending="refused" if message.get("refusal") else _ENDINGS.get(choice.get("finish_reason"), "complete"),
            finish_reason=choice.get("finish_reason"),
            detail=message.get("refusal", ""),
            tokens=Tokens(count(usage, "prompt_tokens"), count(usage, "completion_tokens"), cached),
        )
