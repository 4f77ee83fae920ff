"""Information criteria, confounds, missing runs and provenance."""

from collections import defaultdict

import yaml

from harness.report.analysis import Analysis
from harness.report.blocks import Block, Cell, Fold, Heading, Row, Table, Text, Verbatim, clean, name, slug, strong
from harness.report.numbers import DASH, count, listed, number, rounded
from harness.report.results import Results


def appendix(analysis: Analysis) -> list[Block]:
    results = analysis.results
    return [
        Heading("Checks and provenance"),
        *_criteria(analysis),
        *_confounds(analysis),
        *_missing(results),
        *_provenance(results),
    ]


def _criteria(analysis: Analysis) -> list[Block]:
    if "criteria" not in analysis.tables:
        return []
    items = analysis.results.layout.held_out or 1
    terms = (
        f"With {strong('LL')} the total log-likelihood of the N = {items:,} held-out items and {strong('k')} the "
        f"trainable parameters, {strong('AIC')} = −2·LL + 2k and {strong('BIC')} = −2·LL + k·ln N; lower is better. At "
        "equal k they only restate the likelihood gap. On held-out data, which punishes overfitting already, they "
        "are a harsh price on size: on a few hundred items they favour a smaller model even if it has learned nothing."
    )
    blocks: list[Block] = [Heading("Information criteria", 3), Text(terms, "terms")]
    for metric, table in analysis.tables["criteria"].groupby("metric", sort=False):
        errors = analysis.of("summary", metric).set_index("arm")["se"]
        deltas = ["delta_aic", "delta_bic", "delta_aic_smallest", "delta_bic_smallest"]
        rows: list[Row] = []
        for row in table.sort_values("bic", kind="stable").to_dict("records"):
            se = errors[row["arm"]] * items
            level = number("≥ " * row["bound"] + rounded(row["log_likelihood"], se), row["log_likelihood"])
            ratio = number(rounded(row["ll_per_parameter"], se / (row["parameters"] or 1)), row["ll_per_parameter"])
            changes = [_delta(row[delta], 2 * se, items) for delta in deltas]
            rows.append([name(row["arm"]), Cell(f"{row['parameters']:,}", row["parameters"]), level, ratio, *changes])
        caption = (
            f"Criteria from {name(metric)}, against {name(analysis.baseline)} and against the arm with the smallest k, "
            f"{name(table['smallest'].iloc[0])}."
        )
        header = ["Arm", "k", "LL", "LL/k", "ΔAIC", "ΔBIC", "ΔAIC, smallest", "ΔBIC, smallest"]
        blocks.append(Table(slug("criteria", metric), caption, header, rows))
    return blocks


def _delta(total: float, se: float, items: int) -> Cell:
    each = f"{rounded(total / items, se / items, signed=True)} an item" if abs(total) > 0 else ""
    return number(rounded(total, se, signed=True), total, each)


def _confounds(analysis: Analysis) -> list[Block]:
    if "confounds" not in analysis.tables:
        return []
    table = analysis.tables["confounds"]
    roles = [column for column in table.columns if column not in ("arm", "names", "flag")]
    differing = [role for role in roles if table[role].any()]
    terms = (
        f"A {strong('confound')} is a difference from the baseline that an arm did not ask for, and that could "
        f"explain its result. Flagged: {count(int(table['flag'].astype(bool).sum()), 'arm')}."
    )
    if not analysis.results.plan:
        terms += " A table of runs does not tell their data, budget, initialisation or optimiser: check those yourself."
    elif equal := [
        role for role in roles if role not in differing and role in ("data", *analysis.results.roles.values())
    ]:
        terms += f" Equal in every arm: {listed(equal, 10)}."
    blocks: list[Block] = [Heading("Confounds", 3), Text(terms, "terms")]
    shown = table[table[[*differing, "flag"]].astype(bool).any(axis=1)].sort_values(
        "flag", ascending=False, kind="stable"
    )
    if len(shown):
        rows: list[Row] = [
            [
                name(row["arm"]),
                *(clean(row[role]) or DASH for role in differing),
                strong(row["flag"]) if row["flag"] else DASH,
            ]
            for row in shown.to_dict("records")
        ]
        caption = (
            "Arms that differ from the baseline in any of these ways. A flag marks what the arm's settings do not name."
        )
        blocks.append(Table("confounds", caption, ["Arm", *(role.capitalize() for role in differing), "Flag"], rows))
    return blocks


def _missing(results: Results) -> list[Block]:
    if not results.missing:
        return [Heading("Missing runs", 3), Text(f"None: all {len(results.runs):,} runs are complete.")]
    seeds = defaultdict(list)
    for run in results.missing:
        seeds[run.arm, run.metrics, run.cause, run.log].append(str(run.seed))
    rows: list[Row] = [
        [name(arm), clean(", ".join(those)), listed([name(m) for m in metrics]) or "all", Cell(clean(cause), aside=log)]
        for (arm, metrics, cause, log), those in seeds.items()
    ]
    caption = "Runs without a value. Their arms are compared on the seeds that both sides have."
    return [Heading("Missing runs", 3), Table("missing", caption, ["Arm", "Seeds", "Metrics", "Cause"], rows)]


def _provenance(results: Results) -> list[Block]:
    blocks: list[Block] = [Heading("Provenance", 3), *(Text(clean(note)) for note in results.notes)]
    blocks += [
        Text(f"{name(alias)} has the same settings as {name(arm)}, and is reported under that name.")
        for alias, arm in results.aliases.items()
        if alias in results.plan["written"]["arms"]
    ]
    blocks.append(
        Table(
            "provenance",
            "Where these results came from.",
            ["What", "Value"],
            [[key, clean(value)] for key, value in results.provenance.items()],
        )
    )
    blocks += [Text("To reproduce this report:"), Verbatim(results.command)]
    if plan := results.plan:
        specs = {metric: scores.spec for metric, scores in results.scores.items()}
        resolved = plan["written"] | {
            "data": plan["data"]["settings"] | plan["written"]["data"],
            "baseline": next(iter(plan["arms"].values()))["settings"] | plan["written"]["baseline"],
            "primary": [metric for metric, spec in specs.items() if spec.primary],
            "margins": {metric: spec.margin for metric, spec in specs.items() if spec.margin},
        }
        text = yaml.safe_dump(resolved, sort_keys=False, default_flow_style=None, allow_unicode=True)
        blocks.append(Fold("The study, with its defaults filled in", [Verbatim(text.strip())]))
    return blocks
