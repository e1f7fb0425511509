"""Actions that follow orders, in shops played day by day with and without the action."""

import numpy as np
import pytest

from benchmarks.arrays import analyse_blocks, array_blocks
from liftmart.designs.observational.pace_fitting import fit_pace
from liftmart.designs.observational.window_days import Days
from liftmart.passes.block import LEAD_DAYS
from liftmart.passes.study import Comparison, Outcome, Study
from liftmart.spec.model_keys import ModelKeys

AS_OF, OUTCOME, END = 120, 150, 240
KEYS = {
    "cross_fitting": {"repeats": 1},
    "model_stages": [{"stage": "heterogeneity", "method": "none"}],
}


def lag(days, by):
    return np.roll(days, by, axis=1)


# Each day's chance of acting, from the lines bought on each day and the spend before as_of.
HABITS = {
    "at random": lambda lines, past: 0.01 + 0 * lines,
    "by past spend": lambda lines, past: 0.003 + 0.02 * past / (past + 300) + 0 * lines,
    "at the till": lambda lines, past: 0.3 * (lines > 0),
    "half at the till": lambda lines, past: 0.004 + 0.12 * (lines > 0),
    "days after an order": lambda lines, past: sum(0.1 * (lag(lines, k) > 0) for k in (1, 2, 3)),
    "a week after an order": lambda lines, past: 0.3 * (lag(lines, 7) > 0),
    "after a lull": lambda lines, past: 0.02 * (sum(lag(lines, k) for k in range(21)) == 0),
    "purchase": lambda lines, past: 1 - 0.92**lines,
    "purchase on top of an order": lambda lines, past: 0.2 * (lines > 0),
}


def shop(habit, lift, seed, n=6000, keys=KEYS, pacing=True):
    """The analysis, and the takers' true mean effect."""
    rng = np.random.default_rng(seed)
    day = np.arange(END)
    chance = rng.gamma(2, 0.02, (n, 1)) * (day < rng.exponential(400, (n, 1)))
    draw, size = rng.random((n, END)), 1 + rng.poisson(rng.gamma(2, 1, (n, 1)), (n, END))
    price = size * rng.gamma(8, 2, (n, END))
    without = draw < chance
    past = (without * price)[:, :AS_OF].sum(axis=1, keepdims=True)
    acts = (rng.random((n, END)) < HABITS[habit](without * size, past))[:, AS_OF:OUTCOME]
    took = acts.any(axis=1)
    acted = np.where(took, acts.argmax(axis=1), -1)
    bought = draw < chance * (1 + lift * (took[:, None] & (day > AS_OF + acted[:, None])))
    lines, spend = bought * size, bought * price
    if habit == "purchase on top of an order":
        own = took[:, None] & (day == AS_OF + acted[:, None])
        lines, spend = lines + own, spend + 600 * own
    before = [
        a[:, start:AS_OF].sum(axis=1) for start in (0, 90, 113) for a in (bought, lines, spend)
    ]
    x = np.column_stack([*before, bought[:, AS_OF - 1 :: -1].argmax(axis=1)])
    kept = before[0] > 0
    if "purchase" in habit:
        kept &= bought[:, AS_OF:OUTCOME].any(axis=1)
    names = [f"x{j}" for j in range(x.shape[1])]
    kind = "purchase" if "purchase" in habit else "event"
    study = Study(
        keys=ModelKeys.model_validate(keys),
        n_rows=kept.sum(),
        features=names,
        outcomes=[Outcome(name="spend")],
        comparisons=[Comparison(action="a", outcomes=[0], pacing=kind if pacing else None)],
        anchors=names[:4],
    )
    window = np.stack([lines, spend])[:, kept, AS_OF - LEAD_DAYS : OUTCOME].swapaxes(1, 2)
    more = {"activity": window.astype(np.float32), "acted/0": np.array([acted, took])[:, kept]}
    y = spend[:, OUTCOME:].sum(axis=1)
    blocks = array_blocks(x[kept], took[kept], y[kept], None, 2, more)
    truth = (y - (without * price)[:, OUTCOME:].sum(axis=1))[kept & took].mean()
    return analyse_blocks(study, blocks), truth


def errors(found, truth):
    return (found.headline["estimate"] - truth) / found.headline["std_error"]


@pytest.mark.parametrize("habit", HABITS)
def test_the_effect_is_found_however_the_action_follows_orders(habit):
    found, truth = shop(habit, 0.4, 0)
    assert abs(errors(found, truth)) < 3 and found.headline["std_error"] < truth / 3
    assert found.headline["status"] == "ok"


def test_features_alone_credit_a_parcel_notice_with_an_effect():
    assert errors(*shop("days after an order", 0, 1, pacing=False)) > 5
    found, truth = shop("days after an order", 0, 1)
    assert abs(errors(found, truth)) < 3
    assert abs(found.method("ci_dml")["estimate"]) < 4 * found.headline["std_error"]


def test_the_ate_is_corrected_too_and_says_so():
    found, truth = shop("half at the till", 0, 2, keys=KEYS | {"weighting": {"estimand": "ATE"}})
    assert abs(errors(found, truth)) < 3 and found.headline["status_code"] == "borrowed_correction"


def test_a_step_that_comes_with_every_order_has_no_effect_of_its_own(monkeypatch):
    monkeypatch.setitem(HABITS, "receipt", lambda lines, past: lines > 0)
    row = shop("receipt", 0, 3)[0].headline
    assert row["status"] == "not_estimable" and "every order" in row["status_reason"]


def test_a_purchase_that_is_always_alone_in_its_order_may_be_a_fee():
    rng = np.random.default_rng(0)
    lines = (rng.random((LEAD_DAYS + 30, 2000)) < 0.1) * rng.integers(1, 6, (1, 2000))
    acted = np.array([np.where(np.arange(2000) < 300, 5, -1), np.ones(2000, int)])

    def basket(on_the_day):
        lines[LEAD_DAYS + 5, :300] = on_the_day
        days = Days(
            np.array([lines, 9 * lines], np.float32), acted, rng.normal(size=(2, 2000)), True
        )
        return fit_pace(days, np.ones(2000), np.arange(2000, dtype=np.uint64)).basket

    assert basket(1).stands_alone
    assert basket(rng.integers(2, 7, 300)) == (1, 5, False, 0)
