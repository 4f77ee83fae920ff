"""Stores of every released format open, whole. Their folders are never regenerated."""

import shutil

import pandas as pd
import pytest
from safetensors.numpy import load_file

import harness
from harness.report.study import open_results, write_study_report
from tests.support import ROOT


@pytest.mark.parametrize("released", sorted((ROOT / "tests" / "stores").iterdir()), ids=lambda path: path.name)
def test_a_released_store_gives_the_values_that_it_was_written_with(tmp_path, released):
    folder = shutil.copytree(released, tmp_path / "copy")
    study, expected = harness.load(folder / "config.yaml", folder), pd.read_csv(folder / "runs.csv")
    assert not study.results.missing
    numbers = list(expected.select_dtypes("number"))
    assert study.runs["arm"].tolist() == expected["arm"].tolist()
    assert study.runs[numbers].astype(float).to_numpy() == pytest.approx(
        expected[numbers].to_numpy(), nan_ok=True, rel=1e-12
    )
    assert (
        sum(array.size for array in load_file(study.folders()["checkpoint"] / "best.safetensors").values())
        == expected["parameters"][0]
    )

    results, task = open_results(folder / "config.yaml", folder)
    report = write_study_report(results, folder, task)
    assert (report / "figures" / "logos.png").exists()
    assert len(results.scores["val_nll"].items[0, 0]) == results.layout.held_out
