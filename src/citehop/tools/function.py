"""Plain functions as tools."""

import inspect
import json
import re
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic_core import to_jsonable_python

from citehop.core.decoding import parse_json
from citehop.core.errors import ConfigError, ToolError
from citehop.core.protocols import ToolOutput, ToolSpec
from citehop.core.records import Evidence, Passage
from citehop.core.state import RunState
from citehop.core.threads import in_daemon

P = ParamSpec("P")
R = TypeVar("R")

_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class FunctionTool(Generic[P, R]):
    """A function with the schema of its signature. Calling it still calls the function."""

    def __init__(
        self, function: Callable[P, R], name: str | None = None, description: str | None = None, timeout: float = 30
    ) -> None:
        name = name or getattr(function, "__name__", "")
        if not _VALID_NAME.fullmatch(name):
            raise ConfigError(f"'{name}' cannot name a tool: use up to 64 letters, digits, '_' or '-'.")
        self._function = function
        try:
            self._arguments = create_model(name, __config__=ConfigDict(extra="forbid"), **_fields(function))
            schema = self._arguments.model_json_schema()
        except (PydanticUserError, NameError, TypeError) as error:
            raise ConfigError(f"Cannot make a tool of '{name}': {str(error).splitlines()[0]}") from error
        for described in (schema, *schema["properties"].values()):
            described.pop("title", None)
        description = description or inspect.getdoc(function) or name.replace("_", " ")
        self.spec = ToolSpec(name=name, description=description, parameters=schema, timeout=timeout)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        try:
            parsed = self._arguments.model_validate(arguments)
        except ValidationError as error:
            raise ToolError("; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())) from None
        given = {str(field.alias): getattr(parsed, key) for key, field in self._arguments.model_fields.items()}
        function: Callable[..., Any] = self._function
        if inspect.iscoroutinefunction(function):
            value = function(**given)
        else:
            value = await in_daemon(lambda: function(**given), f"citehop-tool-{self.spec.name}")
        return ToolOutput(found=self._as_evidence(await value if inspect.isawaitable(value) else value, arguments))

    def _as_evidence(self, value: Any, arguments: dict[str, Any]) -> list[Passage]:
        """Passages stay passages. Anything else is one record."""
        items = value if isinstance(value, list) else [value]
        if items and all(isinstance(item, Passage) for item in items):
            return [item.model_copy(update={"source": item.source or self.spec.name}) for item in items]
        data = parse_json(json.dumps(_jsonable(value)))
        text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        # Equal results of different calls are different evidence, so the arguments head it.
        about, name = json.dumps(arguments, ensure_ascii=False, sort_keys=True) if arguments else "", self.spec.name
        return [Evidence(handle="", source=name, title=name, heading=about, text=text, data=data)]


def _jsonable(value: Any) -> Any:
    """Strings are left to `json`, since pydantic refuses the lone surrogates that file names can hold."""
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return value if isinstance(value, str) else to_jsonable_python(value, fallback=str)


def _fields(function: Callable[..., Any]) -> dict[str, Any]:
    """Under aliases, so that a parameter may be called `schema` or `_id` without troubling pydantic."""
    hints, fields = get_type_hints(function, include_extras=True), {}
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter '{name}' cannot be given by name.")
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"p{position}"] = (hints.get(name, Any), Field(default, alias=name))
    return fields


@overload
def tool(function: Callable[P, R], /) -> FunctionTool[P, R]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, timeout: float = 30
) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    timeout: float = 30,
) -> Any:
    """Make a sync or async function a tool. Its signature gives the schema, and its docstring the description."""
    if function is None:
        return lambda decorated: FunctionTool(decorated, name, description, timeout)
    return FunctionTool(function, name, description, timeout)
