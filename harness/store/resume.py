"""The state of a step in progress, kept so that a stopped job can go on from it."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

from harness.contract import Keeper
from harness.store.files import FORMAT, write_atomically


class Stopped(BaseException):
    """The job was told to end. It is no failure of the step, and so no `Exception`."""


class FileKeeper(Keeper):
    def __init__(self, path: Path, seconds: float) -> None:
        self._path, self._seconds = path, seconds
        self._saved_at = time.monotonic()
        self.in_use = False
        """Whether the step offers its state, and so can be asked to stop at its next offer."""
        self.stop_requested = False

    def load(self) -> bytes | None:
        if not self._path.exists():
            return None
        header, _, state = self._path.read_bytes().partition(b"\n")
        whole = header == _header(state)
        print(f"{'resuming from' if whole else 'starting again: damaged'} {self._path.name}", flush=True)
        return state if whole else None

    def keep(self, state: Callable[[], bytes], now: bool = False) -> None:
        self.in_use = True
        stopping = self.stop_requested
        if now or stopping or time.monotonic() - self._saved_at >= self._seconds:
            content = state()
            write_atomically(self._path, _header(content) + b"\n" + content)
            self._saved_at = time.monotonic()
        if stopping:
            raise Stopped


def _header(state: bytes) -> bytes:
    return f"format {FORMAT} sha256 {hashlib.sha256(state).hexdigest()}".encode()
