"""Ways to run the product in tests: the real commands, and the same steps within this process."""

import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml

from harness.contract import Component, Keeper, Run
from harness.contract.settings import knobs
from harness.jobs.compute import compute, environment_of
from harness.jobs.pending import all_nodes, is_stored
from harness.protocol.plan import Plan
from harness.protocol.snapshot import snapshot
from harness.protocol.study import load_study
from harness.report.collect import collect
from harness.store.resume import FileKeeper, Stopped
from harness.store.store import Store
from harness.tasks.diffusion.settings import DiffusionSettings

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"
SHARED = Path(os.environ.get("HARNESS_TEST_DATA", ROOT.parent / "shared" / "data"))
needs_real_data = pytest.mark.skipif(not SHARED.is_dir(), reason="no real data: set HARNESS_TEST_DATA")

TINY_DATA = {"train_size": 256, "validation_size": 32, "test_size": 32}
TINY_ARM = {"steps": 8, "batch_size": 16, "validations": 2, "samples": 16, "sample_steps": 4, "orders": 2}


def command(program, *arguments, cwd, status=0):
    line = [Path(sys.executable).with_name(program), *map(str, arguments)]
    done = subprocess.run(line, cwd=cwd, capture_output=True, text=True, timeout=600, stdin=subprocess.DEVNULL)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def harness(*arguments, cwd, status=0):
    return command("harness", *arguments, cwd=cwd, status=status)


def write_study(folder, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump({"name": "s"} | keys, sort_keys=False))
    return folder / "config.yaml"


def tiny_study(folder, baseline=None, **keys):
    return write_study(folder, **{"seeds": 1, "data": TINY_DATA, "baseline": TINY_ARM | (baseline or {})} | keys)


def curve_study(folder, source=None, **keys):
    """The manual's example task, which needs no torch."""
    path = write_study(folder, **{"task": "curve", "plugins": ["my_task.py"], "seeds": 3} | keys)
    (folder / "my_task.py").write_text(source or (EXAMPLES / "my_task.py").read_text())
    return path


def work_of(folder, *arguments, program="harness", status=0):
    """Run a study by the real command, and count the steps that its jobs' logs say were computed."""
    before = {log: log.stat().st_mtime_ns for log in folder.glob("results/jobs/*/*.log")}
    command(program, *(["run"] if program == "harness" else []), *arguments, cwd=folder, status=status)
    new = [log for log in folder.glob("results/jobs/*/*.log") if before.get(log) != log.stat().st_mtime_ns]
    return Counter(kind for log in new for kind in re.findall(r"^computed (\w+):", log.read_text(), re.MULTILINE))


def table(folder, name="runs", study="s"):
    return pd.read_csv(folder / "reports" / study / f"{name}.csv")


def due(path):
    """What a study would compute."""
    store = Store(path.parent / "results")
    return [node for node in all_nodes(Plan(load_study(path))) if not is_stored(store, node)]


def run_here(path):
    """Compute a study in this process, where an exception is not caught, and return its results."""
    study, store = load_study(path), Store(path.parent / "results")
    plan = Plan(study)
    for node in all_nodes(plan):
        if not is_stored(store, node):
            compute(
                node, store, study.task, environment_of(study.task), FileKeeper(store.resume_path(node.address), 60)
            )
    store.save()
    store.keep_plan(resolved := snapshot(plan))
    return collect(resolved, store)


class StopsEvery(Keeper):
    def __init__(self, calls):
        self.calls, self.count, self.state = calls, 0, None

    def load(self):
        return self.state

    def keep(self, state, now=False):
        self.count += 1
        if self.count % self.calls == 0:
            self.state = state()
            raise Stopped


def arm_run(seed=0, **changes):
    """What the diffusion task's code is given for an arm, without a store."""
    settings = DiffusionSettings(**changes)
    active = settings.active()
    choices = {key: knob.choices for key, knob in knobs(DiffusionSettings).items() if knob.choices and key in active}
    components = {key: Component(known.kind, active[key], known[active[key]]) for key, known in choices.items()}
    return Run(SimpleNamespace(**dict.fromkeys(DiffusionSettings.model_fields) | active), components, seed)


def frame(arms, metric="loss", **columns):
    """A table of runs from {arm: values by seed}."""
    rows = [(arm, seed, value) for arm, values in arms.items() for seed, value in enumerate(values)]
    runs = pd.DataFrame(rows, columns=["arm", "seed", metric])
    return runs.assign(**{name: runs["arm"].map(by_arm) for name, by_arm in columns.items()})


@contextmanager
def start(folder, *arguments, program="harness"):
    """A command in the background, in a process group of its own, which does not outlive the test."""
    line = [Path(sys.executable).with_name(program), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(line, cwd=folder, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition, process=None, seconds=200):
    """Gives up as soon as `process` has ended."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        assert process is None or process.poll() is None, process.stdout and process.stdout.read()
        time.sleep(0.05)
    return found
