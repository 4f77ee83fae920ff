"""The designs task beside the source's settings, and beside plain torch. One thread on each side.

    python -m benchmarks.designs choosing|plain|large [DIR]

DIR holds the results of workflow/studies/designs-full.yaml, whose first network and held-out digits are used.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from scipy.stats import ttest_rel

from benchmarks import designs_plain as plain
from benchmarks.measure import ROOT, apart, clock, step_seconds, timed, write_study
from harness.contract import Component
from harness.jobs.trained import trained_run
from harness.protocol.study import load_study
from harness.tasks.designs import placement
from harness.tasks.designs.experiment import experiment_of
from harness.tasks.designs.history import History
from harness.tasks.designs.images import load_images
from harness.tasks.designs.settings import DesignSettings
from harness.tasks.designs.tensors import levels, signed, tensor
from harness.tasks.designs.training import train

DIGITS = 20
SOURCE = "the source's settings"
CHOOSERS = {
    SOURCE: {"placement": "contrastive", "particles": 150, "trajectories": 30},
    "contrastive, 12 particles": {"placement": "contrastive", "particles": 12, "trajectories": 30},
    "exhaustive": {"placement": "exhaustive"},
    "variance": {"placement": "variance"},
}


def arm(folder, **changes):
    """The first checkpoint, under other settings."""
    run = trained_run(load_study(ROOT / "workflow/studies/designs-full.yaml"), Path(folder), "baseline", 0)
    own = {key: value for key, value in vars(run.settings).items() if value is not None}
    settings = SimpleNamespace(**DesignSettings(**own | changes).model_dump())
    chosen = Component("placement", settings.placement, placement[settings.placement])
    return replace(run, settings=settings, components=run.components | {"placement": chosen})


def choose(folder, number):
    """For each chooser: the CPU seconds and calls of its six choices, and the last SSIM. No sample is reused."""
    found = {}
    for name, changes in CHOOSERS.items():
        run, spent = arm(folder, **changes), []

        def clocked(belief, chooser=run.components["placement"], spent=spent):
            belief.drawn, began = belief.drawn[:0], time.process_time()
            design = chooser(belief)
            spent.append(time.process_time() - began)
            return design

        experiment = experiment_of(replace(run, components=run.components | {"placement": clocked}))
        trial = experiment(load_images(run.data, "test")[number], number)
        found[name] = sum(spent), int(trial.calls.sum()), trial.ssim[-1]
    return found


def choosing(folder):
    digits = []
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(lambda number: apart(choose, folder, number), range(DIGITS)):
            digits.append(found)
            print(f"Digit {len(digits)}: {found}", file=sys.stderr, flush=True)
    source = np.array([digit[SOURCE] for digit in digits]).T
    for name in CHOOSERS:
        seconds, calls, ssim = np.array([digit[name] for digit in digits]).T
        line = f"{name}: {calls.mean():,.0f} calls, {seconds.mean():.2f} s (1/{source[0].sum() / seconds.sum():.0f}), "
        line += f"median SSIM {np.median(ssim):.3f}, mean {ssim.mean():.3f}"
        if name != SOURCE:
            low, high = ttest_rel(ssim, source[2]).confidence_interval()
            line += f", gap {low:+.3f} to {high:+.3f}, better on {(ssim > source[2]).sum()}"
        print(line)


def learning(folder, side, steps):
    """Seconds of training, and then the mean SSIM of held-out digits under the same six random squares."""
    run, draws = arm(folder, steps=steps, warp=0), np.random.default_rng(0)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as out:
        network = plain.Network(run.settings.width, run.settings.depth)
        if side == "plain":
            seconds = clock(plain.train, network, load_images(run.data, "train"), steps)
        else:
            seconds, run = clock(train, run, Path(out)), replace(run, folders=run.folders | {"checkpoint": Path(out)})
        experiment, scores = experiment_of(run), []
    for truth in signed(load_images(run.data, "test")):
        covered = 1 - (
            1 - experiment.probe(tensor(experiment.probe.random(np.random.default_rng(len(scores)), 6)))
        ).prod(0)
        if side == "plain":
            # Pasting in what was measured is the obvious step.
            samples = torch.where(covered > 0.25, truth, plain.sample(network, covered * truth, covered, 8))
        else:
            samples = experiment.prior.sample(8, History(covered * truth, covered), draws)
        scores.append(plain.ssim(signed(levels(samples)), truth))
    return seconds, float(np.mean(scores))


def measuring(folder, side, name):
    run = arm(folder, placement=name)
    experiment, network = experiment_of(run), plain.Network(run.settings.width, run.settings.depth)
    one = (lambda image: plain.trial(network, image, name == "exhaustive")) if side == "plain" else experiment
    return clock(lambda: [one(image) for image in load_images(run.data, "test")[:12]])


def beside_plain(folder):
    for name in ("exhaustive", "random"):
        ours, theirs = (apart(measuring, folder, side, name) for side in ("ours", "plain"))
        print(f"12 digits, {name}: {ours:.1f} s, plain {theirs:.1f} s ({theirs / ours:.1f}×)", flush=True)
    for side, steps in (("ours", 500), ("plain", 2_000)):
        seconds, ssim = apart(learning, folder, side, steps)
        print(f"Training, {side}: {steps:,} steps in {seconds:.0f} s reach SSIM {ssim:.3f}", flush=True)


def large(_):
    """The most pixels that a file may have, in the largest images and the widest type."""
    with tempfile.TemporaryDirectory() as name:
        arms = {"gaussian": {"prior": "gaussian"}, "contrastive": {"placement": "contrastive", "trajectories": 1}}
        data = {"path": "images.npy", "test_size": 2, "check_size": 0}
        folder = write_study(name, task="designs", seeds=1, data=data, baseline={"steps": 20}, arms=arms)
        np.save(folder / "images.npy", np.random.default_rng(0).random((48_000, 64, 64)))
        seconds, megabytes = timed("harness", "run", cwd=folder)
        steps = {" ".join(key): spent for key, spent in step_seconds(folder).items() if key[0] != "metric"}
        print(f"48,000 images of 64×64: {seconds:.0f} s, {megabytes:,.0f} MB in the largest process; {steps}")


if __name__ == "__main__":
    work = {"choosing": choosing, "plain": beside_plain, "large": large}[sys.argv[1]]
    work(Path(sys.argv[2] if len(sys.argv) > 2 else ROOT).absolute())
