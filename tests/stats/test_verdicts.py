from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from benchmarks.calibration import simulate
from harness.stats.confounds import Circumstances, confounds_table
from harness.stats.effects import factorial
from harness.stats.gaps import Gaps
from harness.stats.grid import Grid
from harness.stats.scores import Scores, Spec, lay_out
from harness.stats.tables import comparisons_table, neighbours_table, summary_table
from tests.support import frame

NOISE = np.array([[0.01, -0.02, 0.0, 0.015, -0.005], [-0.01, 0.01, 0.02, -0.015, -0.005]])


def judge(runs, baseline="a", direction="min", **options):
    return harness.compare(runs, baseline, {"loss": direction}, **options).set_index("arm")


def scores_of(arms, held_out=None, **spec):
    runs = frame(arms)
    layout = lay_out(runs, held_out=held_out)
    return Scores("loss", Spec("min", **spec), layout, layout.matrix(runs["loss"]))


@st.composite
def studies(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    arms, seeds, sharing = draw(st.integers(2, 8)), draw(st.integers(3, 7)), draw(st.integers(1, 3))
    values = rng.normal(size=(arms, seeds)) * rng.lognormal(size=(arms, 1)) + 6 * rng.normal(size=(arms, 1))
    # Multiples of 1/256 survive the addition of 10¹² exactly.
    runs = frame(dict(zip("abcdefgh", np.round(values * 256) / 256, strict=False)))
    return runs.assign(checkpoint=[f"{row // seeds // sharing}/{row % seeds}" for row in range(len(runs))])


@given(studies())
def test_direction_offset_and_row_order_change_no_conclusion(runs):
    found = judge(runs, margins={"loss": 1})
    for other in (
        judge(runs.assign(loss=-runs["loss"]), direction="max", margins={"loss": 1}),
        judge(runs.assign(loss=runs["loss"] + 1e12), margins={"loss": 1}),
        judge(runs.sample(frac=1, random_state=0), margins={"loss": 1}).loc[found.index],
    ):
        assert other["verdict"].tolist() == found["verdict"].tolist()
        assert other["p_adjusted"].tolist() == pytest.approx(found["p_adjusted"].tolist(), rel=1e-6)


@given(studies())
def test_swapping_two_arms_mirrors_their_test(runs):
    last = runs["arm"].iloc[-1]
    there, back = judge(runs).loc[last], judge(runs, last).loc["a"]
    assert [there["diff"], there["se"], there["p"], there["noise_floor"]] == pytest.approx(
        [-back["diff"], back["se"], back["p"], back["noise_floor"]]
    )
    pair = runs[runs["arm"].isin(["a", last])]
    assert {judge(pair)["verdict"][last], judge(pair, last)["verdict"]["a"]} in ({"win", "loss"}, {"inconclusive"})


@given(studies())
def test_a_copy_of_an_arm_counts_once(runs):
    copies = [runs[runs["arm"] == arm].assign(arm=f"copy of {arm}") for arm in "ab"]
    found, padded = judge(runs), judge(pd.concat([runs, *copies], ignore_index=True))
    assert padded["p_adjusted"][found.index].tolist() == pytest.approx(found["p_adjusted"].tolist())
    assert padded["reason"]["copy of a"] == "identical at every seed"


@pytest.mark.parametrize(
    ("direction", "verdicts"),
    [("min", ["win", "loss"]), ("max", ["loss", "win"]), (3.2, ["loss", "win"]), (0.9, ["win", "loss"])],
)
def test_each_direction_picks_its_winner(direction, verdicts):
    assert (
        judge(frame({"a": 2 + NOISE[0], "b": 1 + NOISE[1], "c": 3 - NOISE[1]}), direction=direction)["verdict"].tolist()
        == verdicts
    )


def test_a_target_is_tested_on_each_runs_distance():
    assert judge(frame({"a": 5 + NOISE[0], "b": [4, 6, 4, 6, 5.9]}), direction=5)["diff"]["b"] == pytest.approx(
        0.98 - np.abs(NOISE[0]).mean()
    )


@pytest.mark.parametrize("seeds", [1, 2])
def test_too_few_seeds_give_summaries_and_no_verdict(seeds):
    arms = {"a": NOISE[0, :seeds], "b": 100 + NOISE[1, :seeds]}
    row = judge(frame(arms), margins={"loss": 1000}).loc["b"]
    assert (row["verdict"], row["reason"], round(row["diff"])) == ("inconclusive", "fewer than 3 seeds", 100)
    assert summary_table([scores_of(arms)])["n"].tolist() == [seeds, seeds]


def test_zero_variance_gives_no_nan():
    found = judge(frame({"a": [0.1] * 3, "same": [0.1] * 3, "less": [0.05] * 3, "varied": [0.1, 0.2, 0.05]}))
    assert found["verdict"].tolist() == ["inconclusive", "win", "inconclusive"]
    assert found[["diff", "se", "ci_low", "ci_high", "p_adjusted", "noise_floor"]].notna().all(axis=None)


@pytest.mark.parametrize("lose", [lambda r: r.drop(7), lambda r: r.assign(loss=r["loss"].mask(r.index == 7, np.inf))])
def test_a_missing_seed_is_named_and_the_rest_stay_paired(lose):
    luck = np.array([0, 0, 50, 0, 0])
    row = judge(lose(frame({"a": luck + NOISE[0], "b": luck + 1 + NOISE[1]}))).loc["b"]
    assert (row["missing"], row["n"], row["paired"]) == ("b lacks seed 2", 4, True)
    assert row["diff"] == pytest.approx(1, abs=0.02)


def test_shared_checkpoints_cancel_from_the_noise_floor():
    luck = np.array([3, -8, 1, 6, -2])
    runs = frame({"a": luck + NOISE[0], "b": luck - 0.5 + NOISE[1]})
    assert judge(runs)["reason"]["b"] == "within the noise floor"
    row = judge(runs.assign(checkpoint=runs["seed"])).loc["b"]
    assert row["verdict"] == "win"
    assert [row["noise_floor"], row["seed_sd"]] == pytest.approx(
        [np.std(NOISE[0] - NOISE[1], ddof=1), luck.std(ddof=1)], rel=0.01
    )


def test_a_small_likelihood_gap_fails_the_bic_gate_at_equal_k():
    runs = frame({"a": NOISE[0], "b": NOISE[1] - 0.2}, parameters={"a": 5, "b": 5})
    assert judge(runs, likelihood="loss", items=20)["reason"]["b"] == "BIC differs by less than 10"
    assert judge(runs, likelihood="loss", items=30)["verdict"]["b"] == "win"


@pytest.mark.parametrize(
    ("gap", "slack", "verdict"),
    [
        (-0.2, {0: 0.3}, "inconclusive"),
        (-0.4, {0: 0.3}, "win"),
        (0.2, {0: 0.3}, "loss"),
        (0.2, {1: 0.3}, "inconclusive"),
        (0, {0: 0.3}, "inconclusive"),
        (0, {0: 0.3, 1: 0.31}, "equivalent"),
    ],
)
def test_a_bound_is_beaten_only_by_more_than_its_slack(gap, slack, verdict):
    scores = replace(scores_of({"a": NOISE[0], "b": NOISE[1] + gap}, margin=0.1), slack=slack)
    assert comparisons_table([scores], 0)["verdict"][0] == verdict


@pytest.mark.parametrize(("items", "verdict"), [(24, "inconclusive"), (98, "inconclusive"), (99, "equivalent")])
def test_passing_every_item_shows_equivalence_only_with_enough_items(items, verdict):
    """The rule of three: no difference in N items still allows one of 3/N."""
    scores = scores_of({"a": [1, 1, 1], "b": [1, 1, 1]}, items, margin=0.03)
    (row,) = comparisons_table([replace(scores, items=dict.fromkeys(np.ndindex(2, 3), np.ones(items)))], 0).itertuples()
    assert row.verdict == verdict
    assert verdict == "equivalent" or ("takes 99" in row.reason and "held-out set is too small" in row.outlook)


@pytest.mark.parametrize(("reducer", "repeats"), [("mean", 600), ("median", 150)])
def test_the_se_covers_new_seeds_and_a_new_held_out_set(reducer, repeats):
    """Against the real scatter of the difference, when both are drawn again and again."""
    rng, gaps = np.random.default_rng(0), []
    for _ in range(repeats):
        items = rng.normal(size=(2, 1, 60)) + 0.5 * rng.normal(size=(2, 5, 60)) + 0.15 * rng.normal(size=(2, 5, 1))
        scores = scores_of(dict(zip("ab", getattr(np, reducer)(items, axis=2), strict=True)), 60, reducer=reducer)
        gaps.append(Gaps(replace(scores, items={at: items[at] for at in np.ndindex(2, 5)})).between(1, 0))
    scatter = np.std([gap.diff for gap in gaps])
    assert np.sqrt(np.mean([gap.se**2 for gap in gaps])) == pytest.approx(
        scatter, rel=0.08 if reducer == "mean" else 0.2
    )
    assert np.sqrt(np.mean([gap.seed_variance for gap in gaps])) < 0.65 * scatter


GRID = Grid({"x": ["0", "1"], "y": ["p", "q", "r"]}, np.arange(6).reshape(2, 3), {1: {"x": "0", "y": "q"}})


def test_neighbours_differ_along_one_axis_and_are_their_own_family():
    values = np.random.default_rng(0).normal(size=(6, 5))
    found = neighbours_table([scores_of(dict(zip("abcdef", values, strict=True)))], GRID, base=1)
    assert list(found["axis"] + found["arm"] + found["against"]) == ["xda", "xeb", "xfc", "yab", "ycb", "yde", "yfe"]
    assert found["p_adjusted"].min() == pytest.approx(min(7 * found["p"].min(), 1))


def test_effects_leave_out_levels_and_seeds_without_values_and_say_so():
    values = np.random.default_rng(0).normal(size=(6, 5))
    values[[2, 5]] = values[0, 3] = np.nan
    design = factorial(scores_of(dict(zip("abcdef", values, strict=True))), GRID)
    assert (design.left_out, design.values.shape) == (["y=r", "seed 3"], (4, 2, 2))


def test_a_confound_is_flagged_only_where_the_arm_does_not_name_it():
    def arm(calls=16, machine="cpu", **settings):
        return Circumstances({"steps": "16", "schedule": "linear"} | settings, {"calls": calls}, frozenset([machine]))

    arms = {
        "base": arm(),
        "fewer": arm(4, steps="4"),
        "cosine": arm(15, schedule="cosine"),
        "moved": arm(machine="gpu"),
    }
    found = confounds_table(arms, "base", {"steps": "network calls", "calls": "network calls"})
    assert found["flag"].tolist() == ["", "network calls", "device or versions"]
    assert found["network calls"][1] == "15 calls against 16"


def test_a_setting_that_one_arm_lacks_differs_only_from_one_that_is_set():
    arms = {"base": Circumstances({"init": "none", "lr": "0.1"}), "trees": Circumstances({"limit": "none"})}
    found = confounds_table(arms, "base", {"init": "initialisation", "lr": "optimiser", "limit": "budget"}).iloc[0]
    assert found[["initialisation", "optimiser", "budget"]].tolist() == ["", "lr none against 0.1", ""]


def test_k_is_the_mean_over_the_seeds_that_have_one():
    runs = frame({"a": [1, 2, 3], "b": [1, 2, 3]}).assign(parameters=[10, np.nan, 20, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(lay_out(runs).parameters, [15, np.nan])


@pytest.mark.parametrize(
    ("spread", "arms", "seeds", "sharing"),
    [
        ("equal", 2, 3, 1),
        ("log-normal", 36, 3, 1),
        ("three arms 10×", 9, 3, 1),
        ("three arms 10×", 36, 5, 1),
        ("baseline 3×", 9, 5, 1),
        ("baseline 10×", 36, 10, 1),
        ("equal", 9, 5, 3),
    ],
)
def test_false_findings_are_rare(spread, arms, seeds, sharing):
    assert simulate(spread, arms, seeds, 400, sharing=sharing)[0] < 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / 400)


@pytest.mark.parametrize("sharing", [1, 12])
def test_a_real_gap_is_found_where_the_paired_test_is_blind(sharing):
    ours, _, paired = simulate("equal", 36, 5, 300, gap=3.0, sharing=sharing)
    assert ours > 0.8 - 2.5 * np.sqrt(0.8 * 0.2 / 300)
    assert paired < 0.26
