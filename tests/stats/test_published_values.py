"""Against published numbers, and against scipy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower
from statsmodels.stats.weightstats import ttost_paired

import harness
from harness.external.frame import scores_of
from harness.stats.criteria import criteria_table
from harness.stats.effects import Factorial, effects_table
from harness.stats.gaps import Gap
from harness.stats.outlook import power, seeds_needed
from harness.stats.verdicts import equivalence_p, holm
from tests.support import frame

SLEEP = {
    "a": [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2],
    "b": [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
}
DYESTUFF = [
    [1545, 1440, 1440, 1520, 1580],
    [1540, 1555, 1490, 1560, 1495],
    [1595, 1550, 1605, 1510, 1560],
    [1445, 1440, 1595, 1465, 1545],
    [1595, 1630, 1515, 1635, 1625],
    [1520, 1455, 1450, 1480, 1445],
]


def test_the_protocols_table_where_the_best_likelihood_does_not_win():
    fits = {"banded": -668.17, "d3f1": -666.21, "large": -663.16}
    runs = frame(
        {arm: ll + np.array([-0.01, 0, 0.01]) for arm, ll in fits.items()},
        "ll",
        parameters=dict(zip(fits, [180, 627, 16_929], strict=True)),
    )
    found = harness.compare(runs, "banded", {"ll": "max"}, likelihood="ll", items=8_746)
    assert found["delta_aic"].tolist() == pytest.approx([-33_390.3, -54_136.9], abs=0.06)
    assert found["delta_bic"].tolist() == pytest.approx([-30_227.2, 64_384.9], abs=0.06)
    assert found["verdict"].tolist() == ["win", "inconclusive"]
    assert found["reason"][1] == "better fit, not worth its parameters"

    mirror = harness.compare(runs.assign(ll=-runs["ll"]), "large", {"ll": "min"}, likelihood="ll", items=8_746)
    assert mirror["delta_bic"][0] == pytest.approx(-64_384.9, abs=0.06)
    assert mirror["reason"].str.startswith("worse fit").all()

    table = criteria_table(scores_of(runs, {"ll": "max"}, {}, (), "ll", 8_746)[1]["ll"], base=1)
    assert table["delta_bic_smallest"].tolist() == pytest.approx([0, -30_227.2, 64_384.9], abs=0.06)
    assert table["delta_aic_per_item"][0] == pytest.approx(33_390.3 / 8_746, abs=1e-5)
    assert table["ll_per_parameter"][0] == pytest.approx(-668.17 * 8_746 / 180)


def test_two_arms_are_the_paired_t_test():
    row = harness.compare(frame(SLEEP), "b", {"loss": "min"}).iloc[0]
    assert [row["diff"], row["diff"] / row["se"], row["ci_low"], row["ci_high"]] == pytest.approx(
        [-1.58, -4.0621, -2.4599, -0.7001], abs=1e-4
    )
    assert row["p_adjusted"] == pytest.approx(0.002833, abs=1e-6)
    assert row["noise_floor"] == pytest.approx(np.sqrt((np.var(SLEEP["a"], ddof=1) + np.var(SLEEP["b"], ddof=1)) / 2))
    assert (row["verdict"], row["reason"]) == ("inconclusive", "within the noise floor")


def test_arms_with_other_seeds_get_welchs_test():
    runs = frame({"a": SLEEP["a"][:7], "b": SLEEP["b"]})
    row = harness.compare(runs.assign(seed=range(17)), "b", {"loss": "min"}).iloc[0]
    welch = stats.ttest_ind(SLEEP["a"][:7], SLEEP["b"], equal_var=False)
    assert [row["p"], row["df"], row["ci_low"]] == pytest.approx(
        [welch.pvalue, welch.df, welch.confidence_interval().low]
    )
    assert not row["paired"]
    assert not row["missing"]


def test_arms_on_one_checkpoint_are_not_more_replicates():
    design = Factorial("yield", {"training": ["one"], "sampler": list("abcde")}, np.array(DYESTUFF, float)[:, None], [])
    (mean,), (se,) = design.level_means("training")
    assert (mean, round(se, 2), round(stats.sem(np.ravel(DYESTUFF)), 2)) == (1527.5, 19.38, 11.51)


def test_two_one_sided_tests():
    gap = Gap(0.1646667, 15, True, seed_variance=0.1357514**2, seed_df=14)
    assert equivalence_p(gap, 0.6, gap.diff) == pytest.approx(0.00316688, abs=1e-8)
    row = harness.compare(frame(SLEEP), "b", {"loss": "min"}, margins={"loss": 2.5}).iloc[0]
    assert row["p_equivalent"] == pytest.approx(ttost_paired(np.array(SLEEP["a"]), np.array(SLEEP["b"]), -2.5, 2.5)[0])
    assert row["verdict"] == "equivalent"


def test_power():
    assert power(0.2 * np.sqrt(20), 19) == pytest.approx(0.13595629, abs=1e-8)
    assert power(10 * np.sqrt(3), 2) == pytest.approx(1, abs=1e-5)
    assert power(1e9, 2) == 1


@pytest.mark.parametrize("d", [0.2, 0.5, 1.0])
def test_seeds_needed_and_the_detectable_gap_are_those_of_the_t_test(d):
    noise = np.array([-2, -1, 0, 1, 2]) / np.sqrt(2.5)
    row = harness.compare(frame({"a": np.zeros(5), "b": d + noise}), "a", {"loss": "min"}).iloc[0]
    assert row["detectable"] == pytest.approx(TTestPower().solve_power(nobs=5, alpha=0.05, power=0.8), rel=1e-3)
    expected = np.ceil(TTestPower().solve_power(d, alpha=0.05, power=0.8))
    assert seeds_needed(Gap(d, 5, True, seed_variance=1 / 5, seed_df=4), d, 0.05, 2) == expected
    if d > row["noise_floor"]:
        assert row["seeds_needed"] == expected
    else:
        assert row["outlook"] == "more seeds will not help: within the noise floor"
        assert pd.isna(row["seeds_needed"])


def test_an_impossible_target_gives_no_number():
    assert (
        seeds_needed(Gap(0.1, 5, True, seed_variance=0.01, seed_df=4, item_variance=0.01, items=500), 0.1, 0.05, 2)
        is None
    )
    assert seeds_needed(Gap(0.0, 5, True, seed_variance=0.01, seed_df=4), 0.0, 0.05, 2) is None


def test_holm():
    p = np.random.default_rng(0).random(30) ** 4
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_effects_are_those_of_repeated_measures_anova():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5, 2, 3, 4)) + 5 * rng.normal(size=(5, 2, 1, 1)) + np.arange(4)
    found = effects_table(Factorial("m", {"a": list("01"), "b": list("012"), "c": list("0123")}, values, [])).set_index(
        "term"
    )
    long = pd.DataFrame([(*at, value) for at, value in np.ndenumerate(values)], columns=["seed", "a", "b", "c", "y"])
    expected = AnovaRM(long, "y", "seed", ["a", "b", "c"]).fit().anova_table.loc[found.index.str.replace(" × ", ":")]
    assert found[["f", "df", "df_error"]].to_numpy() == pytest.approx(
        expected[["F Value", "Num DF", "Den DF"]].to_numpy()
    )
    assert found["p"]["a"] == pytest.approx(expected["Pr > F"]["a"])
    centring = np.eye(4) - 1 / 4
    spectrum = np.linalg.eigvalsh(centring @ np.cov(values.mean((1, 2)).T) @ centring)
    assert found["epsilon"]["c"] == pytest.approx(spectrum.sum() ** 2 / (3 * (spectrum**2).sum()))
