"""Which Windows code page some bytes are in.

charset-normalizer tells scripts apart, but it often takes French or Italian for Czech. So among the Latin pages,
Western is assumed unless another one spells a language and Western does not.
"""

import re

_OTHER_SCRIPTS = [f"cp{page}" for page in (1251, 1253, 1255, 1256, 874, 932, 936, 949, 950)]
_ALPHABETS = {
    "cp1252": ("àâæçèéêëîïôùûüœ", "äöüßé", "áéíñóúü", "àáâãçéêíóôõú", "àèéìòù", "åäæéöø", "áæðéíóöúýþ"),
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž"),
    "cp1254": ("âçğıİîöşûü",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
}
_RUN = re.compile(rb"[\x80-\xff]{3,}")
_FOREIGN_WORD = re.compile(rb"[\x80-\xff][\x40-\xff]*")
_IN_WORD = re.compile(r"[^\W\d\x00-\x7fµºª²³]|(?<=[^\W\d])[¡-¬¯±-³¹-¿](?=[^\W\d])|[£¥¯](?=[^\W\d])")
_SAMPLE = 1 << 16


def code_page(data: bytes) -> str | None:
    first = re.search(rb"[\x80-\xff]", data)
    sample = data[max(first.start() - 1, 0) if first else 0 :][:_SAMPLE]
    sample = sample.rpartition(b" ")[0] or sample if len(sample) == _SAMPLE else sample
    if 2 * sum(map(len, _RUN.findall(sample))) > max(sum(byte > 0x7F for byte in sample), 6):
        from charset_normalizer import from_bytes

        best = from_bytes(b" ".join(_FOREIGN_WORD.findall(sample)), cp_isolation=_OTHER_SCRIPTS).best()
        return best.encoding if best else None
    return next((page for page in _ALPHABETS if _spells_a_language(sample, page)), "cp1252")


def _spells_a_language(sample: bytes, page: str) -> bool:
    text = sample.decode(page, "replace")
    letters = [letter if letter == "İ" else letter.lower() for letter in _IN_WORD.findall(text)]
    if "\ufffd" in text or (page != "cp1252" and len(set(letters)) < 3):
        return False
    return any(sum(letter in alphabet for letter in letters) >= 0.95 * len(letters) for alphabet in _ALPHABETS[page])
