"""The experiment on one hidden image: choose a design, measure, sample the posterior, and again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.contract import Run
from harness.errors import HarnessError
from harness.tasks.designs.belief import Belief
from harness.tasks.designs.history import History
from harness.tasks.designs.images import load_images
from harness.tasks.designs.priors import BlackPrior, FlowPrior, GaussianPrior, Prior
from harness.tasks.designs.probes import Probe, probe_of
from harness.tasks.designs.similarity import similarity
from harness.tasks.designs.tensors import levels, signed, tensor
from harness.tasks.designs.training import trained_network
from harness.tasks.designs.trials import Trial, from_bytes, to_bytes
from harness.tasks.runtime import device_name
from harness.tasks.streams import stream

MOST_STORED_PIXELS = 500_000_000


@dataclass(frozen=True)
class Experiment:
    run: Run
    prior: Prior
    probe: Probe
    shape: tuple[int, int]

    def __call__(self, image: np.ndarray, number: int = 0, split: str = "test") -> Trial:
        """Measure an image of grey levels from 0 to 255. Its `number` and `split` name its random draws."""
        if (found := (np.shape(image), str(np.asarray(image).dtype))) != (self.shape, "uint8"):
            raise HarnessError(f"the image is {found[1]} of shape {found[0]}, not uint8 of shape {self.shape}")
        settings, seed, truth = self.run.settings, self.run.seed, signed(image)
        history, drawn, steps = History.empty(truth), truth.new_empty(0, *self.shape), []
        for taken in range(settings.measurements):
            draws = stream(seed, f"{split} designs", number, taken)
            belief = Belief(self.prior, self.probe, settings, history, taken, draws, drawn)
            design = self._chosen(belief)
            mask = self.probe(design)
            history = history.after(mask, truth)
            drawn = self.prior.sample(settings.samples, history, stream(seed, f"{split} samples", number, taken))
            calls = belief.calls * (settings.prior == "network")
            steps.append((design.cpu().numpy(), levels(2 * mask - 1), levels(drawn), calls))
        designs, masks, samples, calls = map(np.array, zip(*steps, strict=True))
        means = samples.mean(1).round().astype(np.uint8)
        return Trial(
            designs, masks, samples, means, similarity(samples, image).mean(1), similarity(means, image), calls
        )

    def _chosen(self, belief: Belief) -> Tensor:
        placement, low, high = self.run.components["placement"], tensor(self.probe.low), tensor(self.probe.high)
        design = tensor(placement(belief)).detach()
        if design.shape != low.shape or not torch.allclose(design, design.clamp(low, high)):
            raise placement.fault(f"chose {design.tolist()}, not a design from {self.probe.low} to {self.probe.high}")
        return design


def experiment_of(run: Run) -> Experiment:
    shape: Any = load_images(run.data, "test").shape[1:]
    return Experiment(run, _prior(run, shape), probe_of(run, shape), shape)


def _prior(run: Run, shape: tuple[int, int]) -> Prior:
    if run.settings.prior == "network":
        return FlowPrior(trained_network(run, shape), run.settings.sample_steps)
    return GaussianPrior.fitted(load_images(run.data, "train")) if run.settings.prior == "gaussian" else BlackPrior()


def evaluate(run: Run, out: Path) -> dict[str, Any]:
    test, check = load_images(run.data, "test"), load_images(run.data, "check")
    if (pixels := (test.size + check.size) * run.settings.measurements * run.settings.samples) > MOST_STORED_PIXELS:
        raise HarnessError(
            f"a run's samples would have {pixels:,} pixels, over the limit of {MOST_STORED_PIXELS:,}; "
            "lower 'samples' or 'test_size'"
        )
    experiment, kept = experiment_of(run), run.keeper.load()
    done = from_bytes(kept) if kept else []
    waiting = [(x, n, split) for split, images in (("test", test), ("check", check)) for n, x in enumerate(images)]
    for case in waiting[len(done) :]:
        done.append(experiment(*case))
        run.keeper.keep(lambda: to_bytes(done))
    for split, trials in (("test", done[: len(test)]), ("check", done[len(test) :])):
        if trials:
            (out / f"{split}.npz").write_bytes(to_bytes(trials))
    return {"device": device_name()}
