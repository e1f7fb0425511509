"""format_1/ holds a small warehouse's files as version 1 wrote them. Never write it again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from liftmart import storage

STORED = Path(__file__).with_name("format_1")


def test_a_version_1_warehouse_opens_whole_even_without_its_metastore(new_project):
    project = new_project("format_1")
    markers = shutil.ignore_patterns("_SUCCESS")  # a cluster may have them turned off
    folder = storage.resolve(project.catalog.folder)[1]
    shutil.copytree(STORED, folder, ignore=markers, dirs_exist_ok=True)
    assert project.dbt("run").success

    findings = pd.read_parquet(STORED / "liftmart_effects.runs").query("kind == 'estimates'")
    stored = [(run, json.loads(text)) for run, text in findings[["run_id", "finding"]].to_numpy()]
    estimates = {run: row["estimate"] for run, row in stored if row["method"] == "doubly_robust"}
    assert len(estimates) == 2
    assert dict(project.rows("select run_id, estimate from att_history")) == estimates
    statuses = sorted(row[0] for row in project.rows("select status from runs"))
    assert statuses == ["blocked", "failed", "failed", "published", "withdrawn"]

    ((run, takers),) = project.rows(
        "select run_id, n_treated from att_history where not is_withdrawn"
    )
    assert project.rows("select count(*), avg(effect) from htt_history") == [
        (takers, pytest.approx(estimates[run]))
    ]
    project.rows(
        "create table newcomers as values ('a', 0d, 'gold'), ('b', 0d, 'plain') as t"
        " (customer_id, past, tier)"
    )
    scores = {
        row["customer_id"]: float(row["effect"]) for row in project.csv("score", run, "newcomers")
    }
    assert scores == pytest.approx({"a": 5, "b": 1}, abs=0.5)
