"""The names of months and days, for every reader of dates: in notes, in queries and in tools' arguments."""

from __future__ import annotations

_MONTH_NAMES = (
    "january jan januar janvier enero",
    "february feb februar fevrier febrero",
    "march mar marz maerz mars marzo",
    "april apr avril abril",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet julio",
    "august aug aout agosto",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez decembre diciembre",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
"""The names are English, German, French and Spanish, in lower case and without accents."""
MONTH_NAME = "|".join(sorted(MONTHS, key=len, reverse=True))
"""This and the next three are parts of patterns that find a date."""
YEAR = r"(?P<year>(?:19|20)\d\d)"
ORDINAL = r"(?:st|nd|rd|th|er|\.)"
DAY = rf"(?P<day>[0-3]?\d){ORDINAL}?"
DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_WITHOUT_ACCENTS = str.maketrans("äéû", "aeu", "\u0301\u0302\u0308")


def bare(text: str) -> str:
    """Return a text in the form in which `MONTHS` has its names."""
    return text.lower().translate(_WITHOUT_ACCENTS)
