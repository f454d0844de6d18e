"""Run the docs' samples of `as_tool()` in the real frameworks, each with a scripted model. See `make test-frameworks`.

The model asks one question that only staff may have answered, and then repeats what the tool told it.
"""

import contextlib
import json
import re
import tempfile
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import agents
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from citehop import Caller, Index

QUESTION, SECRET = "How large is the staff discount?", "35 percent"
ARGUMENTS = {"question": QUESTION}
offered: list[dict[str, Any]] = []


def pydantic_model() -> FunctionModel:
    def reply(messages: Any, info: Any) -> ModelResponse:
        (tool,) = info.function_tools
        offered.append({"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema})
        if len(messages) == 1:
            return ModelResponse([ToolCallPart(tool.name, ARGUMENTS)])
        return ModelResponse([TextPart(str(messages[-1].parts[0].content))])

    return FunctionModel(reply)


class LangChainModel(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools: Any, **_: Any) -> "LangChainModel":
        offered.extend(convert_to_openai_tool(tool)["function"] for tool in tools)
        return self

    def _generate(self, messages: Any, *_: Any, **__: Any) -> ChatResult:
        call = {"name": "ask_docs", "args": ARGUMENTS, "id": "c1"}
        said = AIMessage("", tool_calls=[call]) if len(messages) == 1 else AIMessage(messages[-1].content)
        return ChatResult(generations=[ChatGeneration(message=said)])


class AgentsModel(agents.Model):
    async def get_response(self, *, input: Any, tools: Any, **_: Any) -> agents.ModelResponse:
        (tool,) = tools
        offered.append({"name": tool.name, "description": tool.description, "parameters": tool.params_json_schema})
        if len(input) == 1:
            arguments = json.dumps(ARGUMENTS | {"category": None})
            item = ResponseFunctionToolCall(type="function_call", call_id="c1", name=tool.name, arguments=arguments)
        else:
            text = ResponseOutputText(type="output_text", text=input[-1]["output"], annotations=[])
            item = ResponseOutputMessage(type="message", id="m1", role="assistant", status="completed", content=[text])
        return agents.ModelResponse([item], agents.Usage(), None)

    def stream_response(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError


FRAMEWORKS: dict[str, tuple[Callable[[], Any], Callable[[Any], str]]] = {
    "Pydantic AI": (pydantic_model, lambda result: result.output),
    "LangChain": (LangChainModel, lambda result: result["messages"][-1].content),
    "OpenAI Agents SDK": (AgentsModel, lambda result: result.final_output),
}


def main() -> None:
    agents.set_tracing_disabled(True)
    page = (Path(__file__).parent.parent / "docs/tools.md").read_text("utf-8")
    setup, *samples = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("docs").mkdir()
        Path("docs/perks.md").write_text(f"---\ngroups: [staff]\n---\n# Perks\n\nThe staff discount is {SECRET}.")
        Path("docs/hours.md").write_text("# Hours\n\nThe shop opens at nine.")
        Index(".citehop").sync("docs")
        made: dict[str, Any] = {}
        exec(setup, made)
        current = ContextVar[Caller]("caller")
        current.set(Caller(groups=["staff"]))
        tools = {
            "staff": (made["ask_docs"], True),
            "staff, by a context variable": (made["docs"].as_tool(caller=current.get, categories=["a", "b"]), True),
            "nobody": (made["docs"].as_tool(), False),
        }
        for (framework, (model, text_of)), sample in zip(FRAMEWORKS.items(), samples, strict=True):
            for who, (tool, may_read) in tools.items():
                for code in dict.fromkeys([sample, sample.replace(".acall", "")]):
                    names = {"ask_docs": tool, "model": model(), "question": QUESTION}
                    exec(code, names)
                    said = text_of(names["result"])
                    assert "answerable" in said and (SECRET in said) == may_read, said
                    check_schema(offered[-1], has_categories="context" in who)
                print(f"ok  {framework}, as {who}")


def check_schema(tool: dict[str, Any], has_categories: bool) -> None:
    properties = tool["parameters"]["properties"]
    assert tool["name"] == "ask_docs" and "escalate" in tool["description"], tool
    assert properties.keys() == {"question", "category"}, tool
    assert ('["a", "b"]' in json.dumps(properties)) == has_categories, tool


if __name__ == "__main__":
    main()
