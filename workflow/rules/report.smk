# The last step. It writes the report from what finished, then fails if any run did not.
use rule data as report with:
    input:
        manifest=MANIFEST.path,
        packs=MANIFEST.markers(MANIFEST.packs),
    wildcard_constraints:
        job="report",
    message:
        "Write the report"
