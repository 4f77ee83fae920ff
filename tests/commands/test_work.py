"""The real commands on the diffusion task, with a count of what each computes."""

import shutil

import numpy as np
import pytest

from tests.support import TINY_ARM, harness, table, tiny_study, work_of

GRID = {"strength": [0, 1], "score": ["random", "confidence"]}
STUDY = {"seeds": 2, "data": {"path": "data.fa"}, "grid": GRID, "arms": {"narrow": {"width": 8}}}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("finished"), np.random.default_rng(0)
    tiny_study(folder, **STUDY)
    (folder / "data.fa").write_text("".join(f">{n}\n{''.join(rng.choice(list('ACGT'), 16))}\n" for n in range(200)))
    work = work_of(folder, "--cores", 1)
    assert (work["data"], work["checkpoint"], work["samples"]) == (1, 6, 10)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """A moved copy, without Snakemake's own state."""
    return shutil.copytree(finished, tmp_path / "a folder's {copy}", ignore=shutil.ignore_patterns(".snakemake"))


def test_the_outputs_are_as_documented(finished):
    runs, report = table(finished), finished / "reports" / "s"
    assert (len(runs), runs["checkpoint"].nunique(), runs["steps"].dtype, runs["parameters"].dtype) == (10, 6, int, int)
    summary = table(finished, "summary").set_index(["metric", "arm"]).loc["val_nll"]
    by_arm = runs.groupby("arm", sort=False)["val_nll"]
    assert summary[["mean", "se", "n", "min", "max"]].to_numpy() == pytest.approx(
        by_arm.agg(["mean", "sem", "count", "min", "max"]).to_numpy()
    )
    comparisons = table(finished, "comparisons").set_index(["metric", "arm"]).loc["val_nll"]
    assert comparisons["diff"].tolist() == pytest.approx((summary["mean"] - summary["mean"]["baseline"])[1:].tolist())
    figures = {"learning", "logos", "reveal-order", "sample-metrics", "quality-against-calls", "forest-val_nll"}
    assert figures <= {path.stem for path in report.glob("figures/*.pdf")}
    assert "(profile: " in (report / "report.md").read_text()
    assert {path.suffix for path in (finished / "results").rglob("*.*")} <= {
        ".json",
        ".safetensors",
        ".fasta",
        ".log",
        ".done",
        ".progress",
        ".alive",
        "",
    }


def test_a_second_run_in_a_moved_folder_does_nothing_at_all(folder):
    page = (folder / "reports" / "s" / "index.html").stat().st_mtime_ns
    assert not work_of(folder)
    assert (folder / "reports" / "s" / "index.html").stat().st_mtime_ns == page


def test_reordered_keys_and_a_renamed_arm_compute_nothing(folder, finished):
    grid = {"score": ["confidence", "random"], "strength": [1.0, 0.0]}
    (folder / "data.fa").rename(folder / "renamed.fa")
    tiny_study(
        folder,
        dict(reversed(TINY_ARM.items())),
        arms={"thin": {"width": 8}},
        grid=grid,
        data={"path": "renamed.fa"},
        seeds=[1, 0],
    )
    assert not work_of(folder)
    assert (
        table(folder).query("arm == 'thin'")["val_nll"].tolist()
        == table(finished).query("arm == 'narrow'")["val_nll"].tolist()
    )


def test_one_more_sampler_level_trains_nothing(folder):
    tiny_study(folder, **STUDY | {"grid": GRID | {"score": ["random", "confidence", "entropy"]}})
    work = work_of(folder)
    assert (work["checkpoint"], work["samples"]) == (0, 4)


def test_one_more_strength_trains_one_checkpoint_a_seed(folder):
    tiny_study(folder, **STUDY | {"grid": GRID | {"strength": [0, 0.5, 1]}})
    work = work_of(folder)
    assert (work["checkpoint"], work["samples"]) == (2, 4)


def test_an_edited_data_file_is_explained_and_recomputed(folder):
    with (folder / "data.fa").open("a") as file:
        file.write(">new\nACGTACGTACGTACGT\n")
    assert "checkpoints        0       6  the file data.fa changed" in harness("plan", cwd=folder).stdout
    assert "no run is finished" in harness("report", cwd=folder, status=2).stderr
    work = work_of(folder)
    assert (work["data"], work["checkpoint"], work["samples"]) == (1, 6, 10)


def test_two_cores_give_the_bytes_of_one(folder, finished):
    # The extra arm makes the work worth two jobs, and changes every run's company.
    tiny_study(folder, **STUDY | {"arms": STUDY["arms"] | {"long": {"steps": 1200, "validations": 200, "patience": 1}}})
    harness("run", "--cores", 2, "--out", "fresh", cwd=folder)
    assert len(list(folder.glob("fresh/results/jobs/*/runs-*.done"))) == 2
    again, first = ((place / "reports" / "s" / "runs.csv").read_text() for place in (folder / "fresh", finished))
    assert again.startswith(first)


def test_sample_prints_fasta_and_fills_a_template(folder):
    stored = (
        folder / "results" / "samples" / table(folder).query("arm == 'narrow'")["samples_id"].iloc[0] / "samples.fasta"
    )
    assert harness("sample", "config.yaml", "narrow", "-n", 16, cwd=folder).stdout == stored.read_text()
    lines = harness(
        "sample", "config.yaml", "strength=1", "-n", 3, "--template", "gau_NN?_________", cwd=folder
    ).stdout.split()
    assert [(line[:3], len(line), set(line) <= set("ACGT")) for line in lines[1::2]] == [("GAT", 16, True)] * 3
    assert "did you mean 'narrow'" in harness("sample", "config.yaml", "narow", cwd=folder, status=2).stderr
    assert "is not trained" in harness("sample", "config.yaml", "narrow", "--out", "none", cwd=folder, status=2).stderr
    assert (
        "has 3 positions"
        in harness("sample", "config.yaml", "narrow", "--template", "A__", cwd=folder, status=2).stderr
    )


def test_results_open_without_the_data_and_against_any_baseline(folder):
    (folder / "data.fa").unlink()
    said = harness("report", "--baseline", "narrow", cwd=folder).stdout
    assert "shown as they were stored" in said
    assert set(table(folder, "comparisons")["against"]) == {"narrow"}
