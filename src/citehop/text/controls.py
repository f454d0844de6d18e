"""Control codes, by which a document or a question could steer the terminal that shows it."""

import re

_CONTROL = re.compile("\x1b\\[[0-9;]{0,40}m|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A colour code goes whole, since logs are pasted with them."""
    return _CONTROL.sub("", text)
