# A study, from its file to its report.
#
#     snakemake --cores all                         runs config.yaml
#     snakemake --cores all --configfile my.yaml    runs exactly that study
#     snakemake --profile workflow/profiles/slurm   runs it on Slurm
#
# The controller compares the study with results/, packs what is missing into jobs, and writes them down in
# results/jobs/{command}/manifest.json. The rules follow that manifest and nothing else.

from harness.jobs import follow
from harness.jobs.controller import Controller

CONTROLLER = Controller(workflow, default="config.yaml")


include: "workflow/rules/compute.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        CONTROLLER.target,


onsuccess:
    CONTROLLER.succeeded()


onerror:
    CONTROLLER.failed()
