"""Words that several messages need."""


def count(number: int, thing: str) -> str:
    """Return the number with its noun, such as "1 note" or "1,200 notes"."""
    noun = thing if number == 1 else f"{thing}s"
    return f"{number:,} {noun}"
