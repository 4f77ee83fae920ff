"""`harness run`: Snakemake in a child process, with a progress bar in place of its output."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from harness.errors import HarnessError, unknown
from harness.jobs.alive import end_strays
from harness.jobs.manifest import Manifest
from harness.protocol.document import read_document

_SLURM_PLUGIN = "snakemake_executor_plugin_slurm"
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled").exists() else _PACKAGE.parent


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def find_profile(name: str) -> Path:
    """A Snakemake profile: a folder of the user's, or one that the product ships."""
    shipped = HOME / "workflow" / "profiles"
    for folder in (Path(name), shipped / name):
        if (folder / "config.yaml").is_file():
            if folder == shipped / "slurm" and not (find_spec(_SLURM_PLUGIN) and shutil.which("sbatch")):
                raise HarnessError("--profile slurm needs sbatch on PATH, and the extra: pip install '.[slurm]'")
            return folder.absolute()
    raise HarnessError(unknown("profile", name, (folder.name for folder in shipped.iterdir())))


def cluster_retries(profile: Path | None) -> int | None:
    """None if the jobs run on this machine."""
    options = read_document(profile / "config.yaml").values if profile else {}
    return None if options.get("executor", "local") == "local" else int(options.get("retries") or 0)


def launch(manifest: Manifest, out: Path, slots: int, profile: Path | None, held: IO[str]) -> bool:
    """Run the manifest's jobs, and say whether all succeeded."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        manifest.marker("report"),
        "--snakefile",
        str(HOME / "Snakefile"),
    ]
    command += ["--nolock", "--keep-going", "--scheduler", "greedy"]
    # Left alone, Snakemake takes a profile from the environment, and from any folder named `default`.
    command += ["--workflow-profile", "none", "--profile", str(profile or "none")]
    command += ["--jobs", str(slots)] if profile else ["--cores", str(slots), "--force-use-threads"]
    with (out / manifest.log("snakemake")).open("w") as log:
        # The child shares our lock, so the folder stays held for as long as either lives.
        process = subprocess.Popen(
            command,
            cwd=out,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[held.fileno()],
        )
    # On SIGINT Snakemake starts no more jobs, and those that run are told to save their state and end.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _watch(process, manifest, out)
    except KeyboardInterrupt:
        print("Stopping. The same command goes on from here.", file=sys.stderr)
        process.send_signal(signal.SIGINT)
        end_strays(out, on_cluster=False)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()
        raise
    return process.returncode == 0


def _watch(process: subprocess.Popen[bytes], manifest: Manifest, out: Path) -> None:
    console = Console(stderr=True)
    columns = [TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()]
    total = sum(pack.seconds for pack in manifest.packs.values()) or 1.0
    done = dict.fromkeys(manifest.packs, 0.0)
    printed = 0
    columns.append(TextColumn("{task.fields[left]}"))
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Starting", total=1, left="")
        while process.poll() is None:
            for job in done:
                # A job may be between emptying its file and filling it.
                with suppress(OSError, ValueError):
                    done[job] = float((out / manifest.progress(job)).read_text())
            share = sum(done.values()) / total
            reporting = (out / manifest.log("report")).exists()
            elapsed = progress.tasks[0].elapsed or 0.0
            left = "" if reporting else time_left(share, elapsed)
            progress.update(bar, completed=share, left=left, description="Reporting" if reporting else "Running")
            if not console.is_terminal and left and int(share * 10) > printed and elapsed > 10:
                printed = int(share * 10)
                console.print(f"{share:4.0%} done, {left}", highlight=False)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)


def time_left(share: float, elapsed: float) -> str:
    if not 0.02 < share < 0.999:
        return ""
    minutes, seconds = divmod(round(elapsed * (1 - share) / share), 60)
    return f"about {minutes}:{seconds:02} left"
