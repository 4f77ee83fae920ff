"""Kills, stops, crashes and a full disk: nothing is lost, and the same command finishes."""

import os
import shutil
import signal
import subprocess

import pytest

import harness as package
from harness.jobs.alive import holder, running
from tests.support import (
    EXAMPLES,
    ROOT,
    command,
    curve_study,
    harness,
    run_here,
    start,
    table,
    tiny_study,
    wait_for,
    work_of,
)

TASK = (EXAMPLES / "my_task.py").read_text()
SNAKEMAKE = ("--snakefile", ROOT / "Snakefile", "--cores", 1)
HOLD = """import os, time
    open(f"at-{run.seed}", "w")
    while run.seed == 1 and os.path.exists("hold"):
        time.sleep(0.05)"""
TELLING = """
from harness.tasks import diffusion
seen = []
@diffusion.weighting
def telling(lesson):
    seen.append(1)
    if len(seen) == 20:
        open(__file__ + ".training", "w")
    return lesson.noise
"""


def with_training(folder, first_lines, **keys):
    return curve_study(
        folder, TASK.replace("def train(run, out):\n", f"def train(run, out):\n    {first_lines}\n"), **keys
    )


def hold_at_seed_1(folder):
    with_training(folder, HOLD)
    (folder / "hold").touch()
    return (folder / "at-1").exists


@pytest.mark.parametrize(("program", "arguments"), [("harness", ["run"]), ("snakemake", SNAKEMAKE)])
def test_after_kill_9_of_everything_the_same_command_finishes(tmp_path, program, arguments):
    reached = hold_at_seed_1(tmp_path)
    with start(tmp_path, *arguments, program=program) as first:
        wait_for(reached, first)
        assert "another command is running" in command(program, *arguments, cwd=tmp_path, status=2).stderr
        assert harness("status", cwd=tmp_path).stdout.split()[3:11] == [
            "done",
            "1",
            "running",
            "2",
            "failed",
            "0",
            "pending",
            "0",
        ]
    wait_for(lambda: not running(tmp_path))
    assert harness("status", cwd=tmp_path).stdout.split()[3:11] == [
        "done",
        "1",
        "running",
        "0",
        "failed",
        "0",
        "pending",
        "2",
    ]
    (tmp_path / "hold").unlink()
    assert work_of(tmp_path, *arguments[program == "harness" :], program=program)["checkpoint"] == 2
    assert table(tmp_path)["mse"].tolist() == run_here(curve_study(tmp_path / "whole")).runs["mse"].tolist()


def test_a_job_that_outlived_its_command_is_stopped_by_the_next(tmp_path):
    reached = hold_at_seed_1(tmp_path)
    with start(tmp_path, *SNAKEMAKE, program="snakemake") as first:
        wait_for(reached, first)
        first.kill()
        first.wait()
        with start(tmp_path, "run") as second:
            assert second.stdout.readline().startswith("Stopping the job runs-")
            (tmp_path / "hold").unlink()
            assert second.wait(200) == 0
    assert len(table(tmp_path)) == 3


@pytest.mark.parametrize("whom", ["job", "command"])
def test_sigterm_saves_the_training_and_it_resumes_bit_for_bit(tmp_path, whom):
    for folder in (tmp_path, tmp_path / "whole"):
        path = tiny_study(folder, {"steps": 700, "weighting": "telling"}, plugins=["tell.py"])
        (folder / "tell.py").write_text(TELLING)
    with start(tmp_path, "run") as first:
        wait_for((tmp_path / "tell.py.training").exists, first)
        os.kill(int(holder(running(tmp_path)[0])[1]) if whom == "job" else first.pid, signal.SIGTERM)
        assert first.wait(100) != 0
        assert "same command goes on" in first.stdout.read()
    assert len(list(tmp_path.glob("results/resume/*"))) == 1
    assert not running(tmp_path)
    resumed = run_here(tmp_path / "config.yaml")
    assert resumed.runs.equals(run_here(path).runs)
    assert not list(tmp_path.glob("results/resume/*"))


def test_an_arm_that_crashes_its_process_stops_no_other(tmp_path):
    with_training(tmp_path, "run.settings.degree == 1 and __import__('os').abort()", grid={"degree": [1, 3, 5]})
    shown = harness("run", "--cores", 1, cwd=tmp_path, status=1).stderr
    assert "error: its process was killed by SIGABRT (3 runs of degree=1; log: " in shown
    assert len(table(tmp_path)) == 6
    assert "SIGABRT" in (tmp_path / "reports" / "s" / "index.html").read_text()
    status = harness("status", cwd=tmp_path).stdout
    assert "Failed: degree=1 seed 0, degree=1 seed 1, degree=1 seed 2" in status
    assert "in train" in (tmp_path / status.split("log: ")[1].strip()).read_text()


@pytest.mark.parametrize("fault", ["pass", "raise MemoryError", "__import__('os').abort()"])
def test_what_trained_together_is_kept_and_a_fault_there_fails_no_run(tmp_path, fault):
    ahead = f"""def ahead(runs):
    for run in runs[:2]:
        run.keeper.keep(lambda: b"one of %d" % len(runs), now=True)
    {fault}


def train(run, out):
    print("found", run.keeper.load())
"""
    curve_study(
        tmp_path, TASK.replace("def train(run, out):\n", ahead).replace("Step(train", "Step(train, ahead=ahead")
    )
    harness("run", "--cores", 1, cwd=tmp_path)
    log = next(tmp_path.glob("results/jobs/*/runs-*.log")).read_text()
    assert (log.count("found b'one of 3'"), log.count("found None")) == (2, 1)
    assert ("one at a time" in log) == (fault != "pass")
    assert len(table(tmp_path)) == 3


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("cannot mount a small file system")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("free", [0, 100_000, 200_000])
def test_a_full_disk_is_said_so_and_harms_nothing(small_disk, free):
    before = run_here(curve_study(small_disk)).runs
    curve_study(small_disk, arms={"more": {"degree": 5}})
    (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - free))
    shown = harness("run", cwd=small_disk, status=1 if free else 2).stderr
    assert "error: the disk is full" in shown
    assert "Traceback" not in shown
    (small_disk / "ballast").unlink()
    assert package.load(small_disk / "config.yaml", small_disk).runs[:3].equals(before)
    assert not list(small_disk.glob("results/failures/*"))


def test_two_studies_share_a_store_and_clean_spares_what_either_uses(tmp_path):
    run_here(curve_study(tmp_path, name="other", arms={"a": {"degree": 1}}))
    run_here(curve_study(tmp_path, grid={"degree": [1, 3, 5], "clip": [1, 10]}))
    assert len(list(tmp_path.glob("results/checkpoints/*"))) == 9
    path = curve_study(tmp_path)
    stored = set(tmp_path.glob("results/*/*"))
    listed = harness("clean", cwd=tmp_path).stdout
    assert "Nothing was removed" in listed
    assert (listed.count("checkpoints/"), listed.count("samples/")) == (3, 12)
    assert set(tmp_path.glob("results/*/*")) == stored
    harness("clean", "--yes", cwd=tmp_path)
    assert all(str(gone.relative_to(tmp_path)) in listed for gone in stored - set(tmp_path.glob("results/*/*")))
    assert "Nothing is unused" in harness("clean", cwd=tmp_path).stdout
    assert len(package.load(path, tmp_path).runs) == 3
    assert len(package.load(curve_study(tmp_path, name="other", arms={"a": {"degree": 1}}), tmp_path).runs) == 6
