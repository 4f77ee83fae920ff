"""What Snakemake's rules read from a manifest: a job's inputs, its process, and what it asks a cluster for."""

import math
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from snakemake_interface_common.exceptions import WorkflowError

from harness.jobs.manifest import Manifest, read_manifest

_START_MINUTES = 5
_SLOWER_NODE = 3
"""Estimates are for a recent core with nothing beside it."""
_CUDA_MB = 3_000


@cache
def _manifest(command: str) -> Manifest:
    return read_manifest(Path("results", "jobs", command, "manifest.json"))


def earlier_jobs(wildcards: Any) -> list[str]:
    manifest = _manifest(wildcards.command)
    jobs = manifest.packs[wildcards.job].after if wildcards.job in manifest.packs else manifest.packs
    return [manifest.marker(job) for job in jobs]


def work(manifest: str, job: str, log: str) -> None:
    _python("harness.jobs", manifest, job, log=log)


def report_again(study: str, log: str) -> None:
    _python("harness", "report", study, log=log)


def _python(*arguments: str, log: str) -> None:
    """A new process in Snakemake's own environment. One thread, so that no number depends on --cores."""
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")}
    with Path(log).open("w") as file:
        command = [sys.executable, "-P", "-m", *arguments]
        if subprocess.run(command, env=os.environ | threads, stdout=file, stderr=file, check=False).returncode:
            raise WorkflowError(f"the job failed; its log is {log}")


def request(manifest: Manifest, job: str, attempt: int) -> dict[str, Any]:
    """Time and memory fit the job's estimate, and double with each retry."""
    cluster, cost, growth = manifest.cluster, manifest.cost(job), 2 ** (attempt - 1)
    gpu = cluster["gpus"] and job.startswith(("runs-", "derived-"))
    minutes = (_START_MINUTES + _SLOWER_NODE * cost.seconds / 60) * growth
    return {
        "mem_mb": 250 * math.ceil((1.5 * cost.memory_mb + _CUDA_MB * gpu) * growth / 250),
        "runtime": min(math.ceil(minutes), cluster["max_minutes"]),
        "slurm_account": cluster["account"],
        "slurm_partition": (gpu and cluster["gpu_partition"]) or cluster["partition"],
        # Not `gres` or `tasks` as well: with either, the executor asks twice or runs the job twice.
        "gpu": cluster["gpus"] if gpu else None,
        "gpu_model": cluster["gpu_model"] if gpu else None,
    }


def _resource(name: str) -> Any:
    return lambda wildcards, attempt: request(_manifest(wildcards.command), wildcards.job, attempt)[name]


RESOURCES = {n: _resource(n) for n in ("mem_mb", "runtime", "slurm_account", "slurm_partition", "gpu", "gpu_model")}
