"""Arms trained for real, in this process."""

import json
from itertools import islice

import numpy as np
import pytest
import torch
from Bio import SeqIO
from safetensors.torch import load_file, save_file

import harness
from harness import HarnessError
from harness.report.analysis import analyse
from harness.tasks.diffusion.data.settings import DataSettings
from harness.tasks.diffusion.settings import DiffusionSettings
from harness.tasks.loop import batches
from tests.support import SHARED, TINY_DATA, needs_real_data, run_here, tiny_study, write_study

# For each setting: a context in which it means something, and another value.
CHANGES = {
    "strength": ({}, 1),
    "weighting": ({"strength": 1}, "papl"),
    "train_score": ({"strength": 1}, "entropy"),
    "weight_temperature": ({"strength": 1}, 0.1),
    "train_schedule": ({}, "cosine"),
    "network": ({}, "transformer"),
    "width": ({}, 16),
    "depth": ({}, 1),
    "freeze": ({}, "input"),
    "init": ({}, "baseline"),
    "weights": ({}, "elsewhere.safetensors"),
    "steps": ({}, 9),
    "batch_size": ({}, 8),
    "optimizer": ({}, "sgd"),
    "lr": ({}, 0.01),
    "weight_decay": ({}, 0),
    "validations": ({}, 4),
    "patience": ({"lr": 3, "validations": 8}, 1),
    "sampler": ({}, "p2"),
    "score": ({}, "margin"),
    "remask": ({}, 2),
    "remask_by": ({"remask": 2}, "token"),
    "schedule": ({}, "sqrt"),
    "sample_steps": ({}, 5),
    "temperature": ({}, 0.5),
    "visible_weight": ({"sampler": "p2"}, 0),
    "remask_cap": ({"sampler": "remdm"}, 0.5),
    "gamma": ({"sampler": "entropy_bound"}, 8),
    "samples": ({}, 17),
    "orders": ({}, 3),
}


def export(folder, **baseline):
    """Weights from another study."""
    results = run_here(tiny_study(folder / "other", baseline, seeds=[7]))
    (folder / "elsewhere.safetensors").write_bytes(
        (results.folders["baseline", 7]["checkpoint"] / "best.safetensors").read_bytes()
    )
    return results


def test_every_setting_changes_something(tmp_path):
    assert CHANGES.keys() == DiffusionSettings.model_fields.keys()
    export(tmp_path)
    arms = {f"before {key}": context for key, (context, _) in CHANGES.items()}
    arms |= {f"after {key}": context | {key: value} for key, (context, value) in CHANGES.items()}
    results = run_here(tiny_study(tmp_path, arms=arms))
    values = results.runs[list(results.scores)].fillna(0).to_numpy()
    for key in CHANGES:
        assert (values[results.arm(f"before {key}")] != values[results.arm(f"after {key}")]).any(), key


def test_every_promoter_setting_changes_the_data():
    from harness.tasks.diffusion.data.promoter import generate

    changes = {"length": 40, "motifs": ["AAAA", "CCCC"], "spacers": [2], "gc": 0.3, "fidelity": 0.8}
    changes |= dict.fromkeys(TINY_DATA, 20)
    assert changes.keys() == DataSettings().active().keys() - {"source"}
    found = [
        generate(DataSettings(**TINY_DATA | change))
        for change in [{}, *({key: value} for key, value in changes.items())]
    ]
    assert len({(*data.train, "", *data.validation, "", *data.test) for data in found}) == len(found)


def test_a_run_does_not_depend_on_its_company_and_seed_0_is_a_seed(tmp_path):
    alone = run_here(tiny_study(tmp_path / "a", {"strength": 1}, seeds=[0])).runs
    torch.manual_seed(99)
    among = run_here(
        tiny_study(tmp_path / "b", {"width": 8}, seeds=[3, 0], arms={"same": {"strength": 1, "width": 32}})
    ).runs
    same = among[among["arm"] == "same"].reset_index(drop=True)
    assert same.iloc[0].drop("arm").equals(alone.iloc[0].drop("arm"))
    assert same["val_nll"][0] != same["val_nll"][1]


def test_batches_cover_each_epoch_once_and_can_be_resumed():
    whole = np.concatenate(list(islice(batches(0, 10, 4, 0), 10)))
    assert np.sort(whole.reshape(4, 10)).tolist() == [list(range(10))] * 4
    assert np.concatenate(list(islice(batches(0, 10, 4, 3), 7))).tolist() == whole[12:].tolist()


@pytest.mark.parametrize(("network", "gap", "motifs"), [("conv", 0.35, 0.4), ("transformer", 1.0, 0.3)])
def test_the_default_training_learns_the_motifs(tmp_path, network, gap, motifs):
    results = run_here(write_study(tmp_path, seeds=1, baseline={"network": network, "orders": 2}))
    assert 0 < results.runs["val_nelbo"][0] - results.references["val_nelbo", "perfect denoiser"]["baseline"] < gap
    assert results.runs["motif_fraction"][0] > motifs
    assert results.references["motif_fraction", "real sequences"]["baseline"] == pytest.approx(0.69, abs=0.02)


@pytest.mark.parametrize(
    ("data", "profile"),
    [
        ({"source": "ww"}, 50.2),
        pytest.param({"path": str(SHARED / "dna" / "splice.fasta")}, 82.3, marks=needs_real_data),
    ],
    ids=["ww", "splice"],
)
def test_the_defaults_beat_a_profile_on_real_sequences(tmp_path, data, profile):
    results = run_here(write_study(tmp_path, seeds=1, data=data, baseline={"orders": 2, "samples": 64}))
    reference = results.references["val_nll", "profile"]["baseline"]
    assert reference == pytest.approx(profile, abs=1)
    assert results.runs["val_nll"][0] < reference - 2
    assert results.runs["val_nelbo_last"][0] < results.runs["val_nelbo"][0] + 0.3


