"""Every command, sampler and network, away from the defaults: 100,000 sequences, short and long, DNA and protein.

    python -m benchmarks.wide [LENGTH ...]

A step's time is from its job's log. Its ratio is to the plain torch of `plain.py`, with the same budget; a
sampler's is to the plain loop with as many network calls.
"""

import math
import sys
import tempfile
from itertools import product
from pathlib import Path

import pandas as pd
import torch

from benchmarks import plain
from benchmarks.measure import apart, clock, step_seconds, timed, write_fasta, write_study

ALPHABETS = ("ACGT", "ACDEFGHIKLMNPQRSTVWY-")
NETWORKS = {"conv": plain.Network, "transformer": plain.Transformer}
SAMPLERS = ("planner", "p2", "remdm", "entropy_bound")
CALLS, HELD_OUT = 16, 64


def budget(length):
    """Training steps and samples: fewer for long sequences, so that every case takes seconds."""
    return 6_400 // length, 32_768 // length


def plain_seconds(network, letters, length):
    steps, samples = budget(length)
    model, tokens = NETWORKS[network](letters, length), torch.randint(letters, (2_048, length))
    torch.optim.AdamW(model.parameters())  # Its first use imports much of torch.
    training = clock(plain.train, model, tokens, tokens[:HELD_OUT], steps=steps, validations=1, masks=1_024)
    return training, clock(plain.sample, model.eval(), samples, length, CALLS, "confidence")


def measure(folder, length, alphabet):
    steps, samples = budget(length)
    # On letters drawn by lot, this gamma gives about as many calls as the other samplers have.
    gamma = (length / CALLS - 0.5) * math.log(len(alphabet))
    baseline = {
        "steps": steps,
        "validations": 1,
        "samples": samples,
        "score": "confidence",
        "gamma": gamma,
        "orders": 2,
    }
    arms = {f"{n} {s}": {"network": n, "sampler": s} for n, s in product(NETWORKS, SAMPLERS)}
    data = {"path": "data.fa", "validation_size": HELD_OUT, "test_size": HELD_OUT}
    write_fasta(
        write_study(folder, seeds=2, data=data, baseline=baseline, arms=arms) / "data.fa", 100_000, length, alphabet
    )
    commands = (["plan"], ["run", "--cores", 1], ["report"], ["sample", "config.yaml", "baseline", "-n", 1_000])
    whole = ["{:.1f} s, {:.0f} MB".format(*timed("harness", *line, cwd=folder)) for line in commands]

    # The first seed pays for importing torch, so the second is the one that is timed.
    seconds, parts = step_seconds(folder), {}
    calls = pd.read_csv(folder / "reports" / "s" / "runs.csv").groupby("arm")["network_calls"].mean()
    for network in NETWORKS:
        training, sampling = apart(plain_seconds, network, len(alphabet), length)
        names = [f"{network} {sampler}".replace("conv planner", "baseline") for sampler in SAMPLERS]
        pairs = [(training, seconds["checkpoint", f"{names[0]}, seed 1"])]
        pairs += [(sampling * calls[name] / CALLS, seconds["samples", f"{name}, seed 1"]) for name in names]
        parts[network] = [f"{ours:.2f} s ({theirs / ours:.1f}×)" for theirs, ours in pairs]
    return whole, parts


def show(header, rows):
    print("", *("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]), sep="\n")


if __name__ == "__main__":
    commands, steps = [], []
    for length, alphabet in product(map(int, sys.argv[1:] or (16, 128, 512)), ALPHABETS):
        with tempfile.TemporaryDirectory() as scratch:
            whole, parts = measure(Path(scratch), length, alphabet)
        commands.append([length, len(alphabet), *whole])
        steps += [[length, len(alphabet), network, *cells] for network, cells in parts.items()]
    show(["Length", "Letters", "`plan`", "`run`", "`report`", "`sample -n 1000`"], commands)
    show(["Length", "Letters", "Network", "Training", *(f"`{sampler}`" for sampler in SAMPLERS)], steps)
