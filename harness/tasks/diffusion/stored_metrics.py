"""Metrics read from what a run stored. None needs torch, so adding one is quick."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from harness.contract import NotApplicable, Run
from harness.tasks.diffusion.data.dataset import Dataset, load_dataset
from harness.tasks.diffusion.data.sequences import Sequences, read_samples

SampleMetric = Callable[[Sequences, Dataset], float]


def of_samples(run: Run, metric: SampleMetric) -> float:
    data = load_dataset(run.data)
    return metric(stored_samples(run.samples, data), data)


@lru_cache(maxsize=1)
def stored_samples(folder: Path, data: Dataset) -> Sequences:
    return read_samples(folder / "samples.fasta", data.alphabet, data.length)


def of_real_sequences(run: Run, metric: SampleMetric) -> float:
    """What as many real sequences get in the place of samples, averaged over up to 16 disjoint sets.

    They are the validation sequences, and then up to half of the training ones, which for the purpose
    no longer count as training data. None is a test sequence, as samples are measured against those.
    """
    data, count = load_dataset(run.data), run.settings.samples
    borrowed = min(max(16 * count - len(data.validation), 0), len(data.train) // 2)
    pool = Sequences(np.concatenate([data.validation.tokens, data.train.tokens[:borrowed]]), data.alphabet)
    rest = replace(data, train=data.train[borrowed:])
    starts = range(0, max(len(pool) - count, 0) + 1, count)[:16]
    return float(np.mean([metric(pool[start : start + count], rest) for start in starts]))


def network_calls(run: Run) -> float:
    return float(load_file(run.samples / "trace.safetensors")["calls"].mean())


def val_nelbo_spread(run: Run) -> float:
    recent = json.loads((run.checkpoint / "history.json").read_text())["validation"][-5:]
    if len(recent) < 2:
        raise NotApplicable("it had fewer than two validations")
    return float(np.std(recent, ddof=1))
