import pytest

from harness.jobs.controller import schedule
from harness.jobs.follow import request
from harness.protocol.study import load_study
from tests.support import ROOT, write_study


def test_the_full_grid_is_over_5000_runs_in_a_few_hundred_even_jobs(tmp_path):
    study = load_study(ROOT / "workflow" / "studies" / "full.yaml")
    packs = schedule(study, tmp_path, slots=100, cluster_retries=2, rehearsal=True).packs
    runs = [run for pack in packs.values() for run in pack.runs]
    assert len(runs) == len(set(runs)) == 10 * len(study.arms.by_name) > 5_000
    assert 40 < len(packs) < 300
    assert max(pack.seconds for pack in packs.values()) < 900


def asked(tmp_path, attempt=1, **keys):
    manifest = schedule(load_study(write_study(tmp_path, seeds=1, **keys)), tmp_path, 1, rehearsal=True)
    return request(manifest, next(name for name, pack in manifest.packs.items() if pack.runs), attempt)


def test_a_job_asks_for_what_fits_its_work_and_for_more_on_a_retry(tmp_path):
    small, again = asked(tmp_path), asked(tmp_path, 2)
    big = {"data": {"length": 512}, "baseline": {"width": 256, "batch_size": 256}}
    large = asked(tmp_path, **big)
    assert (small["mem_mb"], small["runtime"], small["gpu"], small["slurm_account"]) == (1_000, 6, None, None)
    assert again["runtime"] == pytest.approx(2 * small["runtime"], abs=1)
    assert again["mem_mb"] == pytest.approx(2 * small["mem_mb"], abs=250)
    assert large["mem_mb"] > 4_000
    assert large["runtime"] > 60 == asked(tmp_path, **big, cluster={"max_minutes": 60})["runtime"]
