"""What Snakemake's rules read from a manifest: a job's inputs, and what it asks a cluster for."""

import math
from functools import cache
from pathlib import Path
from typing import Any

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


def request(manifest: Manifest, job: str, attempt: int) -> dict[str, Any]:
    """Time and memory fit the job's estimate, and double with each retry."""
    cluster, cost, growth = manifest.cluster, manifest.cost(job), 2 ** (attempt - 1)
    gpu = cluster["gpus"] and job.startswith("runs-")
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
