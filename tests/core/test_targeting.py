"""Lists of whom to treat, against planted effects, a linear program and SQL."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from scipy.optimize import linprog
from scipy.special import expit

import liftmart
from benchmarks.customer_effects.lists import ARMS, COSTS, shop
from benchmarks.customer_effects.scenarios import corner, in_proportion
from examples.corner_shop import mail_test
from liftmart.errors import DataError, SpecError

SPEC = {"id_column": "id", "treatment_column": "arm", "control_value": "none", "target_column": "y"}
SPEC |= {"design": "experiment", "cross_fitting": {"repeats": 1}}
COST = {"cost": {"letter": 0.5, "call": 1}, "value_per_unit": 1}


def made(kind, seed=0, n=6000):
    return shop(kind, np.random.default_rng(seed), n)


def decided(table, keys=None, /, **targeting):
    result = liftmart.estimate(table, SPEC | (keys or {}) | {"targeting": COST | targeting})
    listed = result.recommendations.astype({"customer_id": int}).set_index("customer_id")
    (promised,) = result.policy_value.query("is_chosen").itertuples()
    return result, listed.sort_index(), promised


def earned(net, actions):
    return net[np.arange(len(net)), actions.fillna("none").map(ARMS.index)].mean()


@pytest.mark.parametrize(("kind", "design"), [("lines", "experiment"), ("chosen", "observational")])
def test_the_list_earns_most_of_what_any_could_and_what_it_promised(kind, design):
    table, net = made(kind, n=9000)
    result, listed, promised = decided(table, {"design": design})
    assert len(listed) == len(table) and result.policy_summary.is_targeted[0]
    assert earned(net, listed.action) > 0.85 * net.max(axis=1).mean()
    assert promised.ci_low < earned(net, listed.action) < promised.ci_high
    assert promised.share_treated == pytest.approx(listed.action.notna().mean())
    assert ((listed.expected_net_value > 0) == listed.action.notna()).all()
    for row in result.policy_value.query("policy == 'everyone'").itertuples():
        assert (
            abs(row.net_value_per_customer - net[:, ARMS.index(row.action)].mean())
            < row.ci_high - row.ci_low
        )
    assert "Targeting clearly earns more" in repr(result)


def test_a_budget_is_spent_as_a_linear_program_would_and_never_passed():
    (table, _), (others, net) = made("lines"), made("lines", 1, 800)
    result, listed, promised = decided(table, budget=150, table=others.drop(columns=["arm", "y"]))
    assert len(listed) == 800 and 149 <= listed.cost.sum() <= 150
    assert promised.total_cost == pytest.approx(listed.cost.sum())
    limits = np.vstack([np.tile(COSTS, 800), np.kron(np.eye(800), np.ones(3))])
    best = -linprog(-net.ravel(), limits, [150, *np.ones(800)]).fun / 800
    assert earned(net, listed.action) > 0.9 * best
    curve = result.policy_value.query("policy == 'recommended'").dropna(subset="budget")
    assert len(curve) > 6 and (curve.total_cost <= curve.budget).all()
    assert set(listed.reason) >= {"recommended", "over_budget", "not_worth_it"}


def test_where_effects_are_alike_it_is_the_best_single_choice_and_says_so():
    table, _ = made("same for all", n=12_000)
    result, listed, promised = decided(table, cost={"letter": 0.2, "call": 1})
    assert set(listed.action) == {"letter"} == {promised.action} == set(result.policy_rules.action)
    assert "could not be shown" in promised.verdict and promised.ci_low < 0.6 < promised.ci_high
    _, some, _ = decided(table, cost={"letter": 0.2, "call": 1}, budget=100)
    assert some.action.value_counts().to_dict() == {"letter": 500}
    _, nobody, promised = decided(table, cost=5)
    assert nobody.action.isna().all() and promised.net_value_per_customer == 0


def test_the_rules_are_sql_that_picks_their_customers_whatever_the_columns():
    table, net = made("groups", n=9000)
    rng = np.random.default_rng(1)
    table["order"] = np.where(table.pop("x2") > 0.5, "Lyon d'Or", rng.choice(["a", None], 9000))
    table["joined on"] = (
        pd.Timestamp("2024-01-01") + pd.to_timedelta((100 * table.pop("x3")).round(), "D")
    ).dt.date
    table["is_new"] = table.pop("x0") < 0
    result, _, _ = decided(table)
    rules, actions = result.policy_rules, pd.Series(None, table.index, object)
    assert 3 <= len(rules) <= 8 and rules.share_of_customers.sum() == pytest.approx(1)
    for rule in rules.itertuples():
        (query,) = sqlglot.transpile(
            f"select id from t where {rule.condition_sql}", "spark", "duckdb"
        )
        ids = duckdb.from_df(table).query("t", query).df()["id"]
        assert len(ids) / len(table) == pytest.approx(rule.share_of_customers, abs=1e-9)
        actions[ids] = rule.action
    (promised,) = result.policy_value.query("policy == 'rule'").itertuples()
    assert promised.ci_low < earned(net, actions) < promised.ci_high
    assert earned(net, actions) > 0.9 * net.max(axis=1).mean()
    assert abs(promised.gives_up_per_customer) < 0.1


def test_nothing_is_recommended_where_the_study_had_nobody_comparable():
    rng, n = np.random.default_rng(0), 6000
    table = pd.DataFrame(
        {"id": range(n), "age": rng.uniform(20, 60, n), "town": rng.choice(list("ab"), n)}
    )
    table["arm"] = np.where((table.age > 30) & (rng.random(n) < 0.5), "letter", "none")
    table["y"] = 2 * (table.arm == "letter") + rng.normal(size=n)
    others = pd.DataFrame({"id": range(4), "age": [45, 23, 95, 45], "town": ["a", "a", "a", "new"]})
    _, listed, _ = decided(table, {"design": "observational"}, cost=1, table=others)
    assert list(listed.reason) == ["recommended", *["nobody_comparable"] * 3]


def test_nothing_is_recommended_from_an_unsound_estimate():
    shares = {"assignment_shares": {"none": 2, "letter": 1, "call": 1}}
    result, listed, promised = decided(made("lines", n=1500).table, shares)
    assert set(listed.reason) == {"no_sound_estimate"} and promised.share_treated == 0
    assert "letter (the arms are not the planned size)" in result.policy_summary.actions_left_out[0]


def test_overlapping_actions_are_not_added_and_a_cost_may_differ_by_customer():
    rng, n = np.random.default_rng(0), 6000
    table = pd.DataFrame(
        {"id": range(n), "x": rng.normal(size=n), "postage": rng.choice([0.1, 9], n)}
    )
    table["letter"], table["call"] = (1 * (rng.random(n) < expit(table.x)) for _ in range(2))
    table["y"] = table.x + 3 * table.letter + 2 * table.call + rng.normal(size=n)
    keys = {
        "design": "observational",
        "treatment_column": ["letter", "call"],
        "control_value": None,
    }
    _, listed, promised = decided(table, keys, cost={"letter": "postage", "call": 1})
    best = np.where(table.postage < 1, "letter", "call")
    assert (listed.action == best).mean() > 0.98
    assert promised.ci_low < (2.9 + 1) / 2 < promised.ci_high < 2.3


def test_a_holdout_is_random_and_its_spec_measures_the_list():
    table, net = made("lines", n=9000)
    result, listed, promised = decided(table, holdout=0.25)
    picked = listed.dropna(subset="best_action")
    assert picked.is_held_out.mean() == pytest.approx(0.25, abs=0.02) and set(
        picked.probability
    ) == {0.75}
    assert picked.action.isna().equals(picked.is_held_out)
    assert promised.ci_low < earned(net, listed.action) < promised.ci_high
    gross = (net + COSTS)[picked.index, picked.best_action.map(ARMS.index)]
    later = picked.assign(
        y=gross * ~picked.is_held_out + np.random.default_rng(2).normal(size=len(picked))
    )
    spec = json.loads(result.policy_summary.experiment_spec[0])
    (row,) = liftmart.estimate(later.reset_index(), spec).att.itertuples()
    assert row.status == "ok" and abs(row.estimate - gross.mean()) < 3 * row.std_error


@pytest.mark.parametrize(
    ("targeting", "message"),
    [
        ({"cost": {"leter": 1, "call": 1}}, "Did you mean 'letter'"),
        ({"cost": {"call": 1}}, "nothing for 'letter'"),
        ({"cost": -1}, "from 0 up"),
        ({"cost": "price"}, "there is no column 'price'"),
        ({"outcome": "visits"}, "no outcome 'visits'"),
        ({"table": pd.DataFrame({"id": [1]})}, "lack 6 of"),
        ({"table": made("lines", n=5).table.assign(id=1)}, "repeat an id in 4 rows"),
    ],
)
def test_faulty_keys_are_refused_before_any_fit(targeting, message):
    with pytest.raises((SpecError, DataError), match=message):
        decided(made("lines", n=60).table, **targeting)


@pytest.mark.parametrize(("scenario", "most"), [(corner, 0.3), (in_proportion, 0.9)])
def test_customers_intervals_hold_the_true_effect_at_their_features(scenario, most):
    """`most` is the error allowed, as a share of that from giving everyone the average."""
    table, effect, _ = scenario(np.random.default_rng(11))
    spec = {"id_column": "index", "treatment_column": "d", "target_column": "y"}
    htt = liftmart.estimate(table.reset_index(), spec | {"cross_fitting": {"repeats": 1}}).htt
    truth = effect[htt.customer_id.astype(int)]
    assert ((htt.ci_low < truth) & (truth < htt.ci_high)).mean() > 0.88
    assert np.sqrt(((htt.effect - truth) ** 2).mean()) < most * truth.std()


def _ages(seed, n=5000):
    """The offer adds 15, but takes 10 from those under 30."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"id": np.arange(n), "age": rng.integers(18, 80, n)})
    table = table.assign(past=rng.lognormal(4, 0.7, n), arm=rng.choice(["none", "letter"], n))
    effect = np.where(table.age < 30, -10, 15) * (table.arm == "letter")
    return table.assign(y=table.past + effect + rng.normal(0, 60, n))


