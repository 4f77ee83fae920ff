"""The default predictor and editor, from the Hugging Face hub or its cache: about 500 MB."""

import json
import re

import pytest
from huggingface_hub import hf_hub_download
from transformers import pipeline

from harness.tasks.edits.outcomes import load_outcomes
from harness.tasks.edits.settings import EDITOR, PREDICTOR
from tests.support import harness, run_here, write_study

PRAISE, THINGS = ["wonderful", "terrible", "excellent", "useless"], ["camera", "phone", "screen", "battery"]


@pytest.fixture(scope="module")
def classify():
    try:
        hf_hub_download(EDITOR, "config.json")
    except OSError as error:
        pytest.skip(f"the models cannot be fetched: {error}")
    return lambda texts: [row["label"] for row in pipeline("text-classification", PREDICTOR, device="cpu")(texts)]


def test_a_short_study_finds_edits_that_the_librarys_own_pipeline_sees_flipped(tmp_path, classify):
    (tmp_path / "t.txt").write_text("".join(f"The {thing} is {word}.\n" for word in PRAISE for thing in THINGS))
    data, arm = {"path": "t.txt", "test_size": 4}, {"masker": "occlusion", "steps": 3, "batch_size": 4}
    results = run_here(write_study(tmp_path, task="edits", seeds=1, data=data, baseline=arm))
    outcomes = load_outcomes(results.folders["baseline", 0]["samples"])
    assert classify([o.text for o in outcomes] + [o.edit for o in outcomes]) == [
        *(outcome.label for outcome in outcomes),
        *(outcome.target for outcome in outcomes),
    ]
    assert results.runs["minimality"][0] < 0.5 and 0.3 < results.runs["fluency"][0] < 3
    revision = json.loads((results.folders["baseline", 0]["checkpoint"] / "history.json").read_text())["revision"]
    assert re.fullmatch("[0-9a-f]{40}", revision)
    assert f"/snapshots/{revision}/" in hf_hub_download(EDITOR, "config.json", local_files_only=True)


def test_the_command_needs_no_study(tmp_path, classify):
    texts = ["I highly recommend this camera.", "", "Die Kamera ist wunderbar.", "这个相机很好", "good " * 600]
    done = harness("edit", *texts, cwd=tmp_path)
    found = [dict(re.findall(r"^(.{16})(.*)", part, re.M)) for part in done.stdout.split("\n\n")]
    found = [{key.strip(): value for key, value in lines.items()} for lines in found]
    assert found[0]["Prediction"].startswith("POSITIVE") and classify([found[0]["Edit"]]) == ["NEGATIVE"]
    assert [lines.get("No edit", "") for lines in found] == [
        *("", "it has no words", "", "most of its words are outside the editor's vocabulary"),
        "it is longer than the predictor's limit of 512 tokens",
    ]
    assert done.stderr == "" and not any(tmp_path.iterdir())
