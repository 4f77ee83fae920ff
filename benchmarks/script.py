"""The default study as a plain script: train, then sample and measure. It stores nothing and draws no report."""

import math
from pathlib import Path

import numpy as np
import torch

from benchmarks import plain
from harness.tasks.diffusion import sample_metrics
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.data.sequences import Sequences

METRICS = ("kmer_js", "mmd", "true_nll", "motif_fraction", "gc_fraction", "token_entropy", "unique_fraction", "novelty")


def work(folder, trainings):
    """`trainings` holds a seed and the settings of the arms that share it. Returns each run's metrics."""
    data, rows = load_dataset(Path(folder)), []
    train, validation, test = (
        torch.from_numpy(part.tokens).long() for part in (data.train, data.validation, data.test)
    )
    for seed, arms in trainings:
        torch.manual_seed(seed)
        last = plain.Network(len(data.alphabet), data.length, arms[0]["width"])
        best = plain.train(last, train, validation, steps=arms[0]["steps"], strength=arms[0]["strength"])
        bounds = {"val_nelbo": plain.bound(best, test, 8_192), "val_nelbo_last": plain.bound(last, test, 8_192)}
        rows += [bounds | evaluate(best, data, test, **arm) for arm in arms]
    return rows


def evaluate(network, data, test, /, samples, sample_steps, score, remask, schedule, orders, **_):
    tokens = plain.sample(network, samples, data.length, sample_steps, score, remask, schedule)
    drawn = Sequences(tokens.numpy().astype(np.uint8), data.alphabet)
    row = {name: getattr(sample_metrics, name)(drawn, data) for name in METRICS}
    if not remask:
        walks = orders if score == "random" else 1
        paths = torch.stack([plain.path_log_probs(network, test, sample_steps, score, schedule) for _ in range(walks)])
        row["val_nll"] = math.log(walks) - paths.logsumexp(0).mean().item()
    return row
