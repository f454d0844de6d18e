"""Pydantic AI's Agent."""

from collections.abc import Callable

from shared import get_record, search_docs


def agent(url: str) -> Callable[[str], str]:
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key="none"))
    built = Agent(model, tools=[get_record, search_docs])
    return lambda question: built.run_sync(question).output
