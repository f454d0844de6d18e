"""The YAML or TOML at the top of a Markdown file."""

import re

_YAML = re.compile(r"---[ \t]*\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n){0,5}[\w-]+:)((?s:.{0,5000}?))\r?\n---[ \t]*(?:\r?\n|\Z)")
_TOML = re.compile(r"\+\+\+[ \t]*\r?\n(.{0,5000}?)\r?\n\+\+\+[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_ENTRY = re.compile(r"^([\w-]+)(?::|[ \t]*=)[ \t]*(?:[>|][+-]?((?:\r?\n[ \t]+.*)+)|(.+))", re.MULTILINE)


def front_matter(text: str) -> tuple[dict[str, str], int]:
    """Its plain top-level values, and where the body starts. Read by line, as much of it is not quite YAML."""
    if not (front := _YAML.match(text) or _TOML.match(text)):
        return {}, 0
    entries = reversed(_ENTRY.findall(front[1]))
    values = {key.lower(): (" ".join(folded.split()) or value).strip().strip("\"'") for key, folded, value in entries}
    return values, front.end()
