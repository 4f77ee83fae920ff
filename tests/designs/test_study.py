"""Whole studies on tiny images."""

import shutil
import subprocess
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from skimage.metrics import structural_similarity

import harness
from harness.contract import Keeper
from harness.errors import HarnessError
from harness.jobs.compute import compute, environment_of
from harness.protocol.plan import Plan
from harness.protocol.study import load_study
from harness.report.study import write_study_report
from harness.starter import write_starter
from harness.store.resume import Stopped
from harness.store.store import Store
from harness.tasks.designs.tensors import tensor
from tests import support
from tests.designs.toys import blobs, toy_study
from tests.support import EXAMPLES, StopsEvery, due, run_here, table, work_of

PLACEMENTS = ["fixed", "random", "variance", "exhaustive", "contrastive"]
ARMS = {"gaussian": {"prior": "gaussian", "placement": "contrastive"}, "$b_{la}ck <i>": {"prior": "black"}}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    toy_study(folder, baseline={"placement": "fixed"}, seeds=3, grid={"placement": PLACEMENTS}, arms=ARMS)
    return folder, work_of(folder)


def stored(results, arm="baseline", seed=0, split="test"):
    folders = results.folders[arm, seed]
    return np.load(folders["data"] / f"{split}.npy"), dict(np.load(folders["samples"] / f"{split}.npz"))


def test_placements_share_one_checkpoint_a_seed_and_the_references_need_none(finished):
    assert (finished[1]["checkpoint"], finished[1]["samples"]) == (3, 21)
    calls = table(finished[0]).groupby("arm", sort=False)["network_calls"].mean()
    assert calls.tolist() == [0, 0, 2 * 4 * 3, 2 * 4 * 3, 2 * 2 * 4 * 3, 0, 0]


