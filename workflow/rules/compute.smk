# Results are not declared as outputs: Snakemake would delete them before a retry. Each job writes them
# atomically into the store and skips those that are there, and its one output is a marker.


rule data:
    """Prepare and split the study's data."""
    input:
        manifest="results/jobs/{command}/manifest.json",
        earlier=follow.earlier_jobs,
    output:
        touch("results/jobs/{command}/{job}.done"),
    log:
        "results/jobs/{command}/{job}.log",
    wildcard_constraints:
        job="data-[0-9a-f]+",
    threads: 1
    resources:
        **follow.RESOURCES,
    run:
        follow.work(input.manifest, wildcards.job, log[0])


# Work that all seeds share, where a task has any.
use rule data as derived with:
    wildcard_constraints:
        job="derived-[0-9a-f]+",


# Train and evaluate one pack of runs, after the packs that hold its data and its warm starts.
use rule data as runs with:
    wildcard_constraints:
        job="runs-[0-9a-f]+",
