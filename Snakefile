"""A study, from its file to its report.

    snakemake --cores all                         runs config.yaml
    snakemake --cores all --configfile my.yaml    runs exactly that study

The controller compares the study with results/ and writes a manifest of what is missing, packed into
jobs. The rules only follow that manifest.
"""

import sys

from harness.jobs import outcome
from harness.jobs.controller import manifest_for

MANIFEST = manifest_for(workflow, default="config.yaml")


envvars:
    "HARNESS_MANIFEST",


include: "workflow/rules/compute.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        MANIFEST.targets(),


onsuccess:
    print(outcome.success(MANIFEST))


onerror:
    print(outcome.failure(MANIFEST), file=sys.stderr)
