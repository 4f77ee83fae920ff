"""On a real Slurm, with two nodes on loopback. Run by `make test-cluster`."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.support import ROOT, curve_study, harness, run_here, start, table, tiny_study, wait_for, work_of

pytest.importorskip("snakemake_executor_plugin_slurm", reason="run these by `make test-cluster`")
SLURM_LOCAL = Path(__file__).with_name("slurm-local")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))  # Short, as it holds sockets.
    subprocess.run([SLURM_LOCAL, "up", folder], check=True, stdout=subprocess.DEVNULL)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("PATH", f"{folder / 'bin'}:{os.environ['PATH']}")
        yield
    subprocess.run([SLURM_LOCAL, "down", folder], check=True)
    shutil.rmtree(folder)


@pytest.fixture
def profile(tmp_path):
    """The shipped profile, looking at the queue every second."""
    shipped = yaml.safe_load((ROOT / "workflow" / "profiles" / "slurm" / "config.yaml").read_text())
    eager = {"slurm-init-seconds-before-status-checks": 1, "seconds-between-status-checks": 1}
    (tmp_path / "eager").mkdir()
    (tmp_path / "eager" / "config.yaml").write_text(yaml.safe_dump(shipped | eager))
    return tmp_path / "eager"


def jobs(folder, rule):
    """Every job that Slurm has had for a rule in a folder, oldest first."""
    names = ["id", "state", "partition", "account", "memory", "limit", "gres", "comment", "folder"]
    fields = "JobID State Partition Account MinMemory TimeLimit tres-per-job Comment WorkDir"
    line = ["squeue", "--noheader", "--states=all", "--sort=i", f"--Format={fields.replace(' ', ':0|,')}:0"]
    listing = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    every = [dict(zip(names, row.split("|"), strict=True)) for row in listing.splitlines()]
    return [job for job in every if job["folder"] == str(folder) and job["comment"].startswith(f"rule_{rule}_")]


def test_a_job_cancelled_in_mid_training_resumes_to_the_values_of_a_local_run(tmp_path, profile):
    placement = {"account": "lab", "partition": "main", "gpus": 1, "gpu_partition": "gpu", "gpu_model": "fake"}
    study = {"grid": {"score": ["random", "confidence"]}, "arms": {"warm": {"init": "baseline", "steps": 8}}}
    study |= {"baseline": {"steps": 1_500}, "save_seconds": 0.5, "cluster": placement}
    folder = tiny_study(tmp_path / "cluster", **study).parent
    with start(folder, "run", "--profile", profile) as controller:
        wait_for(lambda: list(folder.glob("results/resume/*.state")), controller)
        subprocess.run(["scancel", jobs(folder, "runs")[0]["id"]], check=True)
        local = run_here(tiny_study(tmp_path / "local", **study))
        assert controller.wait(400) == 0, controller.stdout.read()

    cancelled, retried, warm = jobs(folder, "runs")
    assert [job["state"] for job in (cancelled, retried, warm)] == ["CANCELLED", "COMPLETED", "COMPLETED"]
    assert (cancelled["memory"], retried["memory"], cancelled["limit"], retried["limit"]) == (
        "4000M",
        "7750M",
        "6:00",
        "11:00",
    )
    assert (retried["partition"], retried["account"], retried["gres"]) == ("gpu", "lab", "gres:gpu:fake:1")
    assert [(job["partition"], job["gres"]) for job in jobs(folder, "report")] == [("main", "N/A")]
    assert any("resuming from" in log.read_text() for log in folder.glob("results/jobs/*/runs-*.log"))
    metrics = list(local.scores)
    assert table(folder)[metrics].equals(local.runs[metrics])


def test_a_restart_cancels_jobs_that_outlived_their_controller(tmp_path, profile):
    source = (ROOT / "docs" / "examples" / "my_task.py").read_text()
    waits = "def train(run, out):\n    import os, time\n    while os.path.exists('hold'):\n        time.sleep(0.1)\n"
    folder = curve_study(tmp_path / "a study", source.replace("def train(run, out):\n", waits)).parent
    (folder / "hold").touch()
    line = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--profile", profile]
    with subprocess.Popen(line, cwd=folder, start_new_session=True, stderr=subprocess.DEVNULL) as controller:
        try:
            wait_for(lambda: "running       3" in harness("status", cwd=folder).stdout, controller)
        finally:
            os.killpg(controller.pid, signal.SIGKILL)
    assert [job["state"] for job in jobs(folder, "runs")] == ["RUNNING"]
    stranger = subprocess.run(
        ["sbatch", "--parsable", "--wrap", "sleep 300"], cwd=folder, capture_output=True, text=True
    )

    with start(folder, "run") as again:
        assert "Cancelling Slurm jobs" in again.stdout.readline()
        wait_for(lambda: jobs(folder, "runs")[0]["state"] == "CANCELLED", again)
        (folder / "hold").unlink()
        assert again.wait(200) == 0, again.stdout.read()
    assert len(table(folder)) == 3
    assert not work_of(folder, "--profile", "slurm")
    assert subprocess.run(["squeue", "-h", "-o", "%i"], capture_output=True, text=True).stdout == stranger.stdout
