"""Stores of every released format open, whole. Their folders are never regenerated."""

import shutil

import pandas as pd
import pytest
from safetensors.numpy import load_file

import harness
from harness.report.study import open_results, write_study_report
from tests.support import ROOT

STORES = ROOT / "tests" / "stores"


def opened(released, tmp_path):
    """The study and its report, once its values are seen to be those that it was written with."""
    folder = shutil.copytree(released, tmp_path / "copy")
    study, expected = harness.load(folder / "config.yaml", folder), pd.read_csv(folder / "runs.csv")
    assert not study.results.missing
    numbers = list(expected.select_dtypes("number"))
    assert study.runs["arm"].tolist() == expected["arm"].tolist()
    assert study.runs[numbers].astype(float).to_numpy() == pytest.approx(
        expected[numbers].to_numpy(), nan_ok=True, rel=1e-12
    )
    results, task = open_results(folder / "config.yaml", folder)
    return study, write_study_report(results, folder, task)


@pytest.mark.parametrize("released", sorted(STORES.glob("format-?")), ids=lambda path: path.name)
def test_a_released_diffusion_store_opens(tmp_path, released):
    study, report = opened(released, tmp_path)
    weights = load_file(study.folders()["checkpoint"] / "best.safetensors")
    assert sum(array.size for array in weights.values()) == study.runs["parameters"][0]
    assert (report / "figures" / "logos.png").exists()
    assert len(study.results.scores["val_nll"].items[0, 0]) == study.results.layout.held_out


@pytest.mark.parametrize("released", sorted(STORES.glob("format-?-edits")), ids=lambda path: path.name)
def test_a_released_edits_store_opens_without_its_models_or_texts(tmp_path, released):
    study, report = opened(released, tmp_path)
    assert study.folders().keys() == {"data", "derived", "checkpoint", "samples"}
    assert (report / "figures" / "flips-by-size.png").exists()
    assert (report / "tables" / "gallery.tex").exists()


@pytest.mark.parametrize("released", sorted(STORES.glob("format-?-designs")), ids=lambda path: path.name)
def test_a_released_designs_store_opens_without_its_images(tmp_path, released):
    study, report = opened(released, tmp_path)
    assert study.folders().keys() == {"data", "checkpoint", "samples"}
    assert all((report / "figures" / f"{name}.png").exists() for name in ("recovery", "strips-1", "learning"))


@pytest.mark.parametrize("released", sorted(STORES.glob("format-?-molecules")), ids=lambda path: path.name)
def test_a_released_molecules_store_opens_without_its_file(tmp_path, released):
    study, report = opened(released, tmp_path)
    assert all((report / "figures" / f"{name}.png").exists() for name in ("parity-energy", "learning"))
    assert study.tables()["ensembles"]["mae_run"].tolist() == pytest.approx(study.runs["mae"].tolist())
