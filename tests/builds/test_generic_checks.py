"""Each check, as a generic dbt test on a user's own table, passes on good rows and fails on bad."""

import yaml

GOOD = """{{ config(materialized='table') }}
select
    id, id % 2 as part, id as amount, string(id) as text, id / 1000 as score,
    if(id % 2 = 0, 0, id) as filled, int(id % 20 > 0) as flag,
    timestampadd(hour, -id, timestamp '2024-06-01 11:50:00') as at
from range(1, 1000)"""
BAD = """{{ config(materialized='table') }}
select
    nullif(id % 10, 0) as id, 1 as part, -id as amount, 'n/a' as text, 2.0 as score,
    if(id % 2 = 0, -1, id) as filled, id % 2 as flag,
    timestampadd(day, -if(id < 500, 3, 30), timestamp '2024-06-01 11:50:00') as at
from range(1, 1000)"""
NOW = {"now": "timestamp '2024-06-01 12:00:00'"}
REFERENCE = {"reference": "ref('reference')"}
CHECKS = {
    "null_keys": {"column_name": "id"},
    "unique_key": {"columns": ["id", "part"]},
    "daily_volume": {"column_name": "timestampadd(hour, 13, at)"},
    "score_range": {"column_name": "score"},
    "negative_amounts": {"column_name": "amount"},
    "dominant_score": {"column_name": "score"},
    "failed_casts": {"column_name": "text", "to": "int"},
    "yesterday_loaded": {"column_name": "at"} | NOW,
    "stream_lag": {"column_name": "at", "minutes": 90} | NOW,
    "recent_partitions": {"column_name": "at"} | NOW,
    "transaction_gap": {"column_name": "at"},
    "percentile_shift": {"column_name": "amount"} | REFERENCE,
    "null_rate_shift": {"column_name": "id"} | REFERENCE,
    "fill_value_change": {"column_name": "filled"} | REFERENCE,
    "bucket_edge_shift": {"column_name": "amount"} | REFERENCE,
    "psi": {"column_name": "score"} | REFERENCE,
}


def test_each_check_passes_and_fails(new_project):
    project = new_project("checks")
    for name, sql in {"good": GOOD, "reference": GOOD, "bad": BAD}.items():
        project.write(f"models/{name}.sql", sql)
    # 28% of these rows fall in the first of ten equal bins: a PSI of 0.22.
    project.write(
        "models/drifted.sql",
        "select if(id % 5 = 0, 0, (id div 5) / 200) as score from range(1, 1000)",
    )

    def tests(model, checks):
        return {
            "name": model,
            "data_tests": [
                {f"liftmart.{c}": {"name": f"{model}_{c}", "arguments": CHECKS[c]}} for c in checks
            ],
        }

    models = [tests("good", CHECKS), tests("bad", CHECKS), tests("drifted", ["psi"])]
    mostly_ones = {"name": "flag_psi", "arguments": {"column_name": "flag"} | REFERENCE}
    models[1]["data_tests"].append({"liftmart.psi": mostly_ones})
    project.write("models/checks.yml", yaml.safe_dump({"models": models}))
    statuses = project.dbt("build", "--select", "package:effects").statuses
    assert {
        check: (statuses[f"good_{check}"], statuses[f"bad_{check}"]) for check in CHECKS
    } == dict.fromkeys(CHECKS, ("pass", "fail"))
    assert (statuses["drifted_psi"], statuses["flag_psi"]) == ("warn", "fail")
