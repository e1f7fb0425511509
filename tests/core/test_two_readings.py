"""Data that can be read in two ways gets no headline if the answers differ, and no word if not."""

import numpy as np
import pytest

from benchmarks.arrays import analyse_arrays
from liftmart.doubts import KINDS, Doubt, verdict
from liftmart.learning.suspects import find_suspects, missing_code
from liftmart.passes.study import SourceColumn, Study

ONCE = {"cross_fitting": {"repeats": 1}}
rng = np.random.default_rng(1)


def rank(values):
    return np.argsort(np.argsort(values, kind="stable"))


def visits(took, y):
    came = rng.random(len(y)) < 0.4 + 0.3 * took
    return came, came * (y + 20)


def one_channel(took, y):
    online = rng.gamma(2, 5, len(y)) + 6 * took
    return online, online + rng.gamma(2, 20, len(y)) * (rng.random(len(y)) < 0.6)


@pytest.mark.parametrize(
    ("column_and_outcome", "code"),
    [
        (lambda took, y: (rank(y), y), "row_number"),
        (lambda took, y: (rank(took), y), "row_number"),
        (lambda took, y: (y / 3, y), "part_of_outcome"),
        (visits, "part_of_outcome"),
        (one_channel, "part_of_outcome"),
    ],
)
def test_a_suspect_column_that_moves_the_answer_is_named(confounded, column_and_outcome, code):
    x, took, y = confounded()
    column, y = column_and_outcome(took, y)
    found = analyse_arrays(np.column_stack([x, column]), took, y, ONCE)
    row = found.headline
    assert (row["status"], row["status_code"]) == ("not_estimable", code)
    assert '"exclude_features": ["x5"]' in row["status_reason"]
    assert not any("estimate" in row for row in found.table("estimates"))
    assert not found.summary.customer_models and not found.table("sensitivity")


def test_a_row_number_in_no_order_is_not_mentioned(confounded):
    x, took, y = confounded()
    row = analyse_arrays(np.column_stack([x, np.arange(len(y))]), took, y, ONCE).headline
    assert row["status"] == "ok" and abs(row["estimate"] - 2) < 3 * row["std_error"]


@pytest.mark.parametrize(
    ("code", "refused"), [(-999, True), (999999, True), (-1, True), (70, False)]
)
def test_a_code_for_missing_is_named_but_an_ordinary_value_is_not(confounded, code, refused):
    x, took, y = confounded()
    y = np.where(rng.random(len(y)) < 0.05 * (1 - took), code, y + 50)
    row = analyse_arrays(x, took, y, ONCE).headline
    assert (row["status_code"] == "missing_code") == refused
    assert not refused or f'"missing_values": {{"y": [{code}]}}' in row["status_reason"]


def test_reasons_come_most_serious_first_and_a_refusal_stands_alone():
    few, small, large, unknown = (
        Doubt(code=code, message=code, could_move_by=size)
        for code, size in [
            ("few_takers", None),
            ("imbalance", 1),
            ("sales_gap", 2),
            ("copies_action", None),
        ]
    )
    assert verdict([few, small, large, unknown])["status_reason"] == (
        "copies_action sales_gap imbalance few_takers"
    )
    refused = verdict(
        [unknown, Doubt(code="late_tail", message="Late.", remedy="Wait.", refuses=True)]
    )
    assert (refused["status"], refused["status_reason"]) == ("not_estimable", "Late. Wait.")


def test_every_code_is_in_the_docs(request):
    page = (request.config.rootpath / "docs" / "status.md").read_text()
    assert not [code for code in KINDS if f"`{code}`" not in page]


@pytest.mark.parametrize(("name", "is_suspect"), [("Lifetime spend", True), ("total_past", False)])
def test_a_total_that_never_falls_below_the_outcome_is_suspect_by_its_name(name, is_suspect):
    y = rng.gamma(2, 50, (1, 500))
    column = SourceColumn(name, 0, 1)
    study = Study(
        keys={}, n_rows=500, features=[name], outcomes=[], comparisons=[], unsettled=[column]
    )
    assert bool(find_suspects(study, y + rng.gamma(2, 50, 500), y)) == is_suspect


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([0, 99], None),
        ([0, 19, 49, 99], None),
        ([-1, 1], None),
        ([-1, 0, 1], None),
        ([0, 1, 9], 9),
        ([1, 2, 3, 4, 5, 99], 99),
    ],
)
def test_a_price_of_99_is_no_code_but_a_surveys_99_is(values, code):
    assert missing_code(np.array(values * 20, float), min(values), max(values)) == code
