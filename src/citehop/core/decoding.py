"""Bytes to text and JSON lines, for files as people save them."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from citehop.core.code_pages import code_page
from citehop.core.errors import InputError

DEEPEST_JSON = 64

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def decode(data: bytes, encoding: str | None = None) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or a Windows code page."""
    encoding = encoding or encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(f"it is not valid {encoding} text (byte {error.start}); save it as UTF-8") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise InputError(f"it holds binary data, not text (a NUL in line {line})")
    return text


def encoding_of(data: bytes, declared: str | None = None) -> str:
    """What a file declares counts only if it is not Unicode, since editors convert files and leave the declaration."""
    if marked := next((name for bom, name in _BOMS if data.startswith(bom)), None):
        return marked
    head = data[:4096]
    for encoding, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if high_bytes.count(0) > 0.6 * len(high_bytes):
            return encoding
    lenient = data.decode("utf-8", "replace")
    invalid = lenient.count("\ufffd") - data.count("\ufffd".encode())
    if invalid <= (len(lenient) - len(lenient.encode("ascii", "ignore"))) // 3 or b"\0" in head:
        return "utf-8"  # if it is damaged, the error names the byte
    return declared_page(data, declared) or code_page(data) or "utf-8"


def declared_page(data: bytes, declared: str | None) -> str | None:
    """The code page that is declared, if the bytes fit it."""
    with suppress(LookupError, ValueError):
        if declared and not (name := codecs.lookup(declared).name).startswith("utf"):
            data.decode(name := "cp1252" if name in ("iso8859-1", "ascii") else name)
            return name
    return None


def storable(text: str) -> str:
    """Lone surrogates, which no encoding can store, become U+FFFD. Offsets do not move."""
    return _SURROGATE.sub("\ufffd", text)


def parse_json(text: str) -> Any:
    """JSON that can be stored again: NaN and 1e999 become null, and lone surrogates U+FFFD. Raises only ValueError."""
    try:
        value = _DECODER.decode(text)
        if _ESCAPED_SURROGATE.search(text):
            value = json.loads(storable(json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    level = [value] if text.count("[") + text.count("{") > DEEPEST_JSON else []
    for _ in range(DEEPEST_JSON + 1):
        if not (containers := [item for item in level if isinstance(item, dict | list)]):
            return value
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise ValueError("it is nested too deeply")


def _finite(number: str) -> float | None:
    return value if math.isfinite(value := float(number)) else None


_DECODER = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def json_lines(text: str) -> Iterator[tuple[int, dict[str, Any] | InputError]]:
    """Each line's number and its object, or the error that names what is wrong with it."""
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = parse_json(line.lstrip("\ufeff"))
        except json.JSONDecodeError as error:
            yield number, InputError(f"line {number} is not valid JSON ({error.msg}, column {error.colno})")
        except ValueError:
            yield number, InputError(f"line {number} is nested too deeply or holds a number that is too long")
        else:
            yield number, row if isinstance(row, dict) else InputError(f"line {number} is not a JSON object")
