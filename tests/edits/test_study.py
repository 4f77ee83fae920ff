"""Whole studies on the tiny models."""

import json
import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from importlib.metadata import Distribution

import numpy as np
import pytest
from safetensors.numpy import load_file

import harness
from harness.contract import Keeper
from harness.errors import HarnessError
from harness.jobs.compute import compute, environment_of
from harness.jobs.packs import make_packs
from harness.jobs.trained import trained_run
from harness.protocol.plan import Plan
from harness.protocol.snapshot import snapshot
from harness.protocol.study import load_study
from harness.report.study import write_study_report
from harness.starter import write_starter
from harness.store.resume import Stopped
from harness.store.store import Store
from harness.store.unused import find_unused
from harness.tasks.edits import editing
from harness.tasks.edits.corpus import load_corpus
from harness.tasks.edits.figures.sizes import both_flipped
from harness.tasks.edits.infilling import infill
from harness.tasks.edits.outcomes import load_outcomes
from harness.tasks.edits.tuning import tuned_editor
from harness.tasks.edits.words import Text
from tests import support
from tests.edits import toys
from tests.support import EXAMPLES, StopsEvery, due, run_here, table, work_of, write_study

ARM = {"editor": "models/editor", "fluency_model": "models/editor", "steps": 5, "lr": 0.02, "rank": 4, "samples": 4}


def toy_study(folder, models, data=None, baseline=None, rows=None, **keys):
    if not (folder / "models").exists():
        shutil.copytree(models, folder / "models")
    rows = rows or [(toys.CLASSES[toys.DECIDING[word]], string) for string, word in toys.sentences(120)]
    (folder / "texts.tsv").write_text("label\ttext\n" + "".join(f"{label}\t{text}\n" for label, text in rows))
    data = {"path": "texts.tsv", "predictor": "models/predictor", "label": "label"} | (data or {})
    return write_study(folder, **{"task": "edits", "seeds": 1, "data": data, "baseline": ARM | (baseline or {})} | keys)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("study")
    toy_study(
        folder, models, seeds=3, grid={"masker": ["gradient", "occlusion", "random"]}, arms={"untuned": {"steps": 0}}
    )
    return folder, work_of(folder)


def test_scores_are_derived_once_for_each_masker_and_an_untuned_editor_is_not_trained(finished):
    assert finished[1] == {"data": 1, "derived": 3, "checkpoint": 9, "samples": 12, "metric": 48}


def test_tuning_teaches_the_editor_to_write_the_word_that_the_label_asks_for(tmp_path, models):
    rows = [("", f"the {thing} is {word}") for thing in toys.FILLERS for word in toys.DECIDING]
    arm = {"masker": "occlusion", "steps": 150, "rank": 0, "lr": 0.005}
    results = run_here(toy_study(tmp_path, models, None, arm, rows))
    editor = tuned_editor(trained_run(load_study(tmp_path / "config.yaml"), tmp_path, "baseline", 0))
    for word, label in toys.DECIDING.items():
        cloze = editor.cloze(editor.tokens(Text("the lens is awful")), [(3, 4)], toys.CLASSES[label])
        assert infill(editor, [cloze], [np.random.default_rng(0)], 20, 30, 0.95)[0].count((word,)) >= 16
    assert results.runs.loc[0, ["flip_rate", "minimality"]].tolist() == [1, 0.25]


def test_the_metrics_follow_from_the_stored_edits(finished):
    results = harness.load(finished[0] / "config.yaml", finished[0])
    for run in table(finished[0]).itertuples():
        lines = (results.folders(run.arm, run.seed)["samples"] / "edits.jsonl").read_text().splitlines()
        flipped = [row for row in map(json.loads, lines) if row["edit"]]
        assert run.flip_rate == pytest.approx(len(flipped) / 24)
        assert run.minimality == pytest.approx(np.mean([row["distance"] / row["words"] for row in flipped]))


def test_the_report_shows_the_edits(finished):
    page = (finished[0] / "reports" / "s" / "index.html").read_text()
    assert page.count("<ins>") > 24 and page.count("<del>") > 24
    for part in ("table-gallery", "Flip rate against edit size", "on 24 of 24"):
        assert part in page
    assert "could not be drawn" not in page


