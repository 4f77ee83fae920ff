"""The one exception that is shown to users without a traceback, and the wording of common causes."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

DISK_FULL = "the disk is full; nothing stored was harmed, so free some space and run the same command again"


class HarnessError(ValueError):
    """A fault that the user can mend. The message is one line: the file, the place and the cause."""


@contextmanager
def in_file(path: object) -> Iterator[None]:
    """Put the file's name before the message of an error that knows only the line."""
    try:
        yield
    except HarnessError as error:
        raise HarnessError(f"{path}: {error}") from None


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


def is_disk_full(error: BaseException) -> bool:
    """By its text, as safetensors and others wrap the system's error in their own."""
    return any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT))


def os_cause(error: OSError) -> str:
    where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
    return DISK_FULL if is_disk_full(error) else f"{where}{error.strerror or error}"


def tolerate_any_locale() -> None:
    """Under an ASCII locale, a ± or a name with an accent is printed as an escape, and stops nothing."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
