"""Networks that train in one stack end where each would alone. A GPU stacks by itself; here a CPU is made to."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from harness import HarnessError
from harness.jobs.compute import compute, compute_ahead
from harness.protocol.plan import Plan
from harness.protocol.study import load_study
from harness.store.resume import FileKeeper, Stopped
from harness.store.store import Store
from harness.tasks import stack
from harness.tasks.diffusion import stacking
from tests.support import TINY_DATA, tiny_study

REFERENCES = {
    "adamw": lambda weights: torch.optim.Adam(weights, betas=(0.9, 0.95)),
    "sgd": lambda weights: torch.optim.SGD(weights, momentum=0.9),
    "rmsprop": torch.optim.RMSprop,
}


@pytest.mark.parametrize("name", stack.OPTIMIZERS)
@pytest.mark.parametrize("members", [1, 3])
def test_each_member_moves_as_under_torchs_own_optimiser_and_clipping(name, members):
    def network(seed):
        torch.manual_seed(seed)
        return torch.nn.Sequential(torch.nn.Linear(3, 5), torch.nn.Tanh(), torch.nn.Linear(5, 1)).double()

    # Only the second member's gradient is large enough to be clipped.
    rates, decays, scales = [2**-5, 2**-7, 2**-6], [0.125, 0, 0.5], torch.tensor([0.1, 100, 0.01])[:members]
    ours = [stack.Member(network(m), rates[m], decays[m]) for m in range(members)]
    together, inputs = stack.Stack(ours, name), torch.randn(6, members, 8, 3).double()
    for step, batch in enumerate(inputs, 1):
        together.descend(scales * together(batch).square().mean((1, 2)), step, 1 / step)

    for m, member in enumerate(ours):
        alone = network(m)
        optimizer = REFERENCES[name](alone.parameters())
        for step, batch in enumerate(inputs, 1):
            optimizer.zero_grad()
            (scales[m] * alone(batch[m]).square().mean()).backward()
            torch.nn.utils.clip_grad_norm_(alone.parameters(), 1.0)
            for weight in alone.parameters():
                weight.data *= 1 - rates[m] / step * decays[m]
            optimizer.param_groups[0]["lr"] = rates[m] / step
            optimizer.step()
        torch.testing.assert_close(member.network.state_dict(), alone.state_dict())


class Trainings:
    """A study's checkpoints, in a store of their own."""

    def __init__(self, path, name):
        self.study, self.store = load_study(path), Store(path.parent / name)
        plan = Plan(self.study)
        self.nodes = {(run.arm, run.seed): run.checkpoint for run in plan.runs()}
        compute(plan.data, self.store, self.study.task, {}, None)

    def keeper(self, node, stop=False):
        keeper = FileKeeper(self.store.resume_path(node.address), 60)
        keeper.stop_requested = stop
        return keeper

    def ahead(self, stop=False):
        compute_ahead({node: self.keeper(node, stop) for node in self.nodes.values()}, self.store)

    def finish(self, key):
        compute(node := self.nodes[key], self.store, self.study.task, {}, self.keeper(node))
        folder = self.store.folder(*node.key)
        return json.loads((folder / "history.json").read_text()), load_file(folder / "best.safetensors")


@pytest.fixture
def sizes(monkeypatch):
    """The number of members at each step that is taken."""
    found, descend = [], stack.Stack.descend
    monkeypatch.setitem(stacking.STACK_ACTIVATIONS, "cpu", 2**24)
    monkeypatch.setattr(
        stack.Stack, "descend", lambda self, losses, *rest: (found.append(len(losses)), descend(self, losses, *rest))
    )
    return found


def assert_agree(stacked, alone):
    assert stacked[0]["step"] == alone[0]["step"]
    for curve in ("training", "validation"):
        assert stacked[0][curve] == pytest.approx(alone[0][curve], abs=1e-3)
    torch.testing.assert_close(stacked[1], alone[1], atol=5e-3, rtol=0)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize(
    ("baseline", "lengths"),
    [({}, None), ({"network": "transformer"}, (5, 30)), ({"freeze": "input", "optimizer": "sgd"}, (90, 120))],
    ids=["conv", "padded transformer", "long and frozen"],
)
def test_a_stack_agrees_with_training_alone(tmp_path, sizes, baseline, lengths):
    data = TINY_DATA
    if lengths:
        rng, data = np.random.default_rng(0), {"path": "data.txt"}
        texts = ("".join(rng.choice(list("ACGT"), rng.integers(*lengths), p=[0.5, 0.3, 0.1, 0.1])) for _ in range(200))
        (tmp_path / "data.txt").write_text("\n".join(texts))
    arms = {
        "planned": {"strength": 1, "train_score": "sampled"},
        "papl": {"strength": 2, "weighting": "papl", "train_schedule": "cosine"},
        "slow": {"lr": 0.003, "weight_decay": 0},
    }
    path = tiny_study(tmp_path, baseline, seeds=2, arms=arms, data=data)
    stacked, alone = Trainings(path, "stacked"), Trainings(path, "alone")
    stacked.ahead()
    found = {key: stacked.finish(key) for key in stacked.nodes}
    assert sizes == [8] * 8
    for key in stacked.nodes:
        assert_agree(found[key], alone.finish(key))


def test_patience_and_failure_belong_to_each_member(tmp_path, sizes):
    arms = {"diverges": {"lr": 1e30, "strength": 1}, "bored": {"lr": 1e-20, "patience": 1}, "odd": {"freeze": "heda"}}
    path = tiny_study(tmp_path, {"validations": 4}, arms=arms)
    stacked, alone = Trainings(path, "stacked"), Trainings(path, "alone")
    stacked.ahead()
    assert sizes == [3, 3, 2, 2, 1, 1, 1, 1]
    for arm in ("baseline", "bored"):
        assert_agree(stacked.finish((arm, 0)), alone.finish((arm, 0)))
    for arm, cause in (("diverges", "network 'conv' diverged"), ("odd", "unknown part")):
        with pytest.raises(HarnessError, match=cause):
            stacked.finish((arm, 0))


def test_a_stop_keeps_every_member(tmp_path, sizes):
    path = tiny_study(tmp_path, seeds=3)
    stacked, alone = Trainings(path, "stacked"), Trainings(path, "alone")
    for _ in range(3):
        with pytest.raises(Stopped):
            stacked.ahead(stop=True)
    stacked.ahead()
    assert sizes == [3] * 8
    for key in stacked.nodes:
        assert_agree(stacked.finish(key), alone.finish(key))


def test_a_cpu_stacks_nothing(tmp_path):
    trainings = Trainings(tiny_study(tmp_path, seeds=3), "results")
    trainings.ahead()
    assert torch.cuda.is_available() or not (tmp_path / "results" / "resume").exists()
