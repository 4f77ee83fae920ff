# Results are not declared as outputs: Snakemake would delete them before a retry. Each job writes them
# atomically into the store and skips those that are there, and its one output is a marker.
# One thread a job, so that no number depends on --cores.


rule data:
    """Prepare and split the study's data."""
    input:
        manifest=MANIFEST.path,
    output:
        touch(MANIFEST.marker("{job}")),
    log:
        MANIFEST.log("{job}"),
    wildcard_constraints:
        job="data-[0-9a-f]+",
    threads: 1
    params:
        python=sys.executable,
    shell:
        "{params.python:q} -P -m harness.jobs {input.manifest:q} {wildcards.job} > {log:q} 2>&1"


use rule data as runs with:
    input:
        manifest=MANIFEST.path,
        earlier=lambda wildcards: MANIFEST.markers(MANIFEST.packs[wildcards.job].after),
    wildcard_constraints:
        job="runs-[0-9a-f]+",
    message:
        "Train and evaluate the pack {wildcards.job}"
