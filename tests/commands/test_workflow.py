"""The scheduler's behaviour, on the manual's example task."""

import json
import os
import subprocess
import sys

import pytest

import harness as package
from harness.jobs.controller import schedule
from harness.jobs.launch import time_left
from harness.protocol.study import load_study
from harness.store.files import read_record, write_record
from tests.support import EXAMPLES, ROOT, command, curve_study, harness, run_here, table, work_of, write_study

TASK = (EXAMPLES / "my_task.py").read_text()
SNAKEMAKE = ("--snakefile", ROOT / "Snakefile", "--cores", 2, "--configfile", "config.yaml")


def test_plain_snakemake_runs_exactly_the_given_study_once(tmp_path):
    curve_study(tmp_path, grid={"degree": [1, 3], "clip": [0.5, 10]})
    assert work_of(tmp_path, *SNAKEMAKE, program="snakemake") == {
        "data": 1,
        "checkpoint": 6,
        "samples": 12,
        "metric": 12,
    }
    assert table(tmp_path, "comparisons").set_index("arm")["verdict"]["degree=1"] == "loss"
    again = command("snakemake", *SNAKEMAKE, cwd=tmp_path)
    assert "Nothing to be done" in again.stdout + again.stderr
    command("snakemake", *SNAKEMAKE, "--report", "snakemake.html", cwd=tmp_path)
    assert "index.html" in (tmp_path / "snakemake.html").read_text()
    assert work_of(tmp_path, *SNAKEMAKE, "--config", "seeds=4", program="snakemake")["checkpoint"] == 2


@pytest.mark.parametrize(("program", "arguments"), [("harness", ["run"]), ("snakemake", SNAKEMAKE)])
def test_a_failing_arm_is_named_stops_no_other_and_is_tried_again(tmp_path, program, arguments):
    flaky = "def train(run, out):\n"
    flaky += "    assert run.settings.degree != 1 or __import__('os').path.exists('mended'), 'too simple'\n"
    curve_study(tmp_path, TASK.replace("def train(run, out):\n", flaky), grid={"degree": [1, 3, 5]})
    shown = command(program, *arguments, cwd=tmp_path, status=1).stderr
    assert "error: my_task.py:26 in train: AssertionError: too simple (3 runs of degree=1; log: results/jobs/" in shown
    assert "Traceback" not in shown
    assert set(table(tmp_path)["arm"]) == {"baseline", "degree=5"}
    assert "too simple" in (tmp_path / "reports" / "s" / "report.md").read_text()
    assert "failed last time" in harness("plan", cwd=tmp_path).stdout
    (tmp_path / "mended").touch()
    assert work_of(tmp_path) == {"checkpoint": 3, "samples": 3, "metric": 3}


def test_snakemake_profiles_that_were_not_asked_for_are_ignored(tmp_path, monkeypatch):
    curve_study(tmp_path)
    (tmp_path / "default").mkdir()
    (tmp_path / "default" / "config.yaml").write_text("executor: dryrun\n")
    monkeypatch.setenv("SNAKEMAKE_PROFILE", str(tmp_path / "default"))
    assert work_of(tmp_path)["checkpoint"] == 3


def test_unreadable_data_is_one_line(tmp_path):
    write_study(tmp_path, data={"path": "few.fa"})
    (tmp_path / "few.fa").write_text(">a\nACGT\n")
    shown = harness("run", cwd=tmp_path, status=1).stderr
    assert shown.startswith("error: few.fa: too few sequences to split")
    assert shown.count("\n") == 1


@pytest.mark.parametrize(("program", "arguments"), [("harness", ["run"]), ("snakemake", SNAKEMAKE)])
def test_a_bad_study_is_one_line_before_any_job(tmp_path, program, arguments):
    write_study(tmp_path, baseline={"remask": -1})
    shown = command(program, *arguments, cwd=tmp_path, status=2).stderr
    *banner, last = shown.splitlines()
    assert last == "error: config.yaml:3: baseline.remask: should be greater than or equal to 0, not -1"
    assert "Traceback" not in shown
    assert program == "snakemake" or not banner
    assert not (tmp_path / "results").exists()


