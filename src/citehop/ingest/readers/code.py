"""Source code and configuration, less the credentials that are left in them."""

import re

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.ingest.readers.reading import File, Skipped

_MINIFIED_LINE = 500
_MASKED = "what looks like a password or key in it was replaced by [secret]"
_DECLARED = re.compile(rb"(?:coding[:=]\s*|encoding=[\"'])([\w.-]+)")
_SETTINGS = (".cfg", ".ini", ".properties", ".yaml", ".yml", ".sh", ".bash", ".zsh", "dockerfile")
_NAME = r"(?i:passw(?:or)?d|pwd|passphrase|secret|token|(?:api|access|account|secret|private)[_-]?key)"
_TOKEN = re.compile(
    r"(?P<before>PRIVATE KEY-----)(?:[\sA-Za-z0-9+/=]|\\[rn]){40,}+"
    r"|\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{20,}"
    r"|sk-[\w-]{30,}|[sr]k_live_\w{20,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,})"
)
_IN_ADDRESS = re.compile(r"(?P<before>://[^\s:/@]{0,80}:)(?![${<%])[^\s/@]{1,200}(?=@)")
_QUOTED = re.compile(
    rf"(?P<before>{_NAME}[\"']? {{0,20}}(?::=|=>|[:=]) {{0,20}}[\"'])(?![${{<%])[^\s\"']{{4,}}+(?=[\"'])"
)
_ELEMENT = re.compile(rf"(?P<before>{_NAME}>)(?![${{])[^\s<]{{4,200}}+(?=</)")
_BARE = re.compile(rf"(?P<before>{_NAME} {{0,20}}[:=] {{0,20}})(?![${{<%\[\"'!&*]|true|false|null)\S{{4,}}")


def read_code(file: File) -> list[Document]:
    declared = _DECLARED.search(file.data[:200])
    try:
        text = file.text(declared[1].decode() if declared else None)
    except InputError:
        if b"\0" in file.data[:4096]:  # such as a video that is named .ts
            raise Skipped("binary") from None
        raise
    if len(text) > 4 * _MINIFIED_LINE and len(text) > _MINIFIED_LINE * (text.count("\n") + 1) and _is_script(file):
        raise Skipped("minified")
    return [code_document(file, text)]


def code_document(file: File, text: str) -> Document:
    return file.document(masked(file, text), title=file.name, form="code")


def masked(file: File, text: str) -> str:
    """Line numbers do not move."""
    bare = [_BARE] if file.name.lower().endswith(_SETTINGS) else []
    for pattern in (_TOKEN, _IN_ADDRESS, _QUOTED, _ELEMENT, *bare):
        text, found = pattern.subn(lambda match: f"{match['before'] or ''}[secret]" + "\n" * match[0].count("\n"), text)
        if found and _MASKED not in file.notes:
            file.notes.append(_MASKED)
    return text


def _is_script(file: File) -> bool:
    return file.name.lower().endswith((".js", ".mjs", ".cjs", ".css"))
