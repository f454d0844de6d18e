"""`[sources.NAME]`: where a source is, and what holds for every search of it."""

from pydantic import JsonValue

from citehop.core.sections import Duration
from citehop.tools.options import Guarded


class SourceSettings(Guarded):
    description: str | None = None
    max_age: Duration | None = None
    filters: dict[str, JsonValue] = {}
    bind: dict[str, str] = {}
    """From a field to the caller's value that it must equal."""
