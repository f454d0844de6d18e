"""What a reader is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from citehop.core.decoding import declared_page, decode, encoding_of
from citehop.core.errors import InputError
from citehop.core.records import Document


class Skipped(InputError):
    """Not a document at all, such as a minified script. This is no failure."""


@dataclass
class File:
    name: str
    data: bytes
    url: str | None = None
    charset: str | None = None
    """As its server declared it."""
    notes: list[str] = field(default_factory=list)
    """What a reader left out or had to guess, for the user to see."""

    @property
    def label(self) -> str:
        """Its name in words, for want of a title."""
        return PurePosixPath(self.name).stem.replace("_", " ")

    def text(self, declared: str | None = None) -> str:
        declared = self.charset or declared
        encoding = encoding_of(self.data, declared)
        text = decode(self.data, encoding)
        if not encoding.startswith("utf") and not declared_page(self.data, declared):
            self.notes.append(f"it is not Unicode, and was read as {encoding}; if that garbles it, save it as UTF-8")
        return text

    def document(self, text: str, **details: Any) -> Document:
        """The whole file, with its top folder as its category."""
        category = self.name.partition("/")[0] if "/" in self.name and not self.url else None
        details["url"] = self.url or details.get("url")
        return Document(doc_id=self.name, text=text, fields={"category": category} if category else {}, **details)
