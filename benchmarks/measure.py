"""Running the real commands, and taking their time and peak memory."""

import inspect
import json
import os
import re
import statistics
import subprocess
import sys
import timeit
from collections import Counter
from pathlib import Path

import numpy as np
import yaml

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
_WATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
sys.exit(status)
"""


def timed(program, *arguments, cwd):
    """Wall seconds, and the megabytes of the largest process."""
    # A child starts with its parent's peak memory, so a small process stands between.
    line = [sys.executable, "-S", "-c", _WATCH, BIN / program, *map(str, arguments)]
    done = subprocess.run(line, cwd=cwd, env=os.environ | NO_GPU, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"{program} {arguments} failed")
    return tuple(map(float, done.stdout.split()))


def apart(function, *arguments, gpu=False):
    """Call a function in a new process with one thread, so that neither side of a ratio warms the other."""
    module = Path(inspect.getfile(function)).stem
    code = (
        f"import json, sys, benchmarks.{module} as m; print(json.dumps(m.{function.__name__}(*json.load(sys.stdin))))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code],
        input=json.dumps(arguments, default=str),
        env=os.environ | {"OMP_NUM_THREADS": "1"} | ({} if gpu else NO_GPU),
        stdout=subprocess.PIPE,
        text=True,
        cwd=ROOT,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def clock(function, *arguments, repeat=1, **options):
    """The median seconds of a call."""
    return statistics.median(timeit.repeat(lambda: function(*arguments, **options), number=1, repeat=repeat))


def step_seconds(folder):
    """From the jobs' logs: the seconds of each step, by its kind and its owner."""
    seconds = Counter()
    for log in folder.glob("results/jobs/*/*.log"):
        for kind, owner, spent in re.findall(r"computed (\w+): \w+ \((.*)\) in (\S+) s", log.read_text()):
            seconds[kind, owner] += float(spent)
    return seconds


def write_fasta(path, count, length, alphabet):
    letters = np.frombuffer(alphabet.encode(), np.uint8)[
        np.random.default_rng(0).integers(len(alphabet), size=(count, length))
    ]
    path.write_bytes(b"".join(b">s\n" + row.tobytes() + b"\n" for row in letters))


def write_study(folder, **keys):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "config.yaml").write_text(yaml.safe_dump({"name": "s"} | keys, sort_keys=False))
    return Path(folder)
