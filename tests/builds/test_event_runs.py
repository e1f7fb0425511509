"""Event specs on the simulated retailer."""

import re
import shutil
from pathlib import Path

import pytest
from pyspark.sql import functions as F

from examples.simulated_retailer.run import COMPARISON
from examples.simulated_retailer.simulate import Retailer, spec
from liftmart.catalog.run_table import run_tables
from liftmart.report.marts import read_marts
from liftmart.report.render import render
from liftmart.warehouse.upkeep import CUSTOMER_TABLES
from tests.browser import drawn

INTEGRATION = Path(__file__).parents[1] / "integration"
CATEGORY = "it's 100% `茶` {a}/b <img src=x onerror=alert(1)>"
TEA = {
    "attribute_name": "likes_tea",
    "labels": {"table": "surveyed", "column": "tea"},
    "as_of": "2023-01-01",
    "tokens": ["category", "region"],
    "learners": ["logistic", "lightgbm"],
}
EVERY_KEY = {
    "analysis_name": "every_key",
    "as_of": "2023-01-01",
    "lookback_days": 200,
    "horizon_days": [90, 600],
    "outcomes": ["spend", "orders", "profit"],
    "actions": [
        {"event": "offer_01", "occurrence": "any"},
        {"event": "never"},
        {"first_purchase_in": CATEGORY},
    ],
    "population": "invited",
    "segments": ["region", "likes_tea"],
    "placebo": True,
    "ci_po": {"bootstrap_draws": 20, "bins": 3},
    "cross_fitting": {"repeats": 1},
    "model_stages": [
        {"stage": "outcome_model", "algorithm": "ridge"},
        {"stage": "propensity_model", "algorithm": "logistic"},
        {
            "stage": "heterogeneity",
            "method": "pca_kmeans",
            "hyperparams": {"n_components": 5, "n_clusters": 4},
        },
    ],
}


@pytest.fixture(scope="module")
def project(new_project, spark):
    project = new_project("events")
    tables = Retailer(spark, 9000, 9).tables()
    # Ordinary dirt: no Saturdays, 11 days shut at Christmas, guest orders and returns.
    day, line = F.col("occurred_at"), F.pmod(F.xxhash64("customer_id", "occurred_at"), F.lit(100))
    ordinary = tables["transactions"].withColumns(
        {
            "occurred_at": F.when(F.dayofweek(day) == 7, day - F.expr("interval 1 day")).otherwise(
                day
            ),
            "category": F.replace("category", F.lit("category_3"), F.lit(CATEGORY)),
        }
    )
    ordinary = ordinary.where(~day.between("2021-12-23", "2022-01-02"))
    guests = ordinary.where(line < 5).withColumn("customer_id", F.lit(None).cast("bigint"))
    returns = ordinary.where(line == 7).withColumn("amount", F.lit(-1.0))
    tables["transactions"] = (
        ordinary.union(guests).union(returns).withColumn("profit", F.col("amount") / 4)
    )
    tables["invited"] = tables["customers"].where("customer_id % 10 > 0").select("customer_id")
    tea = (F.col("category") == CATEGORY) & (day < "2023-01-01")
    drinkers = ordinary.where("customer_id % 4 = 0").groupBy("customer_id")
    tables["surveyed"] = drinkers.agg(F.bool_or(tea).alias("tea"))
    for name, frame in tables.items():
        project.catalog.replace(name, frame)
    project.write("specs/retailer.json", spec(repeats=1))
    project.write("specs/every_key.json", EVERY_KEY)
    project.write("specs/tea.json", TEA)
    project.write(
        "seeds/liftmart_action_costs.csv",
        "Costs\n\nCost per taker;Fixed cost;Margin rate\n2;9;0,25\n",
    )
    assert project.dbt("build").success
    return project


def test_intervals_cover_the_planted_effects_and_naive_ones_do_not(project):
    rows = project.rows(COMPARISON.read_text())
    assert len(rows) == 9 and sum(row["covers"] for row in rows) >= 7
    assert not any(row["naive_covers"] for row in rows)


def test_ordinary_dirt_publishes_with_warnings_that_count_it(project):
    assert project.rows("select distinct verdict from runs") == [("published with warnings",)]
    checks = {
        (row["check_name"], row["subject"]): row
        for row in project.rows("select * from quality_checks")
    }
    ((guests,),) = project.rows("select count(*) from transactions where customer_id is null")
    assert checks["rows_left_out", "transactions"]["observed"] == guests
    for check in (
        ("null_keys", "transactions.customer_id"),
        ("negative_amounts", "transactions.amount"),
        ("daily_volume", "transactions"),
    ):
        assert checks[check]["status"] == "warn"
    assert checks["yesterday_loaded", "transactions"]["status"] == "skipped"


