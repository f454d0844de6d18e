"""OpenAI Responses, with nothing stored at the provider."""

from collections.abc import Sequence
from typing import Any

from citehop.core.errors import ModelError
from citehop.llm.client import ChatClient
from citehop.llm.exchange import Ending, Json, Prompt, Reply, Tokens, ToolReply, count, described, replayable, tool_call


class ResponsesClient(ChatClient):
    key_variable = "OPENAI_API_KEY"

    def user_turn(self, replies: Sequence[ToolReply], text: str) -> list[Json]:
        items: list[Json] = [{"type": "function_call_output", "call_id": r.call_id, "output": r.text} for r in replies]
        return items + ([{"role": "user", "content": text}] if text else [])

    def _connect(self) -> Any:
        from openai import AsyncOpenAI

        return AsyncOpenAI(api_key=self._key, base_url=self.settings.base_url, max_retries=0)

    async def _send(self, prompt: Prompt) -> Any:
        request: Json = {}
        if prompt.tools:
            request["tools"] = [{"type": "function", "strict": False, **described(tool)} for tool in prompt.tools]
            request["tool_choice"] = "auto" if prompt.allow_tools else "none"
        raw = await self._sdk.responses.with_raw_response.create(
            model=self.settings.model,
            instructions=prompt.system,
            input=prompt.history,
            max_output_tokens=self.settings.most_output,
            store=False,
            include=["reasoning.encrypted_content"],
            timeout=self.settings.timeout + 1,
            **request,
        )
        return raw.http_response

    def _parse(self, body: Json, prompt: Prompt) -> Reply:
        if body.get("status") in ("failed", "cancelled"):
            raise ModelError(f"{self.settings.name} ended its response as {body['status']}.")
        taken, calls, items = set(prompt.taken_ids), [], []
        for item in body["output"]:
            if item["type"] == "function_call":
                calls.append(tool_call(item.get("call_id"), item.get("name"), item.get("arguments"), taken))
                item = {**item, "call_id": calls[-1].id, "arguments": replayable(item.get("arguments"), calls[-1])}
            items.append(item)
        while items and items[-1]["type"] == "reasoning":  # refused in history without the item that it led to
            items.pop()
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        refusal = " ".join(part["refusal"] for part in parts if part["type"] == "refusal")
        why_incomplete = (body.get("incomplete_details") or {}).get("reason")
        ending: Ending = "cut_off" if body.get("status") == "incomplete" else "complete"
        usage = body.get("usage")
        cached = (count(usage, "input_tokens_details", name) or 0 for name in ("cached_tokens", "cache_write_tokens"))
        return Reply(
            text="\n".join(part["text"] for part in parts if part["type"] == "output_text"),
            calls=calls,
            turn=items,
            ending="refused" if refusal or why_incomplete == "content_filter" else ending,
            finish_reason=why_incomplete or body.get("status"),
            detail=refusal,
            tokens=Tokens(count(usage, "input_tokens"), count(usage, "output_tokens"), *cached),
        )
