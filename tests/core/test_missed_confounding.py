"""Confounding that the learners alone miss, and the weights that remove it. The effect is 10."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from benchmarks.arrays import analyse_arrays
from liftmart.designs.observational import balancing, matching
from liftmart.inference.adjustment import Adjustment
from liftmart.learning import anchors
from liftmart.passes.steps import on, run

KEYS = {
    "cross_fitting": {"repeats": 1},
    "model_stages": [{"stage": "heterogeneity", "method": "none"}],
}


def with_hidden(rng, hidden):
    past = rng.normal(size=len(hidden))
    took = rng.random(len(hidden)) < expit(-1 + 0.5 * past + 0.8 * hidden)
    return past, took, 15 * past + 20 * hidden + 10 * took + rng.normal(0, 15, len(hidden))


def in_places(n_places, n=6000):
    rng = np.random.default_rng(n_places)
    place = rng.integers(n_places, size=n)
    past, took, y = with_hidden(rng, rng.normal(size=n_places)[place])
    return np.column_stack([past, rng.permutation(90_000)[place]]), took, y


def is_right(row):
    return abs(row["estimate"] - 10) < 3 * row["std_error"] < 2.5


@pytest.mark.parametrize("n_places", [25, 250, 700])
def test_a_code_gives_the_estimate_of_a_regression_within_its_values(n_places):
    x, took, y = in_places(n_places)
    row = analyse_arrays(x, took, y, KEYS, n_blocks=3).headline
    within = pd.DataFrame({"y": y, "took": took * 1.0, "past": x[:, 0]})
    within -= within.groupby(x[:, 1]).transform("mean")
    theirs = sm.OLS(within["y"], within[["took", "past"]]).fit().params["took"]
    assert is_right(row) and row["estimate"] == pytest.approx(theirs, abs=1.5 * row["std_error"])
    assert row["status"] == "ok" or n_places == 700


def test_takers_who_are_alone_with_their_code_are_trimmed_and_it_is_named():
    x, took, y = in_places(2500)
    row = analyse_arrays(x, took, y, KEYS).headline
    assert is_right(row) and row["n_treated"] == np.isin(x[took, 1], x[~took, 1]).sum()
    assert (row["status_code"], row["cautions"][0]["feature"]) == ("trimmed", "x1")


def test_a_code_with_too_many_values_to_hold_is_never_ok(monkeypatch):
    monkeypatch.setattr(matching, "MAX_MATCHED", 100)
    assert analyse_arrays(*in_places(250), KEYS).headline["status_code"] == "too_many_values"


def test_an_amount_whose_values_repeat_is_not_taken_for_a_code():
    rng = np.random.default_rng(0)
    income = rng.integers(3000, size=6000)
    past, took, y = with_hidden(rng, np.sin(income / 500))
    found = analyse_arrays(np.column_stack([past, income]), took, y, KEYS)
    assert is_right(found.headline) and not found.summary.unmatched


def test_groups_that_act_together_must_be_clusters():
    rng = np.random.default_rng(0)
    customer = np.arange(4800) // 12
    past, took, y = (values[customer] for values in with_hidden(rng, np.zeros(400)))
    x, y = np.column_stack([past, np.arange(4800) % 12]), y + rng.normal(size=4800)
    row = analyse_arrays(x, took, y, KEYS).headline
    assert row["status_code"] == "grouped_action" and "cluster_column" in row["status_reason"]
    row = analyse_arrays(x, took, y, KEYS | {"cluster_column": "id"}, customer).headline
    assert row["ci_low"] < 10 < row["ci_high"]


@pytest.mark.parametrize("width", [10, 100])
def test_a_product_without_main_effects_is_found(width):
    rng = np.random.default_rng(width)
    x = rng.normal(size=(5000, width))
    x[:, 0], took, y = with_hidden(rng, x[:, 3] * x[:, 8])
    found = analyse_arrays(x, took, y, KEYS)
    assert is_right(found.headline) and found.headline["status"] == "ok"


def test_the_weights_are_those_of_entropy_balancing(confounded):
    found = analyse_arrays(*confounded(), KEYS)
    names = list(map(anchors.label, found.fits.comparisons[0].second_look.anchors[0]))
    assert len(names) == 2
    tilted = run(
        found.blocks, on(lambda _: found.rows(), balancing.balance(Adjustment(), names, False))
    )
    plain, ours = found.rows().kept, found.rows().adjusted(tilted).kept
    took = plain.took > 0
    u = ours.balanced[:, ~took] - ours.balanced[:, took].mean(axis=1, keepdims=True)
    base = np.log(plain.odds_weight[~took])
    theirs = base + minimize(lambda b: logsumexp(base + b @ u), np.zeros(3), tol=1e-10).x @ u
    theirs = np.exp(theirs - logsumexp(theirs))
    estimate = ours.y[took].mean() - theirs @ ours.y[~took]
    assert found.headline["estimate"] == pytest.approx(
        estimate, abs=0.05 * found.headline["std_error"]
    )
    assert np.abs(u @ ours.odds_weight[~took] / took.sum()).max() < 0.005
    assert ours.odds_weight.sum() == pytest.approx(took.sum(), rel=0.01)


def test_the_caution_names_the_gap_that_matters_and_not_the_largest():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 2))
    took = rng.random(4000) < expit(1.5 * x[:, 0] + 0.5 * x[:, 1] - 1)
    blunt = [
        {"stage": "outcome_model", "algorithm": "ridge", "hyperparams": {"penalty": 100}},
        {"stage": "propensity_model", "algorithm": "logistic", "hyperparams": {"penalty": 100}},
    ]
    y = 8 * x[:, 1] + 10 * took + rng.normal(size=4000)
    row = analyse_arrays(x, took, y, {"model_stages": blunt}).headline
    (caution,) = row["cautions"]
    assert (caution["code"], caution["feature"]) == ("imbalance", "x1")
    assert caution["could_move_by"] == pytest.approx(row["estimate"] - 10, rel=0.2)


def test_a_rate_near_one_is_modelled_as_a_rate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    took = rng.random(6000) < expit(1.5 * x[:, 0] - 2.5)
    chance = expit(2 + 1.5 * x[:, 0])
    y = rng.random(6000) < chance
    ridge = {"model_stages": [{"stage": "outcome_model", "algorithm": "ridge"}]}
    found, linear = (analyse_arrays(x, took, y, keys) for keys in (KEYS, KEYS | ridge))
    row, truth = found.headline, chance[found.blocks.blocks[0].arrays["row"]]
    assert row["is_rate"] and row["status"] == "ok" and abs(row["estimate"]) < 3 * row["std_error"]
    assert row["baseline"] == pytest.approx(chance[took].mean(), abs=0.015)
    ours, theirs = (
        np.abs(f.rows().predicted("control_outcome") - truth).mean() for f in (found, linear)
    )
    assert ours < theirs / 2
    row = analyse_arrays(x, took, x[:, 0] + rng.normal(0, 0.1, 6000) > -1.5, KEYS).headline
    assert row["baseline"] <= 1 and row["status_code"] != "few_takers"


def test_a_number_with_a_few_steps_still_counts_in_a_product():
    rng = np.random.default_rng(0)
    tenure, other = rng.integers(120, size=8000), rng.normal(size=8000)
    past, took, y = with_hidden(rng, (tenure - 60) / 35 * other + 2 * (tenure % 12 == 0))
    assert is_right(analyse_arrays(np.column_stack([past, tenure, other]), took, y, KEYS).headline)


def test_clusters_that_hold_both_arms_are_matched_on():
    x, took, y = in_places(60)
    row = analyse_arrays(x[:, :1], took, y, KEYS | {"cluster_column": "store"}, x[:, 1]).headline
    assert is_right(row) and row["status"] == "ok"


def test_features_that_never_vary_adjust_for_nothing(confounded):
    x, took, y = confounded()
    assert analyse_arrays(0 * x, took, y, KEYS).headline["status_code"] == "not_adjusted"


def test_a_code_whose_neighbours_are_alike_is_found_among_many_other_numbers():
    rng = np.random.default_rng(0)
    area, scores = rng.integers(500, size=6000), rng.integers(100, size=(6000, 14))
    past, took, y = with_hidden(rng, rng.normal(size=100)[area // 5])
    assert is_right(analyse_arrays(np.column_stack([past, scores, area]), took, y, KEYS).headline)


def test_squares_that_trees_half_learn_are_balanced():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 8))
    x[:, 7], took, y = with_hidden(rng, (x[:, :4] ** 2 - 1).sum(axis=1) / 3)
    found = analyse_arrays(x, took, y, KEYS)
    squares = {(j, j) for j in range(1, 5)}
    assert is_right(found.headline) and squares <= set(
        found.fits.comparisons[0].second_look.anchors[0]
    )
