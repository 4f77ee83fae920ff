"""Which distance between samples and data deserves to be the headline metric.

    python -m benchmarks.headline

Each cell is how far a worse sampler's mean stands above a faithful one's (random order, 32 steps), in
standard deviations between seeds, at 512 samples and 5 seeds. Below zero, the metric prefers the worse.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import jensenshannon

import harness
from benchmarks.measure import timed, write_study
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.sample_metrics import _kmer_frequencies, mmd
from harness.tasks.diffusion.stored_metrics import stored_samples

ARMS = {
    "4 steps": {"sample_steps": 4},
    "temperature 0.8": {"temperature": 0.8},
    "temperature 0.5": {"temperature": 0.5},
    "sampled score": {"score": "sampled"},
}


def kmer_js(k, samples, data):
    return jensenshannon(_kmer_frequencies(samples, k), _kmer_frequencies(data.test, k)) ** 2


if __name__ == "__main__":
    print("| Data | Metric | " + " | ".join(ARMS) + " |\n|" + "---|" * (len(ARMS) + 2))
    for source, ks in {"promoter": (4, 6), "ww": (2, 3)}.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_study(scratch, data={"source": source}, baseline={"sample_steps": 32, "orders": 2}, arms=ARMS)
            timed("harness", "run", cwd=scratch)
            study = harness.load(Path(scratch, "config.yaml"), scratch)
            data = load_dataset(study.folders()["data"])
            for name, metric in {**{f"{k}-mer JS": partial(kmer_js, k) for k in ks}, "MMD": mmd}.items():
                base, *others = (
                    np.array(
                        [metric(stored_samples(study.folders(arm, seed)["samples"], data), data) for seed in range(5)]
                    )
                    for arm in ["baseline", *ARMS]
                )
                gaps = [(x.mean() - base.mean()) / np.sqrt((x.var(ddof=1) + base.var(ddof=1)) / 2) for x in others]
                print(f"| {source} | {name} | " + " | ".join(f"{gap:.1f}" for gap in gaps) + " |", flush=True)