def test_a_damaged_result_is_named_kept_out_of_the_report_and_recomputed(tmp_path):
    results = run_here(curve_study(tmp_path))
    (results.folders["baseline", 1]["samples"] / "predicted.npy").write_bytes(b"cut")
    assert "baseline seed 1" in harness("report", cwd=tmp_path).stdout
    assert table(tmp_path)["seed"].tolist() == [0, 2]
    assert work_of(tmp_path) == {"samples": 1}
    assert table(tmp_path)["mse"].tolist() == results.runs["mse"].tolist()


def test_results_of_earlier_code_still_open_and_plan_says_why_they_would_run_again(tmp_path):
    path = curve_study(tmp_path)
    before = run_here(path).runs
    (tmp_path / "my_task.py").write_text(TASK.replace("len(x))[:", "len(x))[1:"))
    assert "3  the code of training changed" in harness("plan", cwd=tmp_path).stdout
    with pytest.raises(package.HarnessError, match="no run is finished"):
        package.load(path, tmp_path)
    # Had the package changed, and not the user's plugin, the stored plan would list today's inputs.
    (stored,) = tmp_path.glob("results/plans/s/*.json")
    write_record(stored, read_record(stored) | {"inputs": [package.store.files.file_digest(tmp_path / "my_task.py")]})
    assert package.load(path, tmp_path).runs.equals(before)


def test_a_job_refuses_code_that_changed_after_planning(tmp_path):
    manifest = schedule(load_study(curve_study(tmp_path)), tmp_path, slots=1)
    (tmp_path / "my_task.py").write_text(TASK.replace("4 * x", "5 * x"))
    done = command("python", "-m", "harness.jobs", manifest.path, next(iter(manifest.packs)), cwd=tmp_path, status=1)
    assert "changed after this command planned" in done.stderr


def test_a_warm_start_is_an_edge_between_jobs(tmp_path):
    path = write_study(tmp_path, seeds=2, arms={"warm": {"init": "baseline"}})
    packs = schedule(load_study(path), tmp_path, slots=4).packs
    holder = {tuple(run): name for name, pack in packs.items() for run in pack.runs}
    assert all(holder["baseline", seed] in packs[holder["warm", seed]].after for seed in (0, 1))


def test_an_arm_may_need_no_training(tmp_path):
    source = TASK.replace("Step(train)", "Step(train, when=lambda arm: arm.degree > 0)")
    source = source.replace(
        'np.load(run.checkpoint / "weights.npy")',
        '(np.load(run.checkpoint / "weights.npy") if run.settings.degree else [0])',
    )
    curve_study(tmp_path, source, arms={"zero": {"degree": 0}})
    assert work_of(tmp_path)["checkpoint"] == 3
    assert table(tmp_path).query("arm == 'zero'")["mse"].tolist() == pytest.approx([0.44 + 0.09] * 3, abs=0.05)


def test_init_writes_a_study_that_plans_without_torch_and_keeps_an_existing_one(tmp_path):
    harness("init", "new study", cwd=tmp_path)
    line = [sys.executable, "-X", "importtime", "-m", "harness", "plan"]
    done = subprocess.run(line, cwd=tmp_path / "new study", capture_output=True, text=True, check=True)
    assert "5 arms × 5 seeds = 25 runs, on 5 checkpoints" in done.stdout
    assert " torch\n" not in done.stderr
    assert sorted(os.listdir(tmp_path / "new study")) == ["config.yaml", "study.schema.json"]  # noqa: PTH208
    assert json.loads((tmp_path / "new study" / "study.schema.json").read_text())["required"] == ["name"]
    assert "exists already" in harness("init", "new study", cwd=tmp_path, status=2).stderr


def test_time_left():
    assert (time_left(0.25, 30), time_left(0, 5)) == ("about 1:30 left", "")
