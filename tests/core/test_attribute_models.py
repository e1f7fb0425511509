"""Predicted attributes, without Spark."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.stats import chi2_contingency
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import proportion_confint

from liftmart.attributes import learners
from liftmart.attributes.fitting import Labelled, best_of, fit_attribute
from liftmart.attributes.models import pooled
from liftmart.attributes.thresholds import assign, can_be_labelled, choose_thresholds
from liftmart.attributes.vocabulary import Examples, Limits
from liftmart.passes.block import mix
from liftmart.spec.attributes import AttributeSpec


def customers(n, seed, n_values=2, signal=0.35):
    """The first family tells the value; the second is noise, and a third of them lack it."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_values, size=n)
    own = rng.random((n, 8)) < signal
    telling = np.where(
        own, 15 * y[:, None] + rng.integers(15, size=(n, 8)), rng.integers(90, size=(n, 8))
    )
    noise = [None if i % 3 == 0 else sorted(set(rng.integers(60, size=5))) for i in range(n)]
    lists = [[sorted(set(row)) for row in telling], noise]
    keys = mix(np.arange(n, dtype=np.uint64), seed)
    return Labelled(keys, [pa.array(rows, pa.list_(pa.int64())) for rows in lists], y)


def fitted(labelled, names, trusted=None):
    spec = AttributeSpec.model_validate(
        {
            "attribute_name": "a",
            "labels": {"table": "t", "column": "c"},
            "as_of": "2024-01-01",
            "tokens": ["telling", "noise"],
            "target_precision": 0.9,
            "learners": names,
        }
    )
    values = list(map(str, range(labelled.y.max() + 1)))
    model, findings = fit_attribute(spec, values, labelled, trusted, [1, 2 / 3], lambda _: None)
    return model, [finding.values for finding in findings]


@pytest.mark.parametrize(
    ("learner", "n_values"),
    [("logistic", 2), ("fusion", 3), ("lightgbm", 2), ("lightgbm", 3), ("network", 3)],
)
def test_each_learner_reaches_the_precision_on_fresh_customers(learner, n_values):
    if learner == "network":
        pytest.importorskip("torch")
    model, rows = fitted(customers(1500, 0, n_values), [learner])
    fresh = customers(6000, 1, n_values)
    labels = assign(model.folds.chances(fresh.keys, fresh.families), model.thresholds)
    for value in range(n_values):
        assert (fresh.y[labels == value] == value).mean() >= 0.9
        assert (labels[fresh.y == value] == value).mean() > 0.3
    lost = {row["dropped_family"]: row["auc_lost"] for row in rows if "dropped_family" in row}
    assert lost["telling"] > 0.3 and abs(lost["noise"]) < 0.03


def test_without_a_signal_nobody_is_labelled_and_the_rows_say_why():
    model, rows = fitted(customers(1500, 0, signal=0), ["logistic", "fusion"])
    assert np.isinf(model.thresholds).all()
    (chosen,) = (row for row in rows if row.get("is_chosen") and "dropped_family" not in row)
    assert "Nobody is labelled" in chosen["status_reason"] and abs(chosen["auc"] - 0.5) < 0.06
    assert all(row["status_reason"] for row in rows if "label" in row)


def test_no_score_depends_on_the_customers_own_label():
    first = customers(500, 0)
    flipped = Labelled(first.keys, first.families, np.r_[1 - first.y[0], first.y[1:]])
    one, other = (
        fitted(c, ["logistic"])[0].folds.chances(c.keys, c.families) for c in (first, flipped)
    )
    assert np.array_equal(one[0], other[0]) and not np.allclose(one, other)


def test_thresholds_follow_the_trusted_labels():
    true = customers(2000, 0)
    noisy = Labelled(true.keys, true.families, true.y ^ (np.arange(2000) % 5 == 0))
    assert np.isinf(fitted(noisy, ["logistic"])[0].thresholds).all()
    model, rows = fitted(noisy, ["logistic", "fusion"], customers(2000, 1))
    assert np.isfinite(model.thresholds).all()
    assert min(row["recall_in_comparison"] for row in rows[:2]) > 0.3
    assert rows[2]["dropped_family"] == "telling" and rows[2]["recall_lost"] > 0.3


