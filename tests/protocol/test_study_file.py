import re
import shutil

import pytest

from harness import HarnessError
from harness.protocol.plan import Plan
from harness.protocol.study import load_study
from tests.support import ROOT


def study(folder, text):
    (folder / "s.yaml").write_bytes(text if isinstance(text, bytes) else f"name: s\n{text}\n".encode())
    return load_study(folder / "s.yaml")


def test_the_default_study_has_56_arms_25_trainings_and_280_runs():
    runs = Plan(load_study(ROOT / "config.yaml")).runs()
    assert (len({run.arm for run in runs}), len({run.checkpoint for run in runs}), len(runs)) == (56, 25, 280)


@pytest.mark.parametrize(
    "path", [*ROOT.glob("workflow/studies/*.yaml"), *ROOT.glob("docs/examples/*.yaml")], ids=lambda p: p.name
)
def test_every_shipped_study_plans(path, tmp_path):
    """In a copy, where empty files stand for the downloads."""
    copy = shutil.copytree(path.parent, tmp_path / path.parent.relative_to(ROOT))
    (tmp_path / "data").mkdir()
    for name in re.findall(r"\.\./data/([\w.-]+)", path.read_text()):
        (tmp_path / "data" / name).touch()
    assert len(Plan(load_study(copy / path.name)).runs()) > 1


def test_only_the_name_is_required(tmp_path):
    found = study(tmp_path, "grid:\narms:")
    assert (found.task.name, found.file.seeds, list(found.arms.by_name)) == ("diffusion", [0, 1, 2, 3, 4], ["baseline"])


def test_numbers_are_numbers_and_names_are_text(tmp_path):
    arms = study(
        tmp_path, "baseline: {lr: 1e-3}\ngrid: {steps: [1e3, 20.0]}\narms: {no: {width: '8'}, 1.0: {depth: 1}}"
    ).arms
    assert list(arms.by_name) == ["baseline", "steps=1000", "steps=20", "no", "1.0"]
    assert arms.by_name["baseline"].settings.lr == 0.001
    assert arms.by_name["no"].settings.width == 8


def test_equal_settings_are_one_arm(tmp_path):
    arms = study(
        tmp_path, "grid: {strength: [0, 1, 1.0], remask: 0}\narms: {strong: {strength: 1}, same: {width: 32}}"
    ).arms
    assert list(arms.by_name) == ["baseline", "strong"]
    assert (arms.axes, arms.cells) == ({"strength": ["0", "1"], "remask": ["0"]}, ["baseline", "strong"])
    assert arms.aliases == {"same": "baseline", "strength=1": "strong"}


def test_an_idle_setting_makes_no_duplicate_arms(tmp_path):
    arms = study(tmp_path, "grid: {gamma: [1, 2], sampler: [planner, entropy_bound], weighting: [score, papl]}").arms
    assert list(arms.by_name) == ["baseline", "sampler=entropy_bound,gamma=1", "sampler=entropy_bound,gamma=2"]


def test_yaml_anchors_and_windows_files_work(tmp_path):
    text = "\ufeffname: s\r\narms:\r\n  a: &a {width: 8}\r\n  b: {<<: *a, depth: 1}\r\n"
    settings = study(tmp_path, text.encode()).arms.by_name["b"].settings
    assert (settings.width, settings.depth) == (8, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "baseline:\n  steps: 5\n  strenght: 1",
            ":4: baseline.strenght: unknown key 'strenght'; did you mean 'strength'?",
        ),
        ("Seeds: 3", ":2: Seeds: unknown key 'Seeds'; did you mean 'seeds'?"),
        ("baseline: {remask: -1}", ":2: baseline.remask: should be greater than or equal to 0, not -1"),
        (
            "grid:\n  score: [random]\n  remask: [0, -1]",
            ":4: grid.remask: should be greater than or equal to 0, not -1",
        ),
        ("grid: {score: []}", ":2: grid.score: an axis needs at least one level"),
        ("grid:\n  score:", ":3: grid.score: an axis needs at least one level"),
        ("arms:\n  a: {score: confidance}", ":3: arms.a.score: unknown score 'confidance'; did you mean 'confidence'?"),
        ("arms: {a: {steps: 1.5}}", ":2: arms.a.steps: should be a valid integer"),
        ("baseline: {steps: true}", ":2: baseline.steps: should be a valid integer, not 'true'"),
        ("baseline: {lr: .nan}", ":2: baseline.lr: should be a valid number"),
        ("baseline: {remask: [0, 1]}", ":2: baseline.remask: should be a valid integer, not [0, 1]"),
        ("arms: [a, b]", ":2: arms: should be a mapping"),
        ("data: {path: absent.fa}", ":2: data.path: no such file: "),
        ("data: {path: s.yaml, gc: 0.5}", ":2: data.gc: does not apply to this data source"),
        ("data: {length: 20}", ":2: data: the motifs and the longest spacer need a length of 22"),
        ("data: {length: 5000}", ":2: data.length: should be less than or equal to 4096"),
        ("grid: {score: [random\nseeds: 3", ":3: invalid YAML: expected ',' or ']'"),
        ("seeds: 3\nseeds: 4", ":3: invalid YAML: the key 'seeds' is given twice"),
        ("grid: &g {a: *g}", ": invalid YAML: nested without end"),
        ("seeds: 0", ":2: seeds: give a count from 1 to 1,000"),
        ("seeds: [1, 1]", ":2: seeds: seed 1 is listed twice"),
        ("task: difusion", ":2: task: unknown task 'difusion'; did you mean 'diffusion'?"),
        ("primary: val_nl", ":2: primary.val_nl: unknown metric 'val_nl'; did you mean 'val_nll'?"),
        ("margins: {val_nll: -1}", ":2: margins.val_nll: should be greater than 0"),
        ("plugins: [absent.py]", ":2: plugins: no such file: absent.py"),
        ("arms: {baseline: {width: 8}}", ":2: arms.baseline: two different arms would be called 'baseline'"),
        ("arms: {a: {init: bb}, b: {width: 8}}", ":2: arms.a.init: unknown arm 'bb'"),
        ("arms:\n  a: {init: b}\n  b: {init: a}", ":3: arms.a.init: warm starts form a cycle (a -> b -> a)"),
        ("baseline: {init: a}\narms: {a: {steps: 5}}", ":2: baseline.init: warm starts form a cycle (a -> a)"),
        (
            f"grid: {{steps: {list(range(1, 200))}, width: {list(range(2, 200))}}}",
            ":2: grid: 39,402 arms are over the limit",
        ),
        (f"seeds: 1000\ngrid: {{steps: {list(range(1, 200))}}}", ":2: seeds: 200,000 runs are more than the limit"),
        (b"name: ../up", ":1: name: '../up' cannot name a folder"),
        (b"seeds: 3", ": name: this key is required"),
        (b"", ": a study file holds keys and values"),
        ("name: é".encode("latin-1"), ": not UTF-8 text"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_is_one_line_with_the_file_the_place_and_the_cause(tmp_path, text, message):
    with pytest.raises(HarnessError) as caught:
        study(tmp_path, text)
    assert str(caught.value).startswith(f"{tmp_path / 's.yaml'}{message}")
    assert "\n" not in str(caught.value)
