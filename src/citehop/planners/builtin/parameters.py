"""A tool's JSON Schema, reduced to what it takes to fill it in from words."""

from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from citehop.core.protocols import ToolSpec
from citehop.text.terms import spaced, term_set

_DEEPEST = 4
_CODES = term_set("id code number sku key ref reference zip postcode")


@dataclass(frozen=True)
class Parameter:
    name: str
    schema: dict[str, Any]
    required: bool
    many: bool
    """It takes a list of such values."""

    @property
    def words(self) -> str:
        return spaced(self.name)

    @property
    def terms(self) -> frozenset[str]:
        return term_set(self.words)

    @property
    def is_code(self) -> bool:
        """It takes an identifier, rather than a name or an amount."""
        return bool(self.terms & _CODES) and not self.words.startswith("number of")

    @property
    def subject(self) -> frozenset[str]:
        """What it identifies: the order, for `order_id`."""
        return self.terms - _CODES

    @property
    def choices(self) -> list[JsonValue]:
        choices = self.schema.get("enum") or ([self.schema["const"]] if "const" in self.schema else [])
        return [choice for choice in choices if choice is not None]

    @property
    def type(self) -> str:
        given = self.schema.get("type", "string")
        return str(next((one for one in given if one != "null"), "string") if isinstance(given, list) else given)

    @property
    def kind(self) -> str:
        if self.choices:
            return "choice"
        if self.type != "string":
            return "number" if self.type == "integer" else self.type
        if self.schema.get("format") in ("date", "date-time") or self.terms & {"date", "day"}:
            return "date"
        return "pattern" if "pattern" in self.schema or "email" in (self.schema.get("format"), self.name) else "text"


def parameters_of(tool: ToolSpec) -> list[Parameter]:
    found = []
    for name, given in tool.parameters.get("properties", {}).items():
        schema = _plain(given, tool.parameters)
        many = schema.get("type") == "array"
        schema = _plain(schema.get("items"), tool.parameters) if many else schema
        found.append(Parameter(name, schema, name in tool.parameters.get("required", ()), many))
    return found


def _plain(given: Any, root: dict[str, Any]) -> dict[str, Any]:
    """Without references, or the choice between a value and null."""
    schema = dict(given) if isinstance(given, dict) else {}
    for _ in range(_DEEPEST):
        if reference := schema.pop("$ref", None):
            schema = root.get("$defs", {}).get(reference.rpartition("/")[2], {}) | schema
        elif options := schema.pop("anyOf", None) or schema.pop("oneOf", None) or schema.pop("allOf", None):
            schema = next((one for one in options if isinstance(one, dict) and one.get("type") != "null"), {}) | schema
    return schema
