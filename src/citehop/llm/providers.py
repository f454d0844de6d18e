"""From settings to a client."""

from citehop.llm.client import ChatClient
from citehop.llm.completions import CompletionsClient
from citehop.llm.messages import MessagesClient
from citehop.llm.responses import ResponsesClient
from citehop.llm.settings import ModelSettings

_CLIENTS: dict[str, type[ChatClient]] = {
    "anthropic": MessagesClient,
    "openai": ResponsesClient,
    "chat": CompletionsClient,
}


def client_for(settings: ModelSettings) -> ChatClient:
    return _CLIENTS[settings.provider](settings)
