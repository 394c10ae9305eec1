"""Tell English from other languages, which is all that the choice of model needs."""

from __future__ import annotations

import re
from enum import IntEnum

_SAMPLE = 1500
_WORD = re.compile(r"(?<![\w./-])[a-z]{1,7}+(?![\w/=-])")
_NOT_LATIN = re.compile(r"[\u0400-\u1cff\u3041-\ud7a3]|[α-ω](?=[α-ω])")
_LATIN = re.compile(r"[a-z]")
_ENGLISH = frozenset(
    """the and of to is that with for are this it you be from or have not by at which can we they but how what
    when if your""".split()  # noqa: SIM905
)
# Frequent words of languages in Latin script, without accents, that are rare in English and in code.
_OTHER = frozenset(
    """der das und ist nicht ein eine einen von zu den dem auf fur sich ich wir auch wird bei nach im zum oder sind
    le les une est et du dans pour que qui sur avec pas au ce je nous sont la de el los las una por con para del se es
    como lo en un il che di della per non sono gli um uma nao em da dos ao mais het een van niet voor zijn op te
    och att det som ar av og ikke til pa jeg med ja ei ovat etta se nie sie jest na w z ze je pro si cu din este
    bir ve bu ile icin yang dan untuk dengan ini dari va cua cac trong khong az egy es hogy nem""".split()  # noqa: SIM905
)


class Language(IntEnum):
    UNKNOWN = 0
    ENGLISH = 1
    OTHER = 2


def language_of(simple: str) -> Language:
    """Judge simplified prose by its opening."""
    sample = simple[: 4 * _SAMPLE].replace("\x00", "")[:_SAMPLE]
    not_latin = 0 if sample.isascii() else len(_NOT_LATIN.findall(sample))
    if not_latin and not_latin * 4 > len(_LATIN.findall(sample)) + 8:
        return Language.OTHER
    words = set(_WORD.findall(sample))
    english = len(words & _ENGLISH)
    other = len(words & _OTHER)
    if other > max(english, 1):
        return Language.OTHER
    return Language.ENGLISH if english else Language.UNKNOWN
