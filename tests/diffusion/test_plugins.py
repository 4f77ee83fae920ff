import shutil

import pytest
import yaml

from harness import HarnessError
from harness.protocol.study import load_study
from tests.support import EXAMPLES, due, run_here, tiny_study


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_manuals_plugins_run_and_an_edit_recomputes_only_their_own_runs(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    example = yaml.safe_load((EXAMPLES / "plugins.yaml").read_text())
    path = tiny_study(tmp_path, {"steps": 100}, plugins=example["plugins"], arms=example["arms"])
    results = run_here(path)
    assert results.runs["val_nll"].nunique() == 6
    assert results.runs["cpg"].notna().all()
    assert results.arm("purity") not in results.scores["val_nll"].slack
    assert results.arm("threshold") in results.scores["val_nll"].slack

    def kinds():
        return [node.kind for node in due(path) if node.kind != "metric"]

    edit(tmp_path / "my_score.py", "two draws", "2 draws")
    with (tmp_path / "my_score.py").open("a") as file:
        file.write("\n\n# Another idea.\n@diffusion.score\ndef other(state):\n    return state.noise\n")
    assert due(path) == []
    edit(tmp_path / "my_metric.py", '"CG"', '"GC"')
    assert {node.name for node in due(path)} == {"cpg"}
    edit(tmp_path / "my_score.py", "square()", "pow(3)")
    assert kinds() == ["samples"]
    edit(tmp_path / "my_weighting.py", "1 - right", "2 - right")
    assert kinds() == ["samples", "checkpoint", "samples"]


def test_a_new_metric_is_computed_from_stored_samples(tmp_path):
    run_here(tiny_study(tmp_path))
    shutil.copy(EXAMPLES / "my_metric.py", tmp_path)
    assert [node.name for node in due(tiny_study(tmp_path, plugins=["my_metric.py"]))] == ["cpg", "cpg"]
    assert "cpg" not in load_study(tiny_study(tmp_path)).metrics


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        ("score", "x.probs", r"returned shape \(16, 32, 4\), not \(batch, length\)"),
        ("score", "x.noise * float('nan')", "returned NaN"),
        ("score", "None", "returned a NoneType, not a tensor"),
        ("score", "torch.rand(x.tokens.shape)", "draws from torch's generator"),
        ("schedule", "1 - x", "must rise from 0"),
        ("schedule", "float('nan')", "returned NaN"),
        ("schedule", "[x, x]", "returned a list"),
        ("sampler", "x.masked", "left masks after the last step"),
        ("sampler", "x.noise", "returned torch.float64, not a boolean"),
        ("weighting", "x.noise[0]", "returned shape"),
        ("weighting", "x.noise * float('nan')", "returned NaN"),
        ("network", "torch.nn.Embedding(6, 5)", r"returned shape \(3, 32, 5\)"),
        ("network", "3", "not a torch module"),
        ("metric('min')", "float('nan')", "returned nan"),
        ("metric('min')", "[1, 2]", r"returned shape \(2,\)"),
        ("metric('min')", "'high'", "returned a str, not a number"),
    ],
)
def test_a_plugin_that_misbehaves_is_named(tmp_path, kind, body, cause):
    source = (
        f"import torch\nfrom harness.tasks import diffusion\n@diffusion.{kind}\ndef mine(x, *_):\n    return {body}\n"
    )
    (tmp_path / "idea.py").write_text(source)
    path = tiny_study(tmp_path, {} if "metric" in kind else {kind: "mine"}, plugins=["idea.py"])
    with pytest.raises(HarnessError, match=rf"^{kind.split('(')[0]} 'mine' \(idea.py\) .*{cause}"):
        run_here(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def broken(:\n", "idea.py:1: invalid syntax"),
        ("\nimport no_such_module\n", "idea.py:2: ModuleNotFoundError"),
        (
            "from harness.tasks import diffusion\n@diffusion.score\ndef entropy(state): ...\n",
            "idea.py:2: there is already a score named 'entropy'",
        ),
        (
            "from harness.tasks import diffusion\n@diffusion.metric\ndef m(a, b): ...\n",
            "idea.py:2: .*needs a direction",
        ),
        (
            "from harness.tasks import diffusion\n@diffusion.metric('min')\ndef width(a, b): ...\n",
            "name of another column",
        ),
    ],
)
def test_a_plugin_that_does_not_load_is_named(tmp_path, source, message):
    (tmp_path / "idea.py").write_text(source)
    with pytest.raises(HarnessError, match=message):
        load_study(tiny_study(tmp_path, plugins=["idea.py"]))