def test_patience_stops_an_overfitting_run_and_the_best_weights_are_kept(tmp_path):
    path = tiny_study(tmp_path, {"steps": 600, "validations": 30, "patience": 3}, data=TINY_DATA | {"train_size": 32})
    results = run_here(path)
    history = json.loads((results.folders["baseline", 0]["checkpoint"] / "history.json").read_text())
    assert np.argmin(history["validation"]) == len(history["step"]) - 4
    assert results.runs["steps_trained"][0] == history["step"][-1] < 600
    assert results.runs["val_nelbo"][0] < results.runs["val_nelbo_last"][0]
    assert results.runs["val_nelbo_spread"][0] == pytest.approx(np.std(history["validation"][-5:], ddof=1))


def test_by_default_a_level_loss_does_not_cut_the_budget(tmp_path):
    results = run_here(tiny_study(tmp_path, {"steps": 24, "validations": 12, "lr": 1e-20}))
    history = json.loads((results.folders["baseline", 0]["checkpoint"] / "history.json").read_text())
    assert np.argmin(history["validation"]) == 0
    assert results.runs["steps_trained"][0] == 24


def test_a_warm_start_continues_and_frozen_parts_stay_and_leave_k(tmp_path):
    arms = {"warm": {"init": "baseline", "freeze": ["input", "blocks.0.mlp"]}, "warmer": {"init": "warm"}}
    results = run_here(tiny_study(tmp_path, arms=arms))
    origin, warm = (
        load_file(results.folders[arm, 0]["checkpoint"] / "best.safetensors") for arm in ("baseline", "warm")
    )
    frozen = {name for name in origin if name.startswith(("input.", "blocks.0.mlp."))}
    assert {name for name in origin if torch.equal(origin[name], warm[name])} == frozen
    total = sum(tensor.numel() for tensor in origin.values())
    assert results.runs["parameters"].tolist() == [total, total - sum(origin[name].numel() for name in frozen), total]
    assert results.runs["steps_trained"].tolist() == [8, 16, 24]
    confounds = analyse(results, "baseline").tables["confounds"].set_index("arm")
    assert confounds.loc["warmer", ["budget", "flag"]].tolist() == ["24 steps trained against 8", "budget"]


def test_imported_weights_score_as_they_did_and_are_flagged(tmp_path):
    other = export(tmp_path)
    arms = {"imported": {"weights": "elsewhere.safetensors"}, "tuned": {"init": "imported"}}
    results = run_here(tiny_study(tmp_path, arms=arms))
    assert results.runs["val_nll"][1] == other.runs["val_nll"][0]
    assert analyse(results, "baseline").tables["confounds"]["flag"].str.startswith("uncontrolled").all()


@pytest.mark.parametrize(
    ("arm", "cause"),
    [
        (
            {"weights": "elsewhere.safetensors", "width": 16},
            r"elsewhere.safetensors does not fit.*shape \(32, 36\), not \(16, 36\)",
        ),
        ({"weights": "elsewhere.safetensors", "network": "transformer"}, "its network is conv, not transformer"),
        ({"weights": "stranger.safetensors"}, "it lacks input.window"),
        ({"weights": "config.yaml"}, "config.yaml: not a safetensors file"),
        ({"init": "baseline", "depth": 1}, "'init' arm does not fit.*has no blocks.1"),
        ({"freeze": "heda"}, "unknown part 'heda'; did you mean 'head'"),
        ({"freeze": ["input", "blocks", "head"]}, "no parameter is left"),
        ({"lr": 1e30}, "diverged"),
    ],
    ids=str,
)
def test_what_does_not_fit_is_refused(tmp_path, arm, cause):
    export(tmp_path)
    save_file({"x": torch.zeros(1)}, tmp_path / "stranger.safetensors")
    with pytest.raises(HarnessError, match=cause):
        run_here(tiny_study(tmp_path, arms={"a": arm}))


def test_a_notebook_gets_the_runs_the_network_and_samples_that_give_the_metrics(tmp_path):
    path = tiny_study(tmp_path, arms={"narrow": {"width": 8}})
    run_here(path)
    study = harness.load(path, tmp_path)
    network = study.checkpoint("narrow")
    assert network(torch.full((2, 32), 4)).shape == (2, 32, 4)
    assert sum(p.numel() for p in network.parameters()) == study.runs["parameters"][1]
    letters = "".join(
        str(record.seq) for record in SeqIO.parse(study.folders("narrow")["samples"] / "samples.fasta", "fasta")
    )
    assert study.runs["gc_fraction"][1] == (letters.count("G") + letters.count("C")) / (16 * 32)
    assert set(study.comparisons("narrow")["arm"]) == {"baseline"}
    assert len(study.summary()) == 2 * 14


def test_sequences_of_many_lengths_are_learnt_and_drawn_at_those_lengths(tmp_path):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACGT"), rng.choice([8, 20], p=[0.75, 0.25]))) + "GATTACA" for _ in range(600)]
    (tmp_path / "data.txt").write_text("\n".join(texts))
    results = run_here(
        tiny_study(tmp_path, {"steps": 150, "samples": 400, "sample_steps": 27}, data={"path": "data.txt"})
    )
    drawn = [
        str(record.seq) for record in SeqIO.parse(results.folders["baseline", 0]["samples"] / "samples.fasta", "fasta")
    ]
    assert np.mean([len(text) == 15 for text in drawn]) == pytest.approx(0.75, abs=0.08)
    assert np.mean([text.endswith("GATTACA") for text in drawn]) > 0.7
    assert results.runs["val_nll"][0] < results.references["val_nll", "profile"]["baseline"]