def test_no_label_goes_to_customers_who_lack_what_every_labelled_one_has():
    model, _ = fitted(customers(500, 0), ["logistic"])
    telling, noise = ([[1], [1], None, None], [[1], None, [1], None])
    families = [pa.array(lists, pa.list_(pa.int64())) for lists in (telling, noise)]
    assert list(can_be_labelled(families, model.needed_families)) == [True, True, False, False]
    assert list(can_be_labelled(families, [])) == [True, True, True, False]


def test_having_no_tokens_gets_the_chance_of_others_who_have_none():
    rng = np.random.default_rng(0)
    y, lapsed = (rng.random(3000) < 0.4).astype(int), np.arange(3000) < 600
    # Parents buy toys and nobody else buys anything telling, so no toys looks like no children.
    bought = [
        None if gone else [*([1, 2] * parent), 10 + int(rng.integers(500))]
        for gone, parent in zip(lapsed, y, strict=True)
    ]
    families = [pa.array(lists, pa.list_(pa.int64())) for lists in (bought, [[1]] * 3000)]
    known = Labelled(mix(np.arange(3000, dtype=np.uint64), 0), families, y)
    chances = fitted(known, ["logistic"])[0].folds.chances(known.keys, families)
    assert chances[lapsed, 1].mean() == pytest.approx(0.4, abs=0.06)


def test_a_learner_that_knows_nothing_does_not_win_by_giving_everyone_the_common_value():
    blind, able = {"recall": 0.5, "auc": 0.5}, {"recall": 0.495, "auc": 0.75}
    assert best_of([blind, able]) == 1 and best_of([blind | {"recall": 0.6}, able]) == 0
    known = customers(600, 0, signal=0)
    lopsided = Labelled(known.keys, known.families, (np.arange(600) % 20 == 0).astype(int))
    assert (
        "95% of the known customers are '0'"
        in fitted(lopsided, ["logistic"])[1][0]["status_reason"]
    )


def test_the_threshold_is_the_lowest_whose_exact_bound_reaches_the_target():
    rng = np.random.default_rng(0)
    chance = rng.random(1000).round(2)
    y = (rng.random(1000) < chance).astype(int)
    row = choose_thresholds(np.column_stack([1 - chance, chance]), y, 0.8).rows[1]
    bounds = {
        cut: proportion_confint(y[chance >= cut].sum(), (chance >= cut).sum(), 0.02, "beta")[0]
        for cut in np.unique(chance[chance > 0.5])
    }
    assert row["threshold"] == min(cut for cut, bound in bounds.items() if bound >= 0.8)
    assert row["precision_low"] == pytest.approx(bounds[row["threshold"]])


def test_selection_matches_scipy_and_the_regression_matches_scikit_learn():
    labelled = customers(800, 0, 3)
    examples = Examples.of(labelled.families, labelled.y, 3)
    dense = examples.x.toarray()
    ranked = examples.ranked_columns(Limits(3, 1000, 20), [0, 1])
    tables = [
        [np.bincount(labelled.y[column == has], minlength=3) for has in (0, 1)]
        for column in dense.T
    ]
    statistics = np.array([chi2_contingency(table).statistic for table in tables])
    assert statistics[ranked] == pytest.approx(np.sort(statistics)[::-1][:20])
    assert len(examples.ranked_columns(Limits(3, 7, 1000), [0, 1])) == 14
    theirs = LogisticRegression(alpha=5, tol=1e-8).fit(dense, labelled.y)
    assert learners._regress(examples.x, labelled.y, 3, 5.0)[1:] == pytest.approx(
        theirs.coef_.T, abs=0.02
    )


def test_the_stored_network_scores_as_pytorch_does():
    pytest.importorskip("torch")
    from liftmart.attributes.network import _Module

    x = sparse.csr_array((np.random.default_rng(0).random((50, 12)) < 0.3).astype(np.float32))
    family, module = np.repeat([0, 1], 6), _Module([6, 6], 3)
    module(pooled(x, family))  # moves the batch statistics from their defaults
    theirs = module.eval()(pooled(x, family)).detach().numpy()
    stored = module.stored({"family": family, "token": np.arange(12)})
    assert stored.logits(x) == pytest.approx(theirs, abs=1e-5)
