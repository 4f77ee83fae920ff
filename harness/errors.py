"""The one exception that is shown to users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class HarnessError(ValueError):
    """A fault that the user can mend. The message is one line: the file, the place and the cause."""


def unknown(what: str, word: str, known: Iterable[str]) -> str:
    """Refuse `word`, offering the nearest known one or, where none is near, the list."""
    names = list(known)
    lowered = {name.lower(): name for name in names}
    if near := get_close_matches(word.lower(), lowered, n=1):
        return f"unknown {what} {word!r}; did you mean {lowered[near[0]]!r}?"
    return f"unknown {what} {word!r}; known: {some(names, 30) or 'none'}"


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
