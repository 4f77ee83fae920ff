"""Whole studies: their numbers from the stored predictions, warm starts, folds, the ensemble and `harness predict`."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from scipy.stats import norm

import harness as package
from harness.errors import HarnessError
from harness.jobs.compute import run_of
from harness.jobs.trained import trained_runs
from harness.protocol.plan import Plan
from harness.protocol.study import load_study
from harness.store.resume import Stopped
from harness.store.store import Store
from harness.tasks.molecules.batching import batch_of
from harness.tasks.molecules.data.library import open_dataset
from harness.tasks.molecules.prediction import predict
from harness.tasks.molecules.training import folds_of, train
from tests.molecules.toys import SMILES, random_network, sdf_text, table_text, toy_study
from tests.support import StopsEvery, due, harness, run_here, table, work_of

ARMS = {
    "smiles": {"network": "smiles"},
    "fingerprint": {"network": "fingerprint"},
    "pretraining": {"labels": "force_field"},
    "pretrained": {"init": "pretraining"},
    "folds": {"folds": 3},
}
DATA = {"unit": "hartree", "test_size": 12, "auxiliary": ["size"]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("molecules")
    toy_study(folder, table_text() + "C1CC,1,1\n", data=DATA, seeds=3, arms=ARMS)
    assert work_of(folder)["checkpoint"] == 18
    return folder


def stored(study, arm, split="test"):
    """Predictions as [seeds, folds, molecules], and the labels."""
    results = package.load(study / "config.yaml", study)
    data = open_dataset(results.folders(arm)["data"])
    values = np.array([np.load(results.folders(arm, seed)["samples"] / f"{split}.npy") for seed in range(3)])
    return values[..., 0], data.truth(data.rows(split))[:, 0]


def predicted(study, arm, path, seed=None):
    runs = trained_runs(load_study(study / "config.yaml"), study, arm, seed)
    return pd.read_csv(io.StringIO("\n".join(predict(runs, path, None))))


@pytest.mark.parametrize("arm", ["baseline", "fingerprint", "folds"])
def test_the_metrics_and_criteria_follow_from_the_stored_predictions(study, arm):
    (values, truth), (checks, checked) = stored(study, arm), stored(study, arm, "validation")
    runs, errors = table(study).query("arm == @arm"), values.mean(1) - truth
    sigmas = np.sqrt(((checks.mean(1) - checked) ** 2).mean(1, keepdims=True))
    np.testing.assert_allclose(runs["mae"], abs(errors).mean(1))
    np.testing.assert_allclose(runs["rmse"], np.sqrt((errors**2).mean(1)))
    np.testing.assert_allclose(runs["nll"], -norm.logpdf(errors, scale=sigmas).mean(1))
    criteria = table(study, "criteria").set_index("arm").loc[arm]
    total = norm.logpdf(errors, scale=sigmas).sum(1).mean()
    assert criteria["bic"] == pytest.approx(-2 * total + round(runs["parameters"].mean()) * np.log(12))


@pytest.mark.parametrize("arm", ["baseline", "smiles"])
def test_k_counts_the_rows_of_weights_that_the_training_molecules_reach(study, arm):
    run = trained_runs(load_study(study / "config.yaml"), study, arm, 0)[0]
    data, network = open_dataset(run.data), random_network(**ARMS.get(arm, {}), width=16, depth=2)[0]
    network.requires_grad_()(batch_of(data.library, data.rows("train"), run.settings)).sum().backward()
    body = [weight.grad for name, weight in network.named_parameters() if not name.startswith("head")]
    reached = sum(gradient[gradient.reshape(len(gradient), -1).any(1)].numel() for gradient in body)
    assert set(table(study).query("arm == @arm")["parameters"]) == {reached + 17 + 1}


def test_the_ensemble_is_reported_apart_and_adds_no_replicate(study):
    values, truth = stored(study, "folds")
    row = table(study, "task-ensembles").set_index("arm").loc["folds"]
    assert (row["seeds"], row["folds"]) == (3, 3)
    assert row["mae_ensemble"] == pytest.approx(abs(values.mean((0, 1)) - truth).mean())
    assert row["mae_model"] == pytest.approx(abs(values - truth).mean())
    assert row["mae_ensemble"] <= row["mae_run"] + 1e-12 <= row["mae_model"] + 2e-12
    assert set(table(study, "summary").query("metric == 'mae' and arm != 'pretraining'")["n"]) == {3}
    k = table(study).groupby("arm")["parameters"].first() - 1
    assert k["folds"] == 3 * k["baseline"]
    from_python = package.load(study / "config.yaml", study).tables()["ensembles"]
    np.testing.assert_allclose(from_python["gain"], table(study, "task-ensembles")["gain"], atol=1e-12)


def test_the_report_has_its_evidence_in_electronvolts(study):
    text = (study / "reports/s/report.md").read_text()
    for part in ("Errors for each target", "Ensembles", "figures/parity-energy.png", "figures/learning.png"):
        assert part in text
    assert "(eV, lower is better)" in text
    assert "does not parse: 1" in text
    assert table(study, "task-left_out")["molecule"].tolist() == ["C1CC"]
    assert set(np.round(table(study, "task-predictions")["label"] / 27.211386 % 0.25, 5)) == {0.125}
    verdict = table(study, "comparisons").query("arm == 'pretraining' and metric == 'mae'").iloc[0]
    assert (verdict["verdict"], verdict["reason"]) == ("not applicable", "it only pretrains, on other labels")


def test_predict_prints_a_row_for_each_input_row(study, tmp_path):
    known = table(study, "task-predictions").query("arm == 'folds'")
    rows = [*known["smiles"], "C1CC", "", "=1+1", "CCS", known["smiles"].iloc[0]]
    (path := tmp_path / "new.csv").write_text("id;SMILES\n" + "".join(f"m{n};{s}\n" for n, s in enumerate(rows)))
    done = harness("predict", "config.yaml", "folds", path, cwd=study)
    found = pd.read_csv(io.StringIO(done.stdout))
    assert list(found) == ["line", "molecule", "energy_eV", "energy_sd_eV", "models", "note"]
    assert found["line"].tolist() == list(range(2, len(rows) + 2))
    values = stored(study, "folds")[0].reshape(9, -1)
    np.testing.assert_allclose(found["energy_eV"][:12], values.mean(0), rtol=1e-5)
    np.testing.assert_allclose(found["energy_sd_eV"][:12], values.std(0, ddof=1), rtol=1e-3)
    assert found["energy_eV"].isna().tolist()[12:] == [True, True, True, False, False]
    assert found["note"].tolist()[12:16] == ["does not parse"] * 3 + ["no training molecule holds S"]
    assert found["molecule"][14] == "'=1+1"
    assert done.stderr == "3 of 17 rows have no prediction (does not parse: 3).\n"


@pytest.mark.parametrize("arm", ["baseline", "smiles"])
def test_predict_says_when_a_molecule_is_larger_than_those_of_training(study, tmp_path, arm):
    (path := tmp_path / "new.smi").write_text("CCO\nCCCCCCCC\n")
    notes = predicted(study, arm, path)["note"].fillna("")
    assert notes.tolist() == ["", "it has more atoms than any training molecule"]


def test_the_study_that_the_report_prints_is_the_study_that_ran(study):
    printed = (study / "reports" / "s" / "report.md").read_text().split("```")[-2]
    (path := study / "printed.yaml").write_text(printed)
    assert "weight_decay" in printed
    assert due(path) == []


@pytest.mark.parametrize("arm", ["baseline", "smiles", "fingerprint"])
def test_an_sdf_its_smiles_and_python_give_one_prediction(study, tmp_path, arm):
    (tmp_path / "m.sdf").write_text(sdf_text(SMILES[::9]))
    (tmp_path / "m.smi").write_text("\n".join(SMILES[::9]))
    from_sdf, from_smiles = (predicted(study, arm, tmp_path / name, seed=1) for name in ("m.sdf", "m.smi"))
    from_python = package.load(study / "config.yaml", study).checkpoint(arm, 1)(SMILES[::9])
    np.testing.assert_allclose(from_sdf["energy_eV"], from_smiles["energy_eV"], rtol=1e-3)
    np.testing.assert_allclose(from_python["energy_eV"], from_smiles["energy_eV"], rtol=1e-5)
    assert from_smiles["energy_sd_eV"].isna().all()


def test_predict_refuses_a_pretraining_arm_and_a_file_of_no_molecules(study, tmp_path):
    (path := tmp_path / "new.txt").write_text("water\nair\n")
    with pytest.raises(HarnessError, match="only pretrains"):
        predicted(study, "pretraining", path)
    with pytest.raises(HarnessError, match=r"new.txt: no molecule could be used \(does not parse: 2\)"):
        predicted(study, "baseline", path)


def test_a_new_arm_computes_no_conformer_again(study):
    (longer := study / "more.yaml").write_text((study / "config.yaml").read_text() + "  deeper: {depth: 3}\n")
    assert {node.kind for node in due(longer)} == {"checkpoint", "samples", "metric"}
    assert sum(node.kind == "checkpoint" for node in due(longer)) == 3


def test_the_folds_leave_out_each_training_molecule_once(study):
    run = trained_runs(load_study(study / "config.yaml"), study, "folds", 0)[0]
    data = open_dataset(run.data)
    folds, rows = folds_of(data, run.settings), sorted(data.rows("train"))
    assert sorted(np.concatenate([left for _, left in folds])) == rows
    assert all(sorted([*learnt, *left]) == rows for learnt, left in folds)


def test_stopping_within_and_between_folds_changes_no_weight(study, tmp_path):
    store = Store(study / "results")
    node = Plan(load_study(study / "config.yaml")).run("folds", 0).checkpoint
    run, stops = replace(run_of(node, store), keeper=StopsEvery(4)), 0
    while not (tmp_path / "history.json").exists():
        try:
            train(run, tmp_path)
        except Stopped:
            stops += 1
    assert stops == 4
    for name in ("history.json", "fold-0.safetensors", "fold-2.safetensors"):
        assert (tmp_path / name).read_bytes() == (store.folder(*node.key) / name).read_bytes()


def test_a_warm_start_takes_the_body_and_only_a_fitting_head(tmp_path):
    still = {"lr": 1e-12, "folds": 2}
    arms = {"cheap": {"labels": "auxiliary"}, "tuned": {"init": "cheap"} | still, "on": {"init": "baseline"} | still}
    results = run_here(toy_study(tmp_path, data=DATA, arms=arms))

    def weights(arm, fold=0):
        return load_file(results.folders[arm, 0]["checkpoint"] / f"fold-{fold}.safetensors")

    for arm, origin in (("tuned", "cheap"), ("on", "baseline")):
        torch.testing.assert_close(weights(arm, 1)["blocks.0.up.weight"], weights(origin)["blocks.0.up.weight"])
    assert weights("tuned")["head.weight"].abs().max() < 1e-9 < weights("cheap")["head.weight"].abs().max()
    torch.testing.assert_close(weights("on")["head.weight"], weights("baseline")["head.weight"])
    assert results.runs.set_index("arm")["steps_trained"]["tuned"] == 18
    assert list(results.means("mae_left_out").index) == ["tuned"]


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"init": "baseline", "distances": False}, "does not fit this arm's network: its distances is True, not False"),
        ({"labels": "auxiliary"}, "needs the data to name its 'auxiliary' labels"),
        ({"lr": 1e30}, "training diverged"),
    ],
)
def test_an_arm_that_cannot_train_says_why(tmp_path, arm, message):
    with pytest.raises(HarnessError, match=message):
        run_here(toy_study(tmp_path, table_text(SMILES[:36]), arms={"odd": arm}))


def test_each_model_learns_several_targets_with_gaps_in_them(tmp_path):
    lines = table_text().splitlines()
    text = "\n".join(line.rsplit(",", 1)[0] + "," if n % 7 == 6 else line for n, line in enumerate(lines))
    data = {"targets": ["energy", "size"], "test_size": 10}
    arms = {name: ARMS[name] for name in ("smiles", "fingerprint")}
    baseline = {"steps": 200, "batch_size": 16, "width": 32, "trees": 200, "lr": 0.01}
    results = run_here(toy_study(tmp_path, text, data=data, baseline=baseline, arms=arms))
    assert results.scores["mae"].spec.unit == "SD"
    guess = results.references["mae", "the training mean"]["baseline"]
    assert (results.means("mae") < guess * np.array([0.4, 0.6, 0.9])).all()
    history = json.loads((results.folders["baseline", 0]["checkpoint"] / "history.json").read_text())
    assert history["step"] == [100, 200]


def test_a_label_of_unknown_unit_has_no_unit_and_no_margin(tmp_path):
    mae = load_study(toy_study(tmp_path)).metrics["mae"]
    assert (mae.unit, mae.margin) == ("", None)
