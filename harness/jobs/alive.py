"""Which jobs are running, and ending those that outlived the command that started them.

A job holds a lock on a file of its own. The kernel frees it however the job dies, so it is never stale.
"""

import fcntl
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.errors import HarnessError, some
from harness.store.files import write_atomically

_PATIENCE_SECONDS = 120
_OUR_RULE = re.compile(r"rule_(data|runs|report)_wildcards_[0-9a-f]{12}_\1(-[0-9a-f]{12})?")
_SUBMITTED = Path("results", "jobs", "submitted-to-slurm")


@contextmanager
def announce(path: Path) -> Iterator[int]:
    """Add this process to the job's file and hold it. Yields which attempt this is, from 1."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(socket.gethostname(), os.getpid(), file=file, flush=True)
        yield len(path.read_text().splitlines())


def holder(path: Path) -> tuple[str, str]:
    """The host and the process of a running job."""
    host, _, pid = ["", *path.read_text().splitlines()][-1].partition(" ")
    return host, pid


def running(out: Path) -> list[Path]:
    """The files of the jobs that are running under `out`, on any host."""
    found = []
    for path in sorted(out.glob("results/jobs/*/*.alive")):
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                found.append(path)
    return found


def end_strays(out: Path, *, on_cluster: bool) -> None:
    """The caller holds the folder's lock, so any job here has lost its command. Each saves its state."""
    # Only after a cluster run in this very place: elsewhere squeue may have no controller to answer it.
    submitted, place = out / _SUBMITTED, os.fsencode(out.resolve())
    if (
        submitted.exists()
        and submitted.read_bytes() == place
        and shutil.which("squeue")
        and (queued := _slurm_jobs(out))
    ):
        print(f"Cancelling Slurm jobs, which keep what they have done: {some(queued)}", file=sys.stderr)
        subprocess.run(["scancel", *queued], check=False)
        _await(lambda: _slurm_jobs(out))
    for path in running(out):
        host, pid = holder(path)
        if host == socket.gethostname():
            print(f"Stopping the job {path.stem}, which keeps what it has done", file=sys.stderr)
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGTERM)
    _await(lambda: [f"{path.stem} on {holder(path)[0]}" for path in running(out)])
    if on_cluster:
        write_atomically(submitted, place)
    else:
        nothing_is_queued(out)


def nothing_is_queued(out: Path) -> None:
    """Spares the next command its question to Slurm."""
    (out / _SUBMITTED).unlink(missing_ok=True)


def _slurm_jobs(out: Path) -> list[str]:
    """The user's jobs that run one of our rules in this folder."""
    listing = subprocess.run(["squeue", "--me", "--noheader", "--format=%i %k %Z"], capture_output=True, text=True)
    if listing.returncode:
        raise HarnessError(f"cannot ask Slurm for jobs that an earlier command left: {listing.stderr.strip()}")
    jobs = (line.split(" ", 2) for line in listing.stdout.splitlines())
    return [job for job, rule, folder in jobs if _OUR_RULE.fullmatch(rule) and Path(folder).resolve() == out.resolve()]


def _await(remaining: Callable[[], list[str]]) -> None:
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.1
    while jobs := remaining():
        if time.monotonic() > deadline:
            raise HarnessError(f"jobs of an earlier command are still running, and did not stop: {some(jobs)}")
        time.sleep(pause := min(1.5 * pause, 5))