def test_a_long_logs_repeats_are_estimated_unless_they_can_block(project):
    (compiled,) = project.folder.glob("target/compiled/*/models/features/liftmart_days.sql")
    ((run,),) = project.rows("select run_id from runs where analysis_name = 'every_key'")
    # Every event twice, in a log that counts as long.
    days = compiled.read_text().replace("'this_run'", f"'{run}'").replace("1e6", "5e3")
    days = re.sub(r"from (\S*liftmart_stg_events\S*)\n", r"from \1 cross join range(2)\n", days)

    def repeats(query):
        total = "sum(n_repeated), bool_or(repeats_are_estimated)"
        return project.rows(f"select {total} from ({query}) where source_name = 'events'")[0]

    events = project.catalog.read("events").count()
    assert repeats(days) == (pytest.approx(events, rel=0.05), True)
    assert repeats(days.replace("'block'", "'warn'")) == (events, False)


def test_every_action_and_outcome_gets_a_row(project):
    att = {
        (r["action"], r["outcome"]): r
        for r in project.rows("select * from att where analysis_name = 'every_key'")
    }
    assert len(att) == 3 * 6
    assert "past the end of the data" in att["offer_01", "spend_600d"]["status_reason"]
    assert (
        att["never", "spend_90d"]["status"] == "not_estimable"
        and att["never", "spend_90d"]["estimate"] is None
    )
    assert att["offer_01", "profit_90d"]["estimate"] == pytest.approx(
        att["offer_01", "spend_90d"]["estimate"] / 4, rel=1e-3
    )
    assert project.rows(
        "select count(*) from htt where analysis_name = 'every_key' and int(customer_id) % 10 = 0"
    ) == [(0,)]


def test_a_purchase_is_compared_with_active_customers_and_with_all_beside_it(project):
    rows = project.rows(
        "select * from att_by_method where action like 'first_purchase_in:it%' and outcome ="
        " 'orders_90d'"
    )
    methods = {row["method"]: row for row in rows}
    assert set(methods) == {
        "doubly_robust",
        "ci_dml",
        "naive",
        "ci_po",
        "doubly_robust_all_customers",
    }
    active, everyone = methods["doubly_robust"], methods["doubly_robust_all_customers"]
    assert (active["action"], active["comparison"]) == (f"first_purchase_in:{CATEGORY}", "active")
    assert active["n_control"] < everyone["n_control"] / 2
    assert abs(active["estimate"]) < 3 * active["std_error"]


def test_every_mart_has_rows_and_no_column_is_always_null(project):
    marts = [
        path.stem.removeprefix("liftmart_")
        for path in (project.folder / "dbt_packages").glob("*/models/marts/*/*.sql")
    ]
    empty = set()
    of_other_designs = {"arm_means", "arm_contrasts", "experiment_checks", "trend_checks"}
    of_other_designs |= {"first_stage", "complier_profiles", "dose_response", "dose_checks"}
    of_other_designs |= {"recommendations", "policy_value", "policy_rules", "policy_summary"}
    for mart in set(marts) - {
        "customer_scores",
        "trimmed_customers",
        "run_changes",
        *of_other_designs,
        "negative_controls",
        "negative_control_summary",
    }:
        frame = project.catalog.read(mart)
        counts = frame.select([F.count(name) for name in frame.columns]).collect()[0]
        empty |= {
            f"{mart}.{name}" for name, count in zip(frame.columns, counts, strict=True) if not count
        }
    assert len(marts) > 20 and empty <= {
        "penalty_search.hyperparams",
        "runs.input_versions",  # only Delta and Iceberg have versions
        "feature_balance.trimmed_taker_mean",
        "overlap_summary.outcome",
        "propensity_histogram.outcome",
        "feature_balance.outcome",
        "segment_effects.status_reason",
        "cautions.feature",
        "cohort_effects.status_reason",
        "effect_curve.status_reason",
        "cohort_effects.drift_p_value",
        "cohort_effects.cohort",
        *(
            f"{mart}.calibrated_{name}"
            for mart in ("att", "att_history")
            for name in ("estimate", "ci_low", "ci_high")
        ),
        "cautions.could_move_by",
        "attribute_drift.psi",
        "attribute_metrics.status_reason",
        "attribute_thresholds.status_reason",
    }


def test_pruning_knows_every_table_that_has_rows_about_customers(project):
    catalog = project.catalog
    columns = {table.name: catalog.read(table.name).columns for table in run_tables(catalog)}
    personal = {name for name in columns if {"customer_id", "block"} & set(columns[name])}
    assert personal == set(CUSTOMER_TABLES)


def test_return_on_cost_is_the_same_from_profit_and_from_spend_and_absent_for_orders(project):
    query = "select outcome, return_on_cost from action_value where action = 'offer_01'"
    returns = dict(project.rows(f"{query} and analysis_name = 'every_key'"))
    assert returns["profit_90d"] == pytest.approx(returns["spend_90d"], abs=0.01)
    assert returns["orders_90d"] is None