def test_texts_stay_text_in_every_format(tmp_path, models):
    marks = ["<script>alert(1)</script>", r"\input{x} 100% $a_b$ #1 &", "| **bold** [a](b) `c`", "\x04 é 好"]
    rows = [("", f"{string} {marks[n % 4]}") for n, (string, _) in enumerate(toys.sentences(60))]
    path = toy_study(
        tmp_path, models, {"test_size": 16}, {"steps": 0}, rows, seeds=3, arms={"few": {"samples": 1, "rounds": 1}}
    )
    report = write_study_report(run_here(path), tmp_path, load_study(path).task)
    page, markdown = ((report / name).read_text() for name in ("index.html", "report.md"))
    assert "<script>alert" not in page + markdown and "&lt;script&gt;alert(1)" in page
    assert r"\| \*\*bold\*\* \[a\](b)" in markdown and "\x04" not in page
    assert "table-minimality-on-common-texts" in page and "no edit that was tried flips it" in page
    if shutil.which("pdflatex"):
        subprocess.run(
            ["pdflatex", "-halt-on-error", "all.tex"], cwd=report / "tables", capture_output=True, check=True
        )


def test_the_starter_is_a_study_once_it_has_texts(tmp_path):
    path = write_starter(tmp_path, "edits")
    with pytest.raises(HarnessError, match=r"config.yaml:8: data.path: no such file"):
        load_study(path)
    (tmp_path / "texts.csv").touch()
    assert list(load_study(path).arms.by_name) == ["baseline", "masker=occlusion", "masker=random", "untuned"]


def test_minimality_on_common_texts_leaves_out_what_either_arm_missed(finished):
    scores = harness.load(finished[0] / "config.yaml", finished[0]).results.scores["minimality"]
    scores.items.update({(0, 0): [0.1, 0.9, np.nan, 0.3], (1, 0): [0.2, np.nan, 0.7, 0.6]})
    assert both_flipped(scores, 1, 0).values[:2, 0] == pytest.approx([0.2, 0.4])


def test_the_command_and_the_notebook_give_the_studys_own_edit(finished):
    results = harness.load(finished[0] / "config.yaml", finished[0])
    stored = load_outcomes(results.folders("masker=occlusion", 1)["samples"])[0]
    assert results.checkpoint("masker=occlusion", 1)(stored.text)[0].changes == list(map(tuple, stored.changes))
    options = ("--study", "config.yaml", "--arm", "masker=occlusion", "--seed", 1)
    first, second = support.harness("edit", stored.text, " ", *options, cwd=finished[0]).stdout.split("\n\n")
    assert f"Prediction      {stored.label} (" in first and f"Edit            {stored.edit}\n" in first
    assert f"New prediction  {stored.target} (" in first
    assert second == "Text\nNo edit         it has no words\n"


def test_what_a_change_recomputes(finished, tmp_path, models):
    folder = shutil.copytree(finished[0], tmp_path / "moved")

    def work(**changes):
        return Counter(node.kind for node in due(toy_study(folder, models, **changes)))

    assert work() == {}
    assert work(seeds=[7]) == {"checkpoint": 1, "samples": 1, "metric": 4}
    assert work(baseline={"levels": 2}) == {"samples": 1, "metric": 4}
    store, plan = Store(folder / "results"), Plan(load_study(toy_study(folder, models)))
    assert sum(path.parent.name == "derived" for path in find_unused(store, snapshot(plan)).paths) == 2
    toys.save_editor(folder / "models" / "editor", num_layers=1)
    assert work() == {"checkpoint": 1, "samples": 1, "metric": 4}
    (folder / "models" / "predictor" / "config.json").write_text("{}")
    assert work()["data"] == 1


def test_a_run_waits_for_its_own_maskers_scores_alone(tmp_path, models):
    plan = Plan(load_study(toy_study(tmp_path, models, seeds=3, grid={"masker": ["gradient", "occlusion"]})))
    packs = make_packs(plan, Store(tmp_path / "results"), slots=2, shortest=5)
    for pack in (pack for pack in packs.values() if pack.kind == "runs"):
        (earlier,) = (packs[name] for name in pack.after if name.startswith("derived"))
        assert {plan.run(*run).derived for run in pack.runs} == set(earlier.nodes(plan))


