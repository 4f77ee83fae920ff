import pytest

from harness.contract import Keeper
from harness.jobs.compute import compute
from harness.protocol.plan import Plan
from harness.protocol.study import load_study
from harness.store.resume import FileKeeper, Stopped
from harness.store.store import Store
from tests.support import tiny_study

DROPOUT = """
from torch import nn
from harness.tasks import diffusion
@diffusion.network
def noisy(shape):
    return nn.Sequential(nn.Embedding(6, 8), nn.Dropout(0.5), nn.Linear(8, 4))
"""


@pytest.mark.parametrize(
    "arm",
    [
        {"strength": 1, "train_score": "sampled"},
        {"optimizer": "sgd", "freeze": "input"},
        {"optimizer": "rmsprop", "lr": 1, "patience": 2},
        {"network": "noisy"},
    ],
    ids=str,
)
def test_stopping_after_every_step_gives_the_same_bytes(tmp_path, arm):
    (tmp_path / "dropout.py").write_text(DROPOUT)
    study = load_study(tiny_study(tmp_path, {"steps": 20, "validations": 6} | arm, plugins=["dropout.py"]))
    node = Plan(study).run("baseline", 0).checkpoint
    whole, broken = Store(tmp_path / "whole"), Store(tmp_path / "broken")
    for store in (whole, broken):
        compute(node.parent, store, study.task, {}, Keeper())
    compute(node, whole, study.task, {}, Keeper())

    stops = 0
    while not broken.record(*node.key):
        keeper = FileKeeper(broken.resume_path(node.address), 60)
        keeper.stop_requested = True
        try:
            compute(node, broken, study.task, {}, keeper)
        except Stopped:
            stops += 1
        if stops == 3:
            # A state that is cut short is not trusted: the training starts again.
            broken.resume_path(node.address).write_bytes(broken.resume_path(node.address).read_bytes()[:-9])
    assert stops >= 3 + whole.record(*node.key)["facts"]["steps_trained"] - 1
    assert broken.record(*node.key) == whole.record(*node.key)
