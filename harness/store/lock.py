"""One command at a time in a results folder."""

import fcntl
from pathlib import Path
from typing import IO

from harness.errors import HarnessError


def lock(root: Path) -> IO[str]:
    """Hold the folder while the returned file is open. The kernel frees it when its holders die."""
    root.mkdir(parents=True, exist_ok=True)
    file = (root / ".lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise HarnessError(f"{root}: another command is running a study here; wait for it or stop it") from None
    return file
