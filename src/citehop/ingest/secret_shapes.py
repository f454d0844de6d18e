"""Telling a credential from the placeholders, references and plain words that stand where one could."""

import re

PASSWORD_NAMES = (
    r"pass(?:w(?:or)?d|wort|phrase|code)|pwd|(?:db|smtp|mail|ftp|sql|redis|proxy|admin|root|user|auth)[_.-]?pass"
    r"|kennwort|wachtwoord|contrase[ñn]a|senha|mot de passe"
)
KEY_NAMES = (
    r"secret(?:[_-]?key[_-]base)?|token"
    r"|(?:api|access|account|secret|private|signing|encryption|master|auth|subscription)[ _-]?key"
)
NAME_HINTS = ("pass", "pwd", "kennwort", "wachtwoord", "contrase", "senha", "secret", "token", "key")
"""Each of those names holds one of these, which are much quicker to look for."""
_LABEL = re.compile(
    rf"(?:(?P<password>{PASSWORD_NAMES}|^pw)|(?P<pin>(?<![a-z])pin)|{KEY_NAMES}|credential)"
    r"s?(?:[ _-]?(?:hash|value|\d))?(?: ?\([^()]*\))?$"
)
_LONGEST_LABEL = 60

_REFERENCE = re.compile(
    r"[$%{<\[(][\w .:/|-]++[%}>\])]|[$%][{(]|\{[{%]|[<\[{][A-Za-z_-]++$"  # ${TOKEN}, <your key>
    r"|\$(?:env:)?[A-Z_][A-Z_\d]*+$|[$!&*][a-z_]++$|--[a-z]"  # a variable, a YAML tag or alias, the next option
    r"|[~.]{0,2}/[a-z\d_./-]++$|\w++://|[A-Za-z]:\\"  # where it is kept
    r"|[A-Za-z_][\w.]*+[(\[](?:[\"')\]]|$|[a-z_.]++[,)\]])"  # a call or a lookup
    r"|[A-Z]++\d{0,3}(?:[_-][A-Z]++\d{0,3})++$"  # YOUR_API_KEY
    r"|[a-z_]++(?:\.[A-Za-z_]++)++$"  # settings.token
)
_WORDS = re.compile(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])|\d++|[^\W\d_]")
_TO_REPLACE = re.compile(r"(?i)example|placeholder|redacted|change_?me|x{5}|\*{3}|\.{3}|…|•|0{12}")
_SAYS_REPLACE = frozenset({"your", "here", "insert", "replace", "sample", "asdf", "todo"})
_STAND_INS = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|api|access|auth|bearer|client|private|user(?:name)?|name|admin"
    r"|root|my|the|an?|some|new|old|very|super|top|strong|secure|random|long|test|demo|dev|default|db|proxy|app"
    r"|fake|dummy|foo|bar|baz|abc|def|xyz|x|value|string|text|id|123(?:45?6?7?8?9?0?)?|change|this|me|is|not|set"
    r"|true|false|yes|no|null|nil|none|na?|required|optional|enabled|disabled|hidden|empty|unknown){1,8}"
)
_LONGEST_STAND_IN = 32
_SYMBOLS = re.compile(r"[!#$%&*+=?@^~]")


def kind_named(label: str) -> str | None:
    """Whether a column or a field of this name holds a "password", a "pin", a "key", or none."""
    if len(label) > _LONGEST_LABEL or not (match := _LABEL.search(label.strip(" \t*`:").lower())):
        return None
    return match.lastgroup or "key"


def is_marked_for_replacement(value: str) -> bool:
    """Such as a token's prefix with a row of x after it."""
    if _TO_REPLACE.search(value):
        return True
    return any(word in _SAYS_REPLACE for word in re.split(r"[\W_]", value.lower()))


def is_placeholder(value: str) -> bool:
    """It tells the reader what to put there, or where the real value is kept."""
    if not any(map(str.isalnum, value)) or _REFERENCE.match(value) or is_marked_for_replacement(value):
        return True
    letters = re.sub(r"[\s_./-]", "", value).lower()
    if letters.startswith("your") and letters.isalpha():
        return True
    return len(letters) <= _LONGEST_STAND_IN and bool(_STAND_INS.fullmatch(letters))


def looks_made_up(value: str, kind: str) -> bool:
    """No word, name, date or figure looks like this, so it is a secret even in the middle of prose."""
    if len(value) < (6 if kind == "password" else 8) or not re.search("[A-Za-z]", value) or re.search(r"\s", value):
        return False
    if re.fullmatch(
        r"(?i)\d++[+-]?(?:[a-z]++-?)++|(?:sha|md|aes|base|pbkdf|argon|utf|oauth|rs|hs)-?\d++[a-z-]*+", value
    ):
        return False  # 12-character, SHA-256
    if re.fullmatch(r"[a-z]++(?:[_-][a-z]++)++(?:[_-]\d\d?)?", value):  # a name, such as db-cluster-1, or a passphrase
        return kind == "password" and (len(value) >= 20 or value[-1].isdigit())
    if re.search(r"\d", value) or _SYMBOLS.search(value.rstrip("!?")):
        return True
    words = _WORDS.findall(value)
    return len(value) >= 16 and (len(value) < 3.5 * len(words) or max(map(len, words)) >= 20)
