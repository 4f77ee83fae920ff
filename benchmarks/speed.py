"""The harness against what a researcher would otherwise run, as ratios from one run on a quiet machine.

    make bench                                  # every row
    python -m benchmarks.speed sampling again   # some

Every row but the last is on the CPU, with two processes of one thread where it is a whole study.
"""

import random
import statistics
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks import script, sides
from benchmarks.measure import ROOT, apart, clock, timed
from harness.protocol.plan import Plan
from harness.protocol.study import load_study

CORES, SAMPLED_RUNS = 2, 12
STUDY = ROOT / "config.yaml"


def study(folder, ours):
    plan, data = Plan(load_study(STUDY)), sides.default_run(folder).data
    settings = {name: arm.settings.model_dump() for name, arm in plan.study.arms.by_name.items()}
    trainings = defaultdict(list)
    for run in plan.runs():
        trainings[run.checkpoint].append(settings[run.arm])
    # Dealt out by cost, so that the two processes end together.
    shared = sorted(
        ((node.seed, arms) for node, arms in trainings.items()), key=lambda t: (len(t[1]), t[1][0]["width"])
    )
    alone = [[(run.seed, [settings[run.arm]])] for run in random.Random(0).sample(plan.runs(), SAMPLED_RUNS)]
    work, rows = partial(apart, script.work, data), []
    with ThreadPoolExecutor(CORES) as pool:
        each = statistics.mean(pool.map(partial(clock, work), alone))
        yield (
            f"The default study, against a process for each run ({SAMPLED_RUNS} timed, {each:.1f} s each)",
            each * len(plan.runs()) / CORES,
            ours,
            "≥ 20×",
        )
        careful = clock(lambda: rows.extend(pool.map(work, [shared[part::CORES] for part in range(CORES)])))
    yield "The default study, against a careful script", careful, ours, "≥ 2×"
    theirs, own = pd.concat(map(pd.DataFrame, rows)), pd.read_csv(folder / "reports" / "planner" / "runs.csv")
    means = (
        f"{name} {theirs[name].mean():.4f} and {own[name].mean():.4f}" for name in ("val_nelbo", "val_nll", "kmer_js")
    )
    NOTES.append(f"Means over all runs, the script's and ours: {', '.join(means)}.")


def _both(side, folder, *arguments):
    return (apart(side, folder, ours, *arguments) for ours in (False, True))


def learning(folder, _):
    yield "Coming within 0.3 nats of the perfect denoiser", *_both(sides.learning, folder), "≥ 3×"


def sampling(folder, _):
    orders = {
        "confidence order": "score=confidence",
        "random order": "baseline",
        "confidence, remasking 1": "score=confidence,remask=1",
    }
    for label, arm in orders.items():
        yield f"Sampling 1,024 sequences in 32 steps: {label}", *_both(sides.sampling, folder, arm), "≥ 2.5×"


def likelihood(folder, _):
    yield "The exact likelihood of 1,024 sequences", *_both(sides.likelihood, folder), "≥ 1.3×"


def again(folder, _):
    (folder / "empty.smk").write_text("rule all:\n    input: []\n")
    lines = {
        "empty": ["snakemake", "-s", "empty.smk", "--cores", CORES],
        "harness run": ["harness", "run", STUDY],
        "snakemake": ["snakemake", "-s", ROOT / "Snakefile", "--cores", CORES, "--configfile", STUDY],
    }
    seconds = {name: statistics.median(timed(*line, cwd=folder)[0] for _ in range(7)) for name, line in lines.items()}
    for name in ("harness run", "snakemake"):
        yield f"A finished study under `{name}`, against an empty workflow", seconds["empty"], seconds[name], "≥ 0.5×"


def stacks(*_):
    gpu = torch.cuda.is_available()
    seeds = 10 if gpu else 2
    (alone, own), (together, stacked) = (apart(sides.trainings, flag, seeds, gpu=True) for flag in (False, True))
    if gpu:
        yield f"{4 * seeds} trainings on one {torch.cuda.get_device_name()}", alone, together, "≥ 10×"
    else:
        NOTES.append(f"Many trainings on one GPU: not measured. A stack of 8 on a CPU core: {alone / together:.2f}×.")
    NOTES.append(f"Stacking moved val_nelbo by {np.abs(np.subtract(own, stacked)).max():.4f} nats at most.")


ROWS = {row.__name__: row for row in (study, learning, sampling, likelihood, again, stacks)}
NOTES = []

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seconds, megabytes = timed("harness", "run", STUDY, "--cores", CORES, cwd=scratch)
        NOTES.append(f"The default study took {seconds:.0f} s, and its largest process {megabytes:.0f} MB.")
        print("| Work | Baseline | Harness | Ratio | Target |\n|---|---|---|---|---|")
        for name in sys.argv[1:] or ROWS:
            for work, theirs, ours, target in ROWS[name](Path(scratch), seconds):
                shown = (f"{value:,.0f} s" if value > 20 else f"{value:.2f} s" for value in (theirs, ours))
                print(f"| {work} | {' | '.join(shown)} | {theirs / ours:.2f}× | {target} |", flush=True)
    print("", *NOTES, sep="\n")
