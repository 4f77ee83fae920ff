"""Kill a study at a random moment, run the same command again, and compare with an undisturbed run.

    python -m benchmarks.faults [KILLS]

Every process gets SIGKILL at once. Trials alternate between `harness run` and plain `snakemake`.
"""

import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.measure import BIN, ROOT, write_study

STUDY = {
    "seeds": 2,
    "data": {"train_size": 1_024, "validation_size": 64, "test_size": 64},
    "baseline": {"steps": 400, "batch_size": 32, "validations": 4, "samples": 128, "strength": 1},
    "arms": {"corrector": {"score": "confidence", "remask": 1}, "confidence": {"score": "confidence"}},
    "save_seconds": 0.2,
}
COMMANDS = [[BIN / "harness", "run", "--cores", "1"], [BIN / "snakemake", "-s", ROOT / "Snakefile", "--cores", "1"]]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def finish(folder, command):
    """The seconds that it took, and runs.csv."""
    began = time.perf_counter()
    status = subprocess.run(command, cwd=folder, check=False, **QUIET).returncode
    return time.perf_counter() - began, None if status else (folder / "reports" / "s" / "runs.csv").read_bytes()


def trial(folder, command, moment):
    with subprocess.Popen(command, cwd=write_study(folder, **STUDY), start_new_session=True, **QUIET) as process:
        with suppress(subprocess.TimeoutExpired):
            process.wait(moment)
        if process.poll() is not None:
            return None
        os.killpg(process.pid, signal.SIGKILL)
    logs = sorted(folder.glob("results/jobs/*/[dr]*.log"), key=lambda log: log.stat().st_mtime)
    phase = re.split("[-.]", logs[-1].name)[0] if logs else "planning"
    return "mid-training" if any(folder.glob("results/resume/*.state")) else phase, finish(folder, command)[1]


def main(kills):
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        whole = list(pool.map(lambda n: finish(write_study(Path(scratch, f"whole-{n}"), **STUDY), COMMANDS[n]), (0, 1)))
        assert whole[0][1] == whole[1][1] is not None

        def one(number):
            rng, outcome = random.Random(number), None
            while outcome is None:  # A study that ended before its kill does not count.
                moment = rng.uniform(0, whole[number % 2][0])
                outcome = trial(Path(scratch, f"{number}-{moment}"), COMMANDS[number % 2], moment)
            same = outcome[1] == whole[0][1]
            program, verdict = COMMANDS[number % 2][0].name, "same" if same else "DIFFERENT"
            print(f"{program:10}killed at {moment:4.1f} s, {outcome[0]:13}{verdict}", flush=True)
            return same

        same = sum(pool.map(one, range(kills)))
    print(f"{same} of {kills} ended with the undisturbed runs.csv, byte for byte")
    sys.exit(same < kills)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
