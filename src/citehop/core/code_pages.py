"""Which Windows code page some bytes are in.

chardet decides, but from a few accents it can take French or Italian for a Baltic or Slavic language. So among the
Latin pages, Western is assumed unless its choice spells a language and Western does not.
"""

import re

_ALPHABETS = {
    "cp1252": ("àâæçèéêëîïôùûüœ", "äöüßé", "áéíñóúü", "àáâãçéêíóôõú", "àèéìòù", "åäæéöø", "àçèéíïòóúü"),
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž"),
    "cp1254": ("âçğıİîöşûü",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
}
_PAGES = (*_ALPHABETS, "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "cp950", "gb18030")
_OTHER_SCRIPT = re.compile(r"[^\x00-\x7f…‘’“”•–—«»\xa0]{3}|\ufffd")
_IN_WORD = re.compile(r"[^\W\d\x00-\x7fµºª²³¼-¾]|(?<=[^\W\d])[¡-¬¯±-³¹-¿](?=[^\W\d])|[£¥¯](?=[^\W\d])")
_SAMPLE = 1 << 16


def code_page(data: bytes) -> str | None:
    first = re.search(rb"[\x80-\xff]", data)
    words = data[max(first.start() - 40, 0) if first else 0 :][:_SAMPLE].split()
    words = [word for word in words if not word.isascii()]  # English around a few foreign words would outvote them
    sample = b" ".join(words)
    is_latin = len(_OTHER_SCRIPT.findall(sample.decode("cp1252", "replace"))) <= len(words) // 20
    if is_latin and _spells_a_language(sample, "cp1252"):
        return "cp1252"
    import chardet

    page = chardet.detect(sample, include_encodings=_PAGES, compat_names=False, prefer_superset=True)["encoding"]
    return "cp1252" if page in _ALPHABETS and not _spells_a_language(sample, page) else page


def _spells_a_language(sample: bytes, page: str) -> bool:
    letters = [one if one == "İ" else one.lower() for one in _IN_WORD.findall(sample.decode(page, "replace"))]
    return any(sum(letter in alphabet for letter in letters) >= 0.95 * len(letters) for alphabet in _ALPHABETS[page])
