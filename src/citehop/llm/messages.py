"""Anthropic Messages."""

from collections.abc import AsyncGenerator, Sequence
from typing import Any

from citehop.llm.client import ChatClient
from citehop.llm.exchange import Ending, Json, Prompt, Reply, Tokens, ToolReply, count, tool_call
from citehop.llm.streams import whole_message

_ENDINGS: dict[str, Ending] = {
    "max_tokens": "cut_off",
    "server_timeout": "cut_off",
    "pause_turn": "paused",
    "compaction": "paused",
    "refusal": "refused",
    "model_context_window_exceeded": "context_full",
    "schema_enforcement_failed": "garbled",
}


class MessagesClient(ChatClient):
    key_variable = "ANTHROPIC_API_KEY"

    def user_turn(self, replies: Sequence[ToolReply], text: str) -> list[Json]:
        blocks: list[Json] = [
            {"type": "tool_result", "tool_use_id": reply.call_id, "content": reply.text, "is_error": reply.is_error}
            for reply in replies
        ]
        blocks += [{"type": "text", "text": text}] if text else []
        return [{"role": "user", "content": blocks}] if blocks else []

    def _connect(self) -> Any:
        from anthropic import AsyncAnthropic

        # A run makes its own span for each call, and the SDK's would count the tokens a second time.
        return AsyncAnthropic(api_key=self._key, max_retries=0, open_telemetry=False, **self.settings.sdk_address)

    async def _send(self, prompt: Prompt) -> AsyncGenerator[bytes, None]:
        request: Json = {"stream": "stream" not in prompt.without}
        if prompt.tools:
            request["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in prompt.tools
            ]
            request["tool_choice"] = {"type": "auto" if prompt.allow_tools else "none"}
        sending = self._sdk.messages.with_streaming_response.create(
            model=self.settings.model,
            max_tokens=self.settings.most_output,
            system=prompt.system,
            messages=prompt.history,
            cache_control={"type": "ephemeral"},
            timeout=self.settings.timeout + 1,
            **request,
        )
        async with sending as response:
            async for chunk in response.iter_bytes():
                yield chunk

    def _assemble(self, events: Sequence[Json]) -> Json | None:
        return whole_message(events)

    def _parse(self, body: Json, prompt: Prompt) -> Reply:
        taken, calls, blocks = set(prompt.taken_ids), [], []
        for block in body["content"]:
            if block["type"] == "tool_use":
                calls.append(tool_call(block.get("id"), block.get("name"), block.get("input"), taken))
                block = {**block, "id": calls[-1].id, "input": calls[-1].arguments}
            if block["type"] != "text" or block["text"].strip():  # blank text is refused in history
                blocks.append(block)
        usage = body.get("usage")
        read, written = (count(usage, f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
        fresh = count(usage, "input_tokens")
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            calls=calls,
            turn=[{"role": "assistant", "content": blocks}] if blocks else [],
            ending=_ENDINGS.get(body.get("stop_reason") or "", "complete"),
            finish_reason=body.get("stop_reason"),
            detail=(body.get("stop_details") or {}).get("explanation") or "",
            tokens=Tokens(
                None if fresh is None else fresh + read + written, count(usage, "output_tokens"), read, written
            ),
        )
