# The last step. It writes the report from what finished, then fails if any run did not. No retry would
# change that, and Snakemake would delete a declared page, so the output is a marker here too.
use rule data as report with:
    wildcard_constraints:
        job="report",
    retries: 0


rule page:
    """The target once a study is finished, and what `snakemake --report` shows. It runs only if forced."""
    output:
        report("reports/{study}/index.html", category="Verdicts"),
    log:
        "results/jobs/{study}.log",
    localrule: True
    params:
        study=CONTROLLER.study_file,
    run:
        follow.report_again(params.study, log[0])
