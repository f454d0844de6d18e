"""Chat models behind one small interface: Anthropic Messages, OpenAI Responses and Chat Completions."""
