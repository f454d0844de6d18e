"""The grammar of English questions: a message and its history, taken apart."""
