"""Whether time and memory grow faster than the job, with more sequences and with longer ones.

    python -m benchmarks.scaling

Each case runs one arm on a FASTA file. Times are the steps' own, from the jobs' logs, without start-up.
"""

import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.measure import step_seconds, timed, write_fasta, write_study

# Sequences in the file, their length, samples, the network, the case that it is compared with and the job's ratio.
CASES = {
    "base": (20_000, 32, 512, "conv", "base", 1),
    "10× the sequences and samples": (200_000, 32, 5_120, "conv", "base", 10),
    "length 512": (20_000, 512, 512, "conv", "base", 16),
    "transformer": (20_000, 32, 512, "transformer", "transformer", 1),
    "transformer, length 512": (20_000, 512, 512, "transformer", "transformer", 16),
}
STEPS = ("data", "checkpoint", "samples", "metric")


def measure(folder, count, length, samples, network):
    arm = {"steps": 60, "validations": 1, "samples": samples, "sample_steps": 8, "score": "confidence"}
    # The first checkpoint pays for importing torch, so the second is the one that is timed.
    write_study(
        folder,
        seeds=2,
        data={"path": "data.fa", "validation_size": 64, "test_size": 64},
        baseline=arm | {"network": network},
    )
    write_fasta(folder / "data.fa", count, length, "ACGT")
    _, megabytes = timed("harness", "run", "--cores", 1, cwd=folder)
    seconds = Counter()
    for (kind, owner), spent in step_seconds(folder).items():
        seconds[kind] += spent * (kind == "data" or owner.endswith("seed 1"))
    return [seconds[kind] for kind in STEPS] + [megabytes]


if __name__ == "__main__":
    print("| Case | Job | Data | Training | Sampling | Metrics | Largest process |\n|" + "---|" * 7)
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, (name, (*case, base, job)) in enumerate(CASES.items()):
            found[name] = measure(Path(scratch, str(number)), *case)
            shown = [f"{value:.2f} s" for value in found[name][:-1]] + [f"{found[name][-1]:.0f} MB"]
            ratios = [
                f" ({value / first:.1f}×)" * (job > 1) for value, first in zip(found[name], found[base], strict=True)
            ]
            print(f"| {name} | {job}× | " + " | ".join(map(str.__add__, shown, ratios)) + " |", flush=True)