@pytest.mark.parametrize("rank", [4, 0])
def test_every_step_resumes_to_the_same_files(tmp_path, models, monkeypatch, rank):
    monkeypatch.setattr(editing, "TOGETHER", 2)
    data = {"predictor_steps": 20, "train_size": 30}
    study = load_study(toy_study(tmp_path, models, data, {"steps": 20, "rank": rank, "lr": 0.003}))
    calm, stopped = Store(tmp_path / "calm"), Store(tmp_path / "stopped")
    for node in Plan(study).run("baseline", 0).samples.lineage():
        compute(node, calm, study.task, environment_of(study.task), Keeper())
        keeper = StopsEvery(14)
        while not stopped.record(*node.key):
            with pytest.raises(Stopped) if keeper.state is None else suppress(Stopped):
                compute(node, stopped, study.task, environment_of(study.task), keeper)
        assert stopped.record(*node.key)["files"] == calm.record(*node.key)["files"]


def test_a_predictor_learns_new_classes_from_a_table(tmp_path, models):
    rows = [("Optics" if word == "superb" else "other", string) for string, word in toys.sentences(200)]
    results = run_here(toy_study(tmp_path, models, {"predictor_steps": 60, "predictor_lr": 0.02}, {"steps": 0}, rows))
    assert "agrees with the label on 40 of 40" in results.notes[-1]
    assert {outcome.target for outcome in load_outcomes(results.folders["baseline", 0]["samples"])} == {
        "Optics",
        "other",
    }
    assert results.runs["checkpoint"].isna().all()


def test_no_held_out_text_nor_its_beginning_is_trained_on(tmp_path, models):
    rows = [("good", f"{string[:-1]} {end}") for string, _ in toys.sentences(40) for end in ("a", "my")]
    results = run_here(toy_study(tmp_path, models, {"train_words": 4}, {"steps": 0, "samples": 1}, rows))
    corpus = load_corpus(results.folders["baseline", 0]["data"])
    assert len(corpus.train) > 20 and {len(text.split()) for text in corpus.train} == {4}
    assert not any(text.startswith(tuple(corpus.train)) for text in corpus.test)


def test_a_plugins_masker_is_an_arm(tmp_path, models):
    shutil.copy(EXAMPLES / "my_masker.py", tmp_path)
    results = run_here(toy_study(tmp_path, models, None, {"masker": "deletion", "steps": 2}, plugins=["my_masker.py"]))
    folders = results.folders["baseline", 0]
    scores = json.loads((folders["derived"] / "scores.json").read_text())["train"]
    for text, row in zip(load_corpus(folders["data"]).train, scores, strict=True):
        assert text[:-1].split()[np.argmax(row)] in toys.DECIDING
    assert all(name.endswith((".up", ".down")) for name in load_file(folders["checkpoint"] / "editor.safetensors"))


@pytest.mark.parametrize(
    ("data", "baseline", "message"),
    [
        ({"predictor": "./nowhere"}, {}, r"config.yaml:\d+: data.predictor: no such folder"),
        ({"label": None, "predictor_steps": 5}, {}, "'predictor_steps' needs 'label'"),
        ({"test_size": 500}, {}, "texts.tsv: of 120 texts, 120 are held out and none is left"),
        ({"classes": ["a", "b"]}, {}, "'classes' needs 3 different names"),
        ({}, {"editor": "models/predictor"}, "the editor 'predictor' cannot be loaded"),
        ({}, {"masker": "oclusion"}, "did you mean 'occlusion'"),
        ({}, {"lr": 1e30, "steps": 9}, "training diverged"),
    ],
)
def test_a_fault_is_named(tmp_path, models, data, baseline, message):
    with pytest.raises(HarnessError, match=message):
        run_here(toy_study(tmp_path, models, data, baseline))


def test_without_the_extra_the_task_says_what_to_install_and_results_still_open(finished, monkeypatch):
    discover = Distribution.discover
    monkeypatch.setattr(
        Distribution, "discover", lambda name: iter(()) if name == "transformers" else discover(name=name)
    )
    with pytest.raises(HarnessError, match=r"needs transformers; install with: pip install 'study-harness\[edits\]'"):
        load_study(finished[0] / "config.yaml")
    assert load_study(support.ROOT / "config.yaml").task.name == "diffusion"
    results = harness.load(finished[0] / "config.yaml", finished[0])
    assert len(results.runs) == 12 and not results.results.notices
