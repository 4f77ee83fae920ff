import shutil
from collections import Counter

import pytest

from harness.jobs.compute import run_of
from harness.jobs.pending import all_nodes
from harness.protocol import fingerprint as fingerprints
from harness.protocol.plan import Plan
from harness.protocol.study import load_study
from harness.store.store import Store
from tests.support import ROOT, write_study

GRID = {"strength": [0, 1], "score": ["random", "confidence"]}


def addresses(folder, **keys):
    return {node.address: node for node in all_nodes(Plan(load_study(write_study(folder, **{"seeds": 2} | keys))))}


def new(before, after):
    return Counter(node.name for address, node in after.items() if address not in before)


def test_spelling_order_and_names_are_no_part_of_an_address(tmp_path):
    arms = {"a": {"width": 16, "lr": 0.01}, "b": {"init": "a", "width": 16}}
    before = addresses(tmp_path / "one", grid=GRID, arms=arms)
    renamed = {"y": {"width": 16.0, "init": "x"}, "x": {"lr": "1e-2", "width": 16}}
    reordered = {"score": ["confidence", "random"], "strength": [1.0, -0.0]}
    assert (
        addresses(
            tmp_path / "two", name="t", seeds=[1, 0], arms=renamed, grid=reordered, baseline={"steps": 600}
        ).keys()
        == before.keys()
    )


@pytest.mark.parametrize(
    ("change", "trains", "samples", "likelihoods"),
    [
        ({"samples": 64}, 0, 2, 0),
        ({"orders": 4}, 0, 0, 2),
        ({"remask": 1}, 0, 2, 2),
        ({"lr": 0.1}, 2, 2, 2),
        ({"gamma": 3}, 0, 0, 0),
    ],
)
def test_a_setting_reaches_only_the_steps_that_use_it(tmp_path, change, trains, samples, likelihoods):
    found = new(addresses(tmp_path), addresses(tmp_path, baseline=change))
    assert (found["checkpoint"], found["samples"], found["val_nll"]) == (trains, samples, likelihoods)


def test_a_step_cannot_read_a_setting_outside_its_address(tmp_path):
    run, store = Plan(load_study(write_study(tmp_path))).run("baseline", 0), Store(tmp_path)
    assert not hasattr(run_of(run.checkpoint, store).settings, "sample_steps")
    assert not hasattr(run_of(run.metrics["val_nll"], store).settings, "samples")
    assert run_of(run.metrics["val_nll"], store).settings.width == 32


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Edits a copy of the source, which is then fingerprinted in the package's place."""
    shutil.copytree(ROOT / "harness", tmp_path / "harness", ignore=shutil.ignore_patterns("__pycache__"))
    locate = fingerprints._locate
    monkeypatch.setattr(fingerprints, "_ROOT", tmp_path)
    monkeypatch.setattr(
        fingerprints, "_locate", lambda code: (tmp_path / locate(code)[0].relative_to(ROOT), locate(code)[1])
    )

    def edit(file, old, replacement):
        before, path = addresses(tmp_path, grid=GRID), tmp_path / "harness" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, replacement))
        found = new(before, addresses(tmp_path, grid=GRID))
        return found["data"], found["checkpoint"], found["samples"], found["kmer_js"]

    return edit


@pytest.mark.parametrize(
    ("file", "old", "replacement", "recomputed"),
    [
        ("tasks/loop.py", "Train in place.", "Train them.", (0, 0, 0, 0)),
        ("tasks/loop.py", "step: int, steps: int) -> float", "step, steps)", (0, 0, 0, 0)),
        ("tasks/loop.py", "0.6 * steps", "0.7 * steps", (0, 4, 8, 8)),
        ("tasks/diffusion/networks/parts.py", "WINDOW = 9", "WINDOW = 7", (0, 4, 8, 8)),
        ("tasks/diffusion/networks/transformer.py", "HEAD_WIDTH = 16", "HEAD_WIDTH = 8", (0, 0, 0, 0)),
        ("tasks/diffusion/weightings.py", "min=0", "min=0.1", (0, 2, 4, 4)),
        ("tasks/diffusion/samplers.py", "-_support(move)", "_support(move)", (0, 0, 8, 8)),
        ("tasks/diffusion/walk.py", "1e5", "1e4", (0, 0, 8, 8)),
        ("tasks/diffusion/scores.py", "return state.noise", "return -state.noise", (0, 0, 4, 4)),
        ("tasks/diffusion/scores.py", "def margin", "def added(state):\n    return 1\n\n\ndef margin", (0, 0, 0, 0)),
        ("tasks/diffusion/sample_metrics.py", "min(4 if", "min(5 if", (0, 0, 0, 9)),
        ("tasks/diffusion/data/promoter.py", "16_384", "16_000", (1, 4, 8, 9)),
        ("tasks/diffusion/data/reading.py", "utf-8-sig", "utf-8", (0, 0, 0, 0)),
        ("tasks/stack.py", "CLIP = 1.0", "CLIP = 2.0", (0, 4, 8, 8)),
        ("tasks/streams.py", "crc32", "adler32", (1, 4, 8, 9)),
        ("tasks/edits/search.py", "wave = 1", "wave = 2", (0, 0, 0, 0)),
        ("report/numbers.py", "se / 3", "se / 2", (0, 0, 0, 0)),
    ],
)
def test_an_edit_to_the_source_recomputes_exactly_what_runs_it(package, file, old, replacement, recomputed):
    assert package(file, old, replacement) == recomputed


PLUGIN = """
import helpers
from math import sin as wave
from harness.tasks import diffusion
TABLE = {"a": 1}
TABLE["b"] = 2
TABLE.update(c=3)
UNUSED = 4
def scale(): return TABLE["b"]
@diffusion.score
def mine(state):
    UNUSED = 0
    from harness.tasks.diffusion.scores import margin
    return margin(state) * scale() * wave(helpers.FACTOR) + UNUSED
"""


@pytest.mark.parametrize(
    ("old", "replacement", "matters"),
    [
        ('"a": 1', '"a": 5', True),
        ("= 2", "= 5", True),
        ("c=3", "c=5", True),
        ("sin", "cos", True),
        ("import margin", "import entropy as margin", True),
        ("FACTOR = 1", "FACTOR = 2", True),
        ("UNUSED = 4", "UNUSED = 5", False),
        ("def scale(): return", "def scale():  # Why not?\n    return", False),
    ],
)
def test_a_plugins_address_follows_all_that_it_reaches(tmp_path, old, replacement, matters):
    found = []
    for change in (lambda text: text, lambda text: text.replace(old, replacement)):
        (tmp_path / "idea.py").write_text(change(PLUGIN))
        (tmp_path / "helpers.py").write_text(change("FACTOR = 1\n"))
        found.append(addresses(tmp_path, plugins=["idea.py"], baseline={"score": "mine"}).keys())
    assert (found[0] != found[1]) == matters


def test_moving_a_function_to_another_file_changes_no_address(tmp_path):
    found, function = [], "def scale(): return 2\n"
    for here, there in ((function, ""), ("from moved import scale\n", function)):
        mine = "from harness.tasks.diffusion import score\n@score\ndef mine(state): return state.noise * scale()\n"
        (tmp_path / "idea.py").write_text(here + mine)
        (tmp_path / "moved.py").write_text(there)
        found.append(addresses(tmp_path, plugins=["idea.py"], baseline={"score": "mine"}).keys())
    assert found[0] == found[1]