def test_every_analysis_runs(project):
    assert project.dbt("compile", "--select", "resource_type:analysis").success
    queries = (project.folder / "target/compiled/liftmart/analyses").glob("*.sql")
    sizes = {path.stem: len(project.rows(path.read_text())) for path in queries}
    assert len(sizes) >= 10 and not [name for name, size in sizes.items() if not size]


@pytest.fixture(scope="module")
def marts(project):
    return read_marts(lambda sql: project.frame(sql).toArrow())


def test_the_report_ranks_the_effects_and_shows_users_text_as_text(project, marts, open_page):
    page = open_page(render(marts))
    ranked = page.locator("section", has_text="simulated_retailer").locator("tbody tr a")
    query = "select action from att where analysis_name = 'simulated_retailer'"
    assert ranked.all_inner_texts() == [
        r[0] for r in project.rows(f"{query} order by estimate desc")
    ]
    page.get_by_text(f"First purchase in {CATEGORY}").first.click()
    text = drawn(page).inner_text()
    assert all(
        name in text for name in ("Overlap", "Balance", "By horizon", "Sensitivity", "Placebo")
    )
    assert CATEGORY in page.locator("h1:visible").inner_text() and not page.locator("img").count()
    assert not re.search(r"ci_dml|ci_po|\.\d{7}", text)
    for link, words in (("Data checks", "have no customer"), ("Predicted attributes", "likes_tea")):
        page.get_by_role("link", name=link).click()
        page.locator("article:visible").get_by_text(words).first.wait_for()


def test_the_report_marks_guesses_and_gives_costs_and_units(marts, open_page):
    page = open_page(
        render(marts, "$"), "#result?analysis=every_key&action=offer_01&outcome=spend_90d"
    )
    guessed = drawn(page).locator("section", has_text="By predicted likes_tea").inner_text()
    assert "A guess" in guessed and "Probably" in guessed and "unlabelled" not in guessed
    assert re.search(r"Net profit after cost\s+[-+]?\$", page.locator(".verdict").inner_text())
    page.get_by_role("link", name="orders over 90 days").click()
    page.locator(".verdict", has_text=re.compile(r"\d orders per taker")).wait_for()


def test_dbt_unit_tests_pin_the_window_edges(project):
    # dbt looks for a unit test's model in the test's own package.
    copy = shutil.copy(
        INTEGRATION / "window_edges.yml", project.folder / "dbt_packages/liftmart/models"
    )
    build = project.dbt("test", "--select", "test_type:unit")
    Path(copy).unlink()
    assert build.success and len(build.statuses) == 7


@pytest.mark.slow
def test_nothing_after_as_of_changes_a_feature_and_the_seeds_steer_what_blocks(project, changing):
    def features(run):
        query = (
            "select customer_id, array_sort(map_entries(features)), attributes from"
            " liftmart_features"
        )
        return project.rows(
            f"{query} where run_id = '{run}' and period = 'main' order by customer_id"
        )

    (project.folder / "specs" / "retailer.json").unlink()
    before = project.rows(
        "select * from att where analysis_name = 'every_key' order by action, outcome"
    )
    catalog, later = project.catalog, F.col("occurred_at") >= "2023-01-01"
    lines = catalog.read("transactions").where(
        ~F.col("occurred_at").between("2023-03-04", "2023-03-25")
        & ~F.col("occurred_at").between("2023-06-01", "2023-06-30")
    )
    changes = {
        "amount": F.col("amount") * 3,
        "customer_id": F.col("customer_id") + 500,
        "category": F.concat("category", F.lit("!")),
    }
    catalog.replace(
        "transactions",
        lines.withColumns(
            {name: F.when(later, new).otherwise(F.col(name)) for name, new in changes.items()}
        ),
    )
    catalog.replace(
        "events", catalog.read("events").withColumn("customer_id", F.col("customer_id") + 1)
    )
    customers = catalog.read("customers")
    moved = customers.withColumns(
        {"valid_from": F.lit("2023-01-01").cast("timestamp"), "region": F.lit("abroad")}
    )
    catalog.replace("customers", customers.union(moved))

    project.write("seeds/liftmart_closures.csv", "First day;Last day\n01.06.2023;30.06.2023\n")
    project.write("seeds/liftmart_checks.csv", "check_name,severity\nnull_keys,block\n")
    project.write("specs/every_key.json", EVERY_KEY | {"segments": ["region"], "placebo": False})
    (project.folder / "specs" / "tea.json").unlink()
    assert not project.dbt("run", "--select", "+liftmart_ledger").success
    (blocked,) = project.rows("select * from runs where status = 'blocked'")
    assert "no transactions for 22 days running, from 2023-03-04" in blocked["status_reason"]
    assert blocked["status_reason"].startswith("null_keys on transactions.customer_id")
    assert project.rows("select * from att order by action, outcome") == before
    assert len(features(blocked["run_id"])) > 8000 and features(blocked["run_id"]) == features(
        before[0]["run_id"]
    )
