"""`liftmart.estimate` on tables in memory."""

import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit

import liftmart

SPEC = {"target_column": "y", "treatment_column": "$d$", "cross_fitting": {"repeats": 1}}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=2000), "tier": rng.choice(["x", "y"], 2000)})
    rows["$d$"] = rng.random(2000) < expit(rows["a"])
    effect = np.where(rows["tier"] == "x", 4, 0)
    return rows.assign(y=2 * rows["a"] + effect * rows["$d$"] + rng.normal(size=2000))


@pytest.fixture(scope="module")
def result(table):
    return liftmart.estimate(table, SPEC)


@pytest.mark.parametrize(
    ("convert", "kind"),
    [
        (lambda t: t.sample(frac=1, random_state=0).astype({"tier": "category"}), pd.DataFrame),
        (lambda t: t.convert_dtypes(dtype_backend="pyarrow"), pd.DataFrame),
        (lambda t: pl.from_pandas(t).cast({"tier": pl.Categorical}), pl.DataFrame),
        (lambda t: pl.from_pandas(t).lazy(), pl.DataFrame),
        (lambda t: pa.Table.from_batches(pa.table(t).to_batches(300)), pa.Table),
    ],
)
def test_each_kind_of_table_gives_the_same_numbers_in_its_own_kind(table, result, convert, kind):
    other = liftmart.estimate(convert(table), SPEC)
    assert all(isinstance(getattr(other, mart), kind) for mart in other.marts)
    assert pa.table(other.att).to_pylist() == pa.table(result.att).to_pylist()


def test_effects_join_back_to_rows_that_have_no_id(table, result):
    rows = table.assign(customer_id=result.customer_ids(table)).merge(result.htt, validate="1:1")
    assert len(rows) == result.att["n_treated"][0]
    by_tier = rows.groupby("tier")["effect"].mean().to_dict()
    assert by_tier == pytest.approx({"x": 4, "y": 0}, abs=0.4)
    scores = result.score(pd.DataFrame({"a": [0.0], "tier": ["x"]}))
    assert scores["effect"].tolist() == pytest.approx([4], abs=0.5)


def test_an_index_is_a_column_only_if_named_and_mixed_objects_are_text(table):
    rows = table.rename_axis("who").assign(mixed=[1, "one", None, 2.5] * 500)
    assert "who" not in liftmart.estimate(rows, SPEC).features
    result = liftmart.estimate(rows, SPEC | {"id_column": "who"})
    assert "mixed=one" in result.features
    assert set(result.htt["customer_id"].astype(int)) == set(table.index[table["$d$"]])


def test_a_result_prints_plots_and_reports(result, tmp_path):
    row = result.att.iloc[0]
    assert f"{row['estimate']:+.4f}" in repr(result) and "Adjusted for a, tier." in repr(result)
    (axes,) = result.plot().axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["$d$"]
    assert list(axes.collections[0].get_segments()[0][:, 0]) == [row["ci_low"], row["ci_high"]]
    assert f"{row['estimate']:.2f}" in result.report(tmp_path / "a" / "report.html").read_text()
    with pytest.raises(AttributeError, match="Did you mean 'segment_effects'"):
        _ = result.segment_efects


@pytest.mark.parametrize("n_rows", [0, 1, 12])
def test_too_few_rows_are_not_estimable(table, n_rows, tmp_path):
    result = liftmart.estimate(table[:n_rows], SPEC)
    assert "not estimable" in repr(result) and result.htt.empty and result.plot().axes
    assert "Nothing could be estimated" in result.report(tmp_path / "report.html").read_text()


def test_what_is_no_table_or_needs_spark_is_refused(table):
    with pytest.raises(liftmart.DataError, match="read it first"):
        liftmart.estimate("customers.csv", SPEC)
    forest = {"stage": "outcome_model", "algorithm": "spark.ml.regression.RandomForestRegressor"}
    with pytest.raises(liftmart.SpecError, match="needs a Spark session"):
        liftmart.estimate(table, SPEC | {"model_stages": [forest]})


def test_neither_spark_nor_dbt_is_even_imported(table, tmp_path):
    table.to_parquet(tmp_path / "t.parquet")
    script = (
        "import sys, pandas, liftmart; r = liftmart.estimate(pandas.read_parquet('t.parquet'),"
        f" {SPEC});"
        "r.htt, r.report(); print([name for name in ('pyspark', 'dbt') if name in sys.modules])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/first_effects.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert sum("image/png" in data for data in shown) == 1
    assert sum("95% interval" in data.get("text/plain", "") for data in shown) == 2
    assert (tmp_path / "report.html").exists()


def test_the_largest_unsigned_ids_keep_their_digits(table):
    ids = np.arange(len(table), dtype=np.uint64) + np.uint64(2**63)
    htt = liftmart.estimate(table.assign(who=ids), SPEC | {"id_column": "who"}).htt
    assert set(htt["customer_id"]) == set(map(str, ids[table["$d$"]]))
