"""A withdrawn run stays withdrawn, whatever keys a later release adds."""

import json
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pytest

from liftmart.spec.reading import parse_spec
from liftmart.warehouse import identity, publishing
from liftmart.warehouse.ledger import Event, Ledger

AS_OF = date(2024, 1, 1)
CLUB = {"analysis_name": "club", "as_of": str(AS_OF), "actions": [{"event": "joined"}]}
TEA = {"attribute_name": "tea", "labels": {"table": "t", "column": "c"}, "tokens": "category"}
# As 0.2.1 stored CLUB. If this fails after a default changes, teach `chosen_keys` the old one.
STORED = """{"model_stages":[],"weighting":{"method":"iptw","estimand":"ATT"},
"trimming":{"alpha":null},"cross_fitting":{"repeats":null,"seed":0},"ci_po":false,
"cluster_column":null,"segments":null,"score_all_customers":false,"analysis_name":"club",
"as_of":["2024-01-01"],"actions":[{"event":"joined","first_purchase_in":null,"column":null,
"occurrence":"first","comparison":null,"min_customers":null}],"lookback_days":365,
"action_window_days":30,"horizon_days":[365],"outcomes":["spend"],"population":null,
"data_complete_through":null,"placebo":false}"""


def planned(content, rows="rows", **more):
    spec = parse_spec(content | {"as_of": str(AS_OF)}, "spec")
    run = {"analysis_name": spec.analysis_name, "as_of": AS_OF, "spec": spec.model_dump_json()}
    return run | {"input_fingerprint": rows, "run_id": "new", "code_version": "now"} | more


def ledger(*events):
    found = Ledger(None)
    vars(found)["events"] = [
        Event(event, name, name, AS_OF, "", None, spec, "rows", "then", *[datetime.min] * 2)
        for event, name, spec in events
    ]
    return found


def withdrawn(spec, *earlier):
    return ledger(*earlier, ("published", "club", spec), ("withdrawn", "club", spec))


@pytest.mark.parametrize("newer_key", ["", '"ci_po":false,', '"occurrence":"first",'])
def test_a_release_with_more_defaulted_keys_knows_the_withdrawn_run(newer_key):
    stored = STORED.replace(newer_key, "")
    assert identity.withdrawn_twin(withdrawn(stored), planned(CLUB), {}) == "club"
    assert identity.run_id(planned(CLUB) | {"spec": stored}) == identity.run_id(planned(CLUB))


def test_another_spec_or_other_rows_are_another_run():
    for run in (planned(CLUB | {"horizon_days": 90}), planned(CLUB, "more rows")):
        assert identity.withdrawn_twin(withdrawn(STORED), run, {}) is None
    assert identity.run_id(planned(CLUB)) != identity.run_id(planned(CLUB, time_zone="Asia/Tokyo"))


@pytest.mark.parametrize(("rows", "twin"), [("rows", "club"), ("more rows", None)])
def test_a_withdrawn_run_that_uses_an_attribute_returns_only_if_that_changes(rows, twin):
    run = planned(CLUB | {"features": ["tea"]}, predicted=[{"name": "tea"}])
    history = withdrawn(run["spec"], ("published", "tea", planned(TEA)["spec"]))
    assert identity.withdrawn_twin(history, run, {"tea": planned(TEA, rows)}) == twin


def test_the_specs_in_a_version_1_ledger_can_all_be_compared():
    stored = pd.read_parquet(Path(__file__).parents[1] / "builds/format_1/liftmart_ledger.runs")
    for spec in stored["spec"].dropna():
        assert len(json.loads(identity.chosen_keys(spec))) < len(json.loads(spec))


def test_what_an_earlier_release_published_from_rows_that_are_now_blocked_is_retired():
    history = ledger(("published", "club", STORED))
    assert publishing._wrongly_published(history, [planned(CLUB)]) == history.events
    for run in (planned(CLUB, "more rows"), planned(CLUB, code_version="then")):
        assert not publishing._wrongly_published(history, [run])


def test_installing_pytorch_brings_no_withdrawn_attribute_back():
    stored = json.loads(planned(TEA)["spec"]) | {"learners": ["logistic", "fusion", "lightgbm"]}
    assert identity.chosen_keys(json.dumps(stored)) == identity.chosen_keys(planned(TEA)["spec"])
