"""The two sides of each ratio that is taken inside a process. `folder` holds the finished default study."""

import statistics
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file

from benchmarks import plain
from benchmarks.measure import ROOT, clock, write_study
from harness.contract import Keeper
from harness.jobs.compute import compute, compute_ahead, run_of
from harness.protocol.plan import Plan
from harness.protocol.study import load_study
from harness.store.resume import FileKeeper
from harness.store.store import Store
from harness.tasks.diffusion import stacking
from harness.tasks.diffusion.checkpoints import restore
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.fitting import fit_denoisers
from harness.tasks.diffusion.likelihood import sampler_nll
from harness.tasks.diffusion.model_metrics import best, perfect, val_nelbo
from harness.tasks.diffusion.networks.conv import Conv
from harness.tasks.diffusion.networks.parts import Shape
from harness.tasks.diffusion.sampling import blanks, sample
from harness.tasks.diffusion.training import begin
from harness.tasks.diffusion.validation import nelbo
from harness.tasks.runtime import device


def default_run(folder, arm="baseline", **changes):
    run = run_of(Plan(load_study(ROOT / "config.yaml")).run(arm, 0).samples, Store(Path(folder, "results")))
    vars(run.settings).update(changes)
    return run


def tokens_of(sequences):
    return torch.from_numpy(sequences.tokens).long()


def learning(folder, ours):
    """For each of 5 seeds, the shortest training, by 50 steps, that ends within 0.3 nats. Its median seconds."""
    run, found = default_run(folder, validations=1), []
    data = load_dataset(run.data)
    goal = nelbo(perfect(run), data, data.validation, 8_192).mean() + 0.3
    for seed in range(5):
        for steps in range(200, 2_001, 50):
            if ours:
                run.settings.steps = steps
                training = begin(replace(run, seed=seed))
                network, seconds = training.member.network, clock(fit_denoisers, [training])
            else:
                torch.manual_seed(seed)
                network, splits = plain.Network(4, data.length), map(tokens_of, (data.train, data.validation))
                seconds = clock(plain.train, network, *splits, steps=steps, validations=1)
            if nelbo(network, data, data.validation, 8_192).mean() < goal:
                found.append(seconds)
                break
        else:
            raise SystemExit("a training never came within 0.3 nats")
    return statistics.median(found)


def _same_network(run):
    """Loaded without `restore`, which would also set the process up as a job does."""
    network = Conv(Shape(4, 32, 32, 2, 0))
    network.load_state_dict(load_file(run.checkpoint / "best.safetensors"))
    return network


def sampling(folder, ours, arm):
    run = default_run(folder, arm, sample_steps=32)
    if ours:
        return clock(sample, restore(run), blanks(load_dataset(run.data), 1_024, 0), run, repeat=9)
    return clock(plain.sample, _same_network(run), 1_024, 32, 32, run.settings.score, run.settings.remask, repeat=9)


def likelihood(folder, ours):
    run = default_run(folder, "score=confidence")
    data = load_dataset(run.data)
    if ours:
        return clock(sampler_nll, restore(run), data, data.validation, run, repeat=9)
    return clock(plain.path_log_probs, _same_network(run), tokens_of(data.validation), 16, "confidence", repeat=9)


def trainings(together, seeds):
    """The seconds for 4 strengths at each seed, and each checkpoint's `val_nelbo`."""
    with tempfile.TemporaryDirectory() as scratch:
        study = load_study(write_study(scratch, seeds=seeds, grid={"strength": [0, 0.5, 1, 2]}) / "config.yaml")
        plan, store = Plan(study), Store(Path(scratch, "results"))
        compute(plan.data, store, study.task, {}, Keeper())
        keepers = {run.checkpoint: FileKeeper(store.resume_path(run.checkpoint.address), 60) for run in plan.runs()}
        stacking.STACK_ACTIVATIONS["cpu"] = stacking.STACK_ACTIVATIONS["cuda"]
        torch.ones(1, device=device())
        steps = [partial(compute_ahead, keepers, store)] if together else []
        steps += [partial(compute, node, store, study.task, {}, keeper) for node, keeper in keepers.items()]
        seconds = sum(map(clock, steps))
        return seconds, [val_nelbo(run_of(run.samples, store), best).mean() for run in plan.runs()]