@pytest.mark.parametrize(("who", "each_earns"), [("age < 30", -12), ("age > 50", 13)])
def test_a_table_of_one_kind_of_customer_is_valued_on_that_kind(who, each_earns):
    others = _ages(99).query(who).drop(columns=["arm", "y"])
    _, listed, promised = decided(_ages(2), cost=np.int64(2), table=others)
    earned = each_earns * listed.action.notna().mean()
    assert promised.ci_low <= earned <= promised.ci_high and earned >= max(0.8 * each_earns, 0)


@pytest.mark.parametrize("past", [0.0, np.nan])
def test_customers_with_no_history_get_nothing_if_the_study_had_none(past):
    others = _ages(99, 1000).drop(columns=["arm", "y"])
    others.loc[:199, "past"] = past
    _, listed, promised = decided(_ages(2), cost=2, table=others)
    assert set(listed.reason[:200]) == {"nobody_comparable"} and listed.action[200:].notna().any()
    assert "nobody comparable to 20%" in promised.verdict and "'past'" in promised.verdict


def test_a_column_of_what_was_spent_is_no_cost():
    table = _ages(2, 1000).assign(spent=lambda t: 5 * (t.arm == "letter"))
    with pytest.raises(SpecError, match="seems to hold what was spent"):
        decided(table, cost="spent", budget=100)


def test_a_budget_that_pays_for_nobody_promises_nothing():
    _, listed, promised = decided(_ages(2), cost=5, budget=3)
    assert listed.action.isna().all() and promised.total_cost == promised.total_net_value == 0


def test_the_budget_curve_is_spent_where_many_customers_are_worth_the_same():
    table = mail_test(np.random.default_rng(0))
    table = table.rename(columns={"customer_id": "id", "offer": "arm", "spend": "y"})
    prices = {"cost": {"letter": 0.5, "coupon": 2}, "value_per_unit": 0.3}
    result, *_ = decided(table, {"control_value": "nothing"}, **prices)
    curve = result.policy_value.query("policy == 'recommended' and 1000 <= budget <= 8000")
    assert len(curve) > 3 and (curve.total_cost > 0.95 * curve.budget).all()
    # A coupon for a lapsed customer costs 2 and earns 2.8 after that.
    assert (1.4 * curve.budget / len(table)).between(curve.ci_low, curve.ci_high).all()
