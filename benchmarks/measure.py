"""Running the real commands, and taking their time and peak memory."""

import os
import subprocess
import sys
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent


def timed(program, *arguments, cwd):
    """Wall seconds, and the megabytes of the largest process."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([BIN / program, *map(str, arguments)], cwd=cwd, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{program} {arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def write_study(folder, **keys):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "config.yaml").write_text(yaml.safe_dump({"name": "s"} | keys, sort_keys=False))
    return Path(folder)
