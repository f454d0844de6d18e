"""LangChain's create_agent."""

from collections.abc import Callable

from shared import get_record, search_docs


def agent(url: str) -> Callable[[str], str]:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    built = create_agent(ChatOpenAI(model="scripted", base_url=url, api_key="none"), [get_record, search_docs])
    return lambda question: built.invoke({"messages": [{"role": "user", "content": question}]})["messages"][-1].content