def test_the_metrics_follow_from_the_stored_samples(finished):
    results = harness.load(finished[0] / "config.yaml", finished[0]).results
    options = {"data_range": 255, "gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}

    def scores(truths, samples):
        each = [
            [[structural_similarity(x, truth, **options) for x in step] for step in steps]
            for truth, steps in zip(truths, samples, strict=True)
        ]
        return np.mean(each, axis=2)

    for run in table(finished[0]).query("seed == 1").itertuples():
        (truths, trials), (known, checks) = (stored(results, run.arm, 1, split) for split in ("test", "check"))
        samples = trials["samples"]
        errors = samples[:, -1].mean(1) - truths
        assert run.ssim == pytest.approx(np.median(scores(truths, samples)[:, -1]))
        assert run.ssim_overall == pytest.approx(np.median(scores(truths, samples).mean(1)))
        assert run.ssim_train == pytest.approx(np.median(scores(known, checks["samples"])[:, -1]))
        means = samples.mean(2, keepdims=True)
        assert run.ssim_of_mean == pytest.approx(np.median(scores(truths * 1.0, means)[:, -1]), abs=2e-3)
        assert run.rmse == pytest.approx(np.sqrt((errors**2).mean((1, 2))).mean() / 255, abs=1e-3)
        assert run.spread**2 == pytest.approx(samples[:, -1].var(1, ddof=1).mean() * 1.25 / (errors**2).mean())


def test_spread_is_1_for_a_true_posterior(tmp_path):
    draws = np.random.default_rng(0)
    images = (128 + draws.normal(size=(600, 40)) @ draws.normal(0, 4, (40, 144))).clip(0, 255).astype(np.uint8)
    arm = {"prior": "gaussian", "placement": "fixed", "measurements": 1, "size": 2}
    assert run_here(toy_study(tmp_path, images, {"test_size": 100}, arm)).runs["spread"][0] == pytest.approx(
        1, abs=0.05
    )


def test_the_report_has_the_tasks_evidence_and_names_stay_text(finished):
    report = finished[0] / "reports" / "s"
    page = (report / "index.html").read_text()
    for part in ("table-against-random", "table-recovery", "posterior mean after each measurement", "training loss"):
        assert part in page
    assert not any(part in page for part in ("could not be drawn", "table-against-fixed", "CoDiff", "ck <i>"))
    row = next(line for line in (report / "tables" / "recovery.tex").read_text().splitlines() if "baseline" in line)
    runs = table(finished[0]).query("arm == 'baseline'")
    assert f"{runs['ssim'].mean():.3f}" in row.split("&")[2] and f"{runs['ssim_train'].mean():.3f}" in row.split("&")[3]
    if shutil.which("pdflatex"):
        subprocess.run(
            ["pdflatex", "-halt-on-error", "all.tex"], cwd=report / "tables", capture_output=True, check=True
        )


def test_arms_of_unequal_length_are_drawn_beside_the_sources_rows(tmp_path):
    arm, data = (
        {"prior": "black", "placement": "fixed", "size": 6, "measurements": 6},
        {"test_size": 3, "check_size": 0},
    )
    path = toy_study(tmp_path, blobs(20, (28, 28)), data, arm, grid={"measurements": [1, 6, 11]})
    page = (write_study_report(run_here(path), tmp_path, load_study(path).task) / "index.html").read_text()
    assert "could not be drawn" not in page and "After 11" in page and "0.404" in page


def test_a_network_learns_to_look_where_the_first_measurement_points(tmp_path):
    """The middle says which corner holds a square of unknown brightness; the other corners are black."""
    draws, images = np.random.default_rng(0), np.zeros((400, 12, 12), np.uint8)
    for image, side in zip(images, draws.integers(2, size=400), strict=True):
        image[4:8, 4:8] = 255 * side
        image[(slice(0, 4), slice(8, 12))[side], :4] = draws.integers(100, 256)
        image[0, -1] = draws.integers(10)
    arm = {"width": 32, "steps": 400, "batch_size": 16, "size": 4, "particles": 16, "lr": 0.01, "spacing": 0.5}
    truths, trials = stored(run_here(toy_study(tmp_path, images, {"test_size": 12}, arm | {"placement": "variance"})))
    assert np.abs(trials["designs"][:, 0] - 5.5).max() <= 1.5
    assert (trials["designs"][:, 1, 1] > 6).tolist() == (truths[:, 5, 5] == 255).tolist()
    assert np.abs(trials["means"][:, 1] - truths.astype(float)).mean() < 6


def test_the_notebook_repeats_a_runs_trial_and_designs_depend_only_on_what_was_measured(finished):
    study = harness.load(finished[0] / "config.yaml", finished[0])
    for arm in ("placement=exhaustive", "placement=contrastive"):
        truths, trials = stored(study.results, arm, 1)
        experiment = study.checkpoint(arm, 1)
        trial = experiment(truths[2], 2)
        assert all(np.array_equal(value, trials[field][2]) for field, value in trial._asdict().items())
        unseen = (experiment.probe(tensor(trial.designs[0])) == 0).cpu().numpy()
        assert np.array_equal(experiment(np.where(unseen, 0, truths[2]), 2).designs, trial.designs)
    with pytest.raises(HarnessError, match=r"float64 of shape \(12, 12\), not uint8"):
        experiment(truths[0] / 255)


def test_what_a_change_recomputes(finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "moved")

    def work(**changes):
        return Counter(node.kind for node in due(toy_study(folder, baseline=changes)) if node.kind != "metric")

    assert (
        work() == work(placement="fixed", particles=99, noise=1) == work(prior="black", placement="fixed", lr=1) == {}
    )
    assert work(particles=5) == work(measurements=3) == {"samples": 1}
    assert work(size=4) == work(warp=0.1) == {"checkpoint": 1, "samples": 1}


def test_every_step_resumes_to_the_same_files(tmp_path):
    study = load_study(toy_study(tmp_path, baseline={"placement": "contrastive", "steps": 9, "warp": 0.1}))
    calm, stopped = Store(tmp_path / "calm"), Store(tmp_path / "stopped")
    for node in Plan(study).run("baseline", 0).samples.lineage():
        compute(node, calm, study.task, environment_of(study.task), Keeper())
        keeper = StopsEvery(3)
        while not stopped.record(*node.key):
            with suppress(Stopped):
                compute(node, stopped, study.task, environment_of(study.task), keeper)
        assert stopped.record(*node.key)["files"] == calm.record(*node.key)["files"]
        assert keeper.state or node.kind == "data"


def test_a_plugins_probe_works_with_every_placement(tmp_path):
    shutil.copy(EXAMPLES / "my_probe.py", tmp_path)
    grid = {"placement": [*PLACEMENTS, "least_sure_row"]}
    path = toy_study(tmp_path, blobs(30, (16, 12)), None, {"probe": "scan_line"}, grid=grid, plugins=["my_probe.py"])
    results = run_here(path)
    for arm, _ in results.folders:
        truths, trials = stored(results, arm)
        rows = trials["designs"][:, 0, 0].round().astype(int)
        assert np.array_equal(trials["means"][range(4), 0, rows], truths[range(4), rows])
    page = (write_study_report(results, tmp_path, load_study(path).task) / "index.html").read_text()
    assert len(results.runs) == 6 and "table-against-fixed" in page and "table-against-random" in page


FAULTY = """
from harness.tasks.designs import placement, probe
from harness.tasks.designs.probes import Probe, square

@placement
def outside(belief):
    return [-5, 3]

@probe
def flat(shape, size):
    return Probe(lambda designs: designs, [0], [1])

@probe
def bright(shape, size):
    return Probe(lambda designs: 2 * square(shape, size).mask(designs), [3, 3], [8, 8])
"""


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        ({"placement": "exhuastive"}, "did you mean 'exhaustive'"),
        ({"prior": "black"}, "the prior 'black' has no doubt for 'exhaustive' to act on"),
        ({"size": 12}, "'size' is 12, and must be less than the images' sides, 12×12"),
        ({"width": 20}, "width"),
        ({"sample_steps": 11}, "sample_steps"),
        ({"spacing": 0.01}, r"'spacing' 0.01 gives 641,601 places"),
        ({"placement": "fixed", "measurements": 40}, r"has \d+ fixed designs, for 40 measurements"),
        ({"lr": 1e30, "steps": 9}, "training diverged"),
        ({"placement": "outside"}, r"placement 'outside' \(faulty.py\) chose \[-5.0, 3.0\], not a design from"),
        ({"probe": "flat"}, r"probe 'flat' \(faulty.py\) gave masks of shape \(7, 1\)"),
        ({"probe": "bright"}, "not float32 from 0 to 1"),
    ],
)
def test_a_fault_is_named(tmp_path, baseline, message):
    (tmp_path / "faulty.py").write_text(FAULTY)
    with pytest.raises(HarnessError, match=message):
        run_here(toy_study(tmp_path, baseline=baseline, plugins=["faulty.py"]))


def test_the_command_names_wrong_images_without_a_traceback(tmp_path):
    toy_study(tmp_path, blobs(20, (30, 30)))
    done = support.harness("run", cwd=tmp_path, status=1)
    assert "images.npy: the shape (20, 30, 30)" in done.stderr and "Traceback" not in done.stdout + done.stderr


def test_the_starter_is_a_study(tmp_path):
    assert len(load_study(write_starter(tmp_path, "designs")).arms.by_name) == 5
