"""Markdown, MDX, reStructuredText and plain text, whose offsets and lines are the file's own."""

import re

from citehop.core.dates import stated_date
from citehop.core.records import Document
from citehop.ingest.front_matter import front_matter, page_groups, typed_values
from citehop.ingest.page_fields import URL_KEYS, page_fields
from citehop.ingest.readers.reading import File

_MDX_CODE = re.compile(
    r"(?P<fence>^[ \t]*+(?P<mark>`{3,}+|~{3,}+)(?s:.*?)(?:^[ \t]*+(?P=mark)|\Z))"
    r"|^(?:import (?=[{*'\"]|\w+(?:,| from ))|export (?=const |default |function |let |\{)).*(?:\n.+)*"
    r"|\{/\*(?s:(?!\{/\*).){0,2000}?\*/\}|^[ \t]*+</?[A-Z][\w.]*+ ?/?>[ \t]*$",
    re.MULTILINE,
)


def read_markdown(file: File) -> list[Document]:
    return [_with_front_matter(file, file.text())]


def read_mdx(file: File) -> list[Document]:
    """Imports, exports, comments and bare components become spaces."""
    text = _MDX_CODE.sub(lambda match: match["fence"] or re.sub(".", " ", match[0]), file.text())
    return [_with_front_matter(file, text)]


def read_rst(file: File) -> list[Document]:
    text = file.text()
    return [file.document(text, form="rst", groups=page_groups(text))]


def _with_front_matter(file: File, text: str) -> Document:
    stated, _ = front_matter(text)
    addresses = (stated.get(key, "") for key in URL_KEYS)
    url = next((address for address in addresses if re.fullmatch(r"https?://\S+", address)), None)
    fields = page_fields(typed_values(text))
    fields = {"category" if key.lower() == "category" else key: value for key, value in fields.items()}
    document = file.document(text, url=url, date=stated_date(stated), groups=page_groups(text))
    return document.model_copy(update={"fields": document.fields | fields})
