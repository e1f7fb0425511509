"""Shops of the benchmark, from their files to the marts."""

import numpy as np
import pytest

from benchmarks.shops import listed, tables, unlisted


def built(project, case, **keys):
    for table, rows in case.files:
        if not project.catalog.exists(table):
            project.liftmart("load", table, project.write("file.csv", rows.to_csv(index=False)))
    spec = case.spec | {"analysis_name": "shop", "cross_fitting": {"repeats": 1}} | keys
    project.write("specs/shop.json", spec)
    assert project.dbt("run", "--select", "+liftmart_att", "+liftmart_cautions").success
    (action, truth), *_ = case.truth.items()
    (row,) = project.rows(f"select * from att where action = '{action}'")
    return row, truth


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        listed.joining_fee,
        listed.unlabelled_fee_often_refunded,
        listed.parcel_notice,
        listed.returned_sofa,
        listed.guests_share_an_id,
        tables.time_in_nanoseconds,
    ],
)
def test_the_right_number_needs_no_key(new_project, make):
    row, truth = built(new_project(make.__name__), make(np.random.default_rng(0)))
    assert abs(row["estimate"] - truth) < 3 * row["std_error"] < 30


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "code"),
    [
        (listed.stopped_events, "events_gap"),
        (unlisted.change_of_currency, "changed_units"),
        (unlisted.paid_in_instalments, "carried_over"),
    ],
)
def test_a_fault_in_the_logs_comes_first_among_the_cautions(new_project, make, code):
    project = new_project(make.__name__)
    row, _ = built(project, make(np.random.default_rng(0)))
    query = "select code from cautions where action = 'joined' and position = 1"
    assert (row["status"], row["status_code"], *project.rows(query)[0]) == ("caution", code, code)


@pytest.mark.slow
def test_an_undated_column_is_settled_by_either_key(new_project):
    project, case = new_project("undated"), listed.undated_tier(np.random.default_rng(0))
    row, truth = built(project, case)
    assert row["estimate"] is None and '"exclude_features": ["tier"]' in row["status_reason"]
    row, _ = built(project, case, exclude_features=["tier"])
    assert row["status"] == "ok" and abs(row["estimate"] - truth) < 3 * row["std_error"]
    row, _ = built(project, case, features=["tier"])
    assert row["estimate"] < truth - 5 * row["std_error"]
