"""Writes rows of cells as a Markdown table, whatever file they came from."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from indexer.notes.names import fold

Row = list[str]

_SAMPLED_ROWS = 50
_LONGEST_NAME = 40
_PASSWORD = (
    "pass ?(?:word|phrase|code)|passwd|pwd|passw(?:ort|örter)|kennw(?:ort|örter)|mot de passe|contraseña|senha|"
    "palavra passe|wachtwoord|lösenord|passord|adgangskode|salasana|hasło|heslo|jelszó|şifre|"
    "пароль|密码|密碼|パスワード|비밀번호"
)
_SHORT_NAMES = ("pw", "pass")
"""These name a column for passwords only beside one for logins."""
_HINT = re.compile("|".join([_PASSWORD.replace(" ?", " ").replace(" ", ".?"), *_SHORT_NAMES]), re.IGNORECASE)
_PASSWORD_COLUMN = re.compile(rf"(?:\w+ ){{0,2}}\w*(?:{_PASSWORD})s?(?: ?\d| \w*(?:text|value|hash))?")
_LOGIN_COLUMN = re.compile(r"(?:\w+ )?(?:user ?(?:name|id)?|login|account|e ?mail|ur[li]|web ?site|benutzer\w*)")
_SIGNS = re.compile(r"\([^()]*\)|[\W_]")


class HoldsPasswords(Exception):
    """The table has a column for passwords."""


def as_markdown(rows: Iterable[Sequence[str]]) -> str:
    """Return the table without its empty rows and columns. What stands above its header comes first, as text.

    Raises HoldsPasswords.
    """
    grid = _cleaned(rows)
    if not any(grid):
        return ""
    header = _header_of(grid)
    if _holds_passwords(grid, header):
        raise HoldsPasswords
    titles = [" ".join(filter(None, row)) for row in grid[:header] if row]
    lines = [f"| {' | '.join(row)} |" for row in _squared([row for row in grid[header:] if row])]
    lines.insert(1, "|" + " --- |" * (lines[0].count("|") - lines[0].count("\\|") - 1))
    return "\n\n".join([*map(_as_paragraph, titles), "\n".join(lines)])


def speaks_of_passwords(text: str) -> bool:
    """Whether the text could name a column for passwords. This is quick, and spares most tables a closer look."""
    return bool(_HINT.search(text))


def holds_passwords(rows: Iterable[Sequence[str]]) -> bool:
    grid = _cleaned(rows)
    return any(grid) and _holds_passwords(grid, _header_of(grid))


def _cleaned(rows: Iterable[Sequence[str]]) -> list[Row]:
    """Put each cell on one line, and drop the empty cells at a row's end. One empty row stands for a run of them."""
    grid: list[Row] = []
    for cells in rows:
        row = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
        while row and not row[-1]:
            row.pop()
        if row or (grid and grid[-1]):
            grid.append(row)
    return grid


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _header_of(grid: list[Row]) -> int:
    """Return the place of the first row that is about as full as any. A title or a bank's preamble is narrower."""
    preamble = _labelled_preamble(grid)
    sample = grid[preamble : preamble + _SAMPLED_ROWS]
    fullest = max(sample, key=_filled)
    usual_width = _width_after(sample, fullest)
    for place, row in enumerate(sample):
        if _filled(row) == _filled(fullest):
            return preamble + place
        below = sample[place + 1]
        # A separator that was not quoted makes one row wider than its header.
        if below and 1 < _filled(row) == len(row) == usual_width and _are_names(row):
            return preamble + place
        # A cross table leaves its corner empty, and a merged cell its neighbours.
        spans_the_table = len(row) >= len(fullest) and 2 * _filled(row) >= _filled(fullest)
        is_nearly_full = 3 * _filled(row) > 2 * _filled(fullest)
        groups_the_names_below = bool(row and row[0]) and _filled(below) == _filled(fullest) and _are_names(below)
        if below and (spans_the_table or is_nearly_full) and not groups_the_names_below:
            return preamble + place
    return preamble


def _labelled_preamble(grid: list[Row]) -> int:
    """Return where the table starts after lines such as `Account:, 123` and an empty row. Without those it is 0."""
    start = 0
    is_labelled = False
    for place, row in enumerate(grid[:_SAMPLED_ROWS]):
        if not row:
            start = place + 1 if is_labelled else 0
        elif row[0].endswith(":") and not row[-1].endswith(":"):
            is_labelled = True
        elif _filled(row) > 1:
            return start
    return 0


def _width_after(rows: list[Row], fullest: Row) -> int:
    """Return the commonest number of cells in the rows below the fullest, or above it if it is the last."""
    others = [row for row in rows if row and row is not fullest]
    below = [row for row in rows[rows.index(fullest) + 1 :] if row]
    widths = Counter(map(len, below or others))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _are_names(row: Row) -> bool:
    return all(len(cell) <= _LONGEST_NAME and cell[0].isalpha() for cell in row if cell)


def _squared(rows: list[Row]) -> list[Row]:
    """Drop the columns that are empty throughout, and give the header a cell for each of the others."""
    unused = set(range(max(map(len, rows))))
    width = len(unused)
    for row in rows:
        if not unused:
            break
        unused -= {column for column, cell in enumerate(row) if cell}
    if unused:
        rows = [[cell for column, cell in enumerate(row) if column not in unused] for row in rows]
    # Other rows may stay short in Markdown. Filling them up would cost the product of width and length.
    return [rows[0] + [""] * (width - len(unused) - len(rows[0])), *rows[1:]]


def _as_paragraph(title: str) -> str:
    return f"\\{title}" if title.startswith(("#", "```", "~~~", "<")) else title


def _holds_passwords(grid: list[Row], header: int) -> bool:
    """Whether something stands below a cell that names a column for passwords.

    A row further down counts as a header too if it also names a column for logins, as a sheet may hold several tables.
    """
    if not speaks_of_passwords("\n".join(map(" ".join, grid))):
        return False
    lowest = {column: place for place, row in enumerate(grid) for column, cell in enumerate(row) if cell}
    for place, row in enumerate(grid):
        if not speaks_of_passwords(" ".join(row)):
            continue
        names = [" ".join(_SIGNS.sub(" ", fold(cell)).split()) if len(cell) <= _LONGEST_NAME else "" for cell in row]
        has_logins = any(map(_LOGIN_COLUMN.fullmatch, names))
        columns = [
            column
            for column, name in enumerate(names)
            if _PASSWORD_COLUMN.fullmatch(name) or (has_logins and name in _SHORT_NAMES)
        ]
        if (place <= header or has_logins) and any(lowest[column] > place for column in columns):
            return True
    return False
