"""Which keys of a page's front matter are its fields."""

import re
from collections.abc import Mapping

from pydantic import JsonValue

from citehop.core.dates import stated_date
from citehop.ingest.front_matter import as_field

URL_KEYS = ("url", "canonical_url", "canonical", "source_url", "permalink")

_READ_OTHERWISE = {"title", "groups", *URL_KEYS}
_FOR_SITE_GENERATORS = re.compile(
    r"layout|template|theme|weight|order|position|slug|u?id|aliases|redirects?(?:from|to|url)?|outputs|cascade"
    r"|(?:sidebar|nav|menu|toc|pagination|hide|show|css|sitemap|og|twitter)(?:_.*)?|menus|cssclass(?:es)?"
    r"|(?:link|short|page|meta|seo)title|title(?:template|meta)|(?:custom)?editurl|displayedsidebar"
    r"|(?:grand)?parent|haschildren|hastoc|prev|next|outline|headless|robots|noindex|search|comments"
    r"|(?:cover|hero|featured?|header|banner)?(?:images?|img)|icon|cover|banner|thumbnail|math|mathjax|katex|mermaid"
)


def page_fields(values: Mapping[str, object]) -> dict[str, JsonValue]:
    """Words in fields are searched with every passage, so those that say nothing about the page are left out."""
    fields = {key: as_field(value) for key, value in values.items() if _describes_page(key)}
    return {key: value for key, value in fields.items() if value is not None and not stated_date({key: value})}


def _describes_page(key: str) -> bool:
    snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s.:-]+", "_", key.strip()).lower()
    if key.strip().lower() in _READ_OTHERWISE or snake_case in _READ_OTHERWISE:
        return False
    return not any(map(_FOR_SITE_GENERATORS.fullmatch, (snake_case, snake_case.replace("_", ""))))
