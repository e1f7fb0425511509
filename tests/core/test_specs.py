import json
from types import SimpleNamespace

import jsonschema
import pytest

from dbt.adapters.sparkpy.project import ProjectBridge
from liftmart.errors import SpecError, nearest
from liftmart.spec.analyses import TableSpec
from liftmart.spec.folder import read_specs
from liftmart.spec.reading import json_schema, parse_spec

TABLE = {"analysis_name": "a", "table": "t", "target_column": "y", "treatment_column": ["d"]}
EVENT = {"analysis_name": "a", "as_of": "2017-07-01", "actions": [{"event": "joined"}]}


def learner(algorithm, stage="outcome_model", **hyperparams):
    return TABLE | {
        "model_stages": [{"stage": stage, "algorithm": algorithm, "hyperparams": hyperparams}]
    }


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (TABLE | {"id_colum": "a"}, "Did you mean 'id_column'?"),
        (TABLE | {"featurs": []}, "unknown key 'featurs'. Did you mean 'features'?"),
        (
            TABLE | {"trimming": {"alfa": 0.1}},
            "trimming: unknown key 'alfa'. Did you mean 'alpha'?",
        ),
        (TABLE | {"trimming": {"alpha": "0.1"}}, "trimming.alpha: Input should be a valid number"),
        (TABLE | {"weighting": {"estimand": "att"}}, "Did you mean 'ATT'?"),
        (TABLE | {"model_stages": [{"stage": "outcome"}]}, "Did you mean 'outcome_model'?"),
        (TABLE | {"treatment_column": [f"d{i}" for i in range(2001)]}, "past the limit of 2,000"),
        ({"analysis_name": "a", "table": "t"}, "the key 'target_column' is required"),
        (EVENT | {"as_of": "01/07/2017"}, "YYYY-MM-DD"),
        (
            EVENT | {"actions": [{"event": "a", "first_purchase_in": "b"}]},
            "actions[0]: an action needs exactly one",
        ),
        (EVENT | {"placebo": {"shift_days": 100}}, "at least 395"),
        (
            learner("pyspark.mllib.regression.RidgeRegressionWithSGD"),
            "spark.ml.regression.LinearRegression with",
        ),
        (learner("os.system"), "unknown algorithm"),
        (learner("sklearn.utils.Bunch"), "has no estimator 'Bunch'"),
        (learner("sklearn.svm.SVR", "propensity_model"), "a classifier that gives probabilities"),
        (learner("sklearn.linear_model.Lasso", alpha=-1), "'alpha'"),
        (learner("spark.ml.regression.GBTRegressor", maxDept=3), "Did you mean 'maxDepth'?"),
        (learner("lightgbm", num_leaves=1.5), "a whole number"),
    ],
)
def test_an_invalid_spec_names_the_file_and_the_cause(spec, words):
    with pytest.raises(SpecError) as raised:
        parse_spec(spec, "my.json")
    assert str(raised.value).startswith("my.json: ") and words in str(raised.value)


@pytest.mark.parametrize(
    "spec", [TABLE, EVENT | {"placebo": True}, learner("ridge", penalty=[0.1, 1])]
)
def test_a_valid_spec_fits_the_json_schema_and_its_resolved_form_reads_back(spec):
    jsonschema.validate(spec, json_schema())
    parsed = parse_spec(spec, "my.json")
    assert parse_spec(json.loads(parsed.model_dump_json()), "stored") == parsed
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec | {"other": 1}, json_schema())


def test_one_bad_file_hides_no_other(tmp_path):
    (tmp_path / "bom.json").write_text(json.dumps(TABLE | {"analysis_name": "会员"}), "utf-8-sig")
    (tmp_path / "broken.json").write_text('{"analysis_name": "b" "table": "t"}')
    (tmp_path / "huge.json").write_text(" " * 2_000_000)
    (tmp_path / "repeats.json").write_text('{"table": "a", "table": "b"}')
    for name in ("twin1", "twin2"):
        (tmp_path / f"{name}.json").write_text(json.dumps(TABLE))
    good, broken, huge, repeats, *twins = read_specs(tmp_path)
    assert good.spec.analysis_name == "会员"
    assert "line 1" in broken.error and "limit" in huge.error and "appears twice" in repeats.error
    assert all("another spec has the name" in twin.error for twin in twins)


def test_a_spec_typed_by_hand_means_the_same(tmp_path):
    (tmp_path / "typed.json").write_text(
        """// Asked for by finance.
        {"analysis_name": "a, ] // b", "as_of": "2024/04/01", "horizon_days": 90.0,
         "actions": [{"event": "joined"}, /* more to come */ ],}""",
        "utf-16",
    )
    (file,) = read_specs(tmp_path)
    assert file.spec.model_dump(mode="json", exclude_defaults=True) == {
        "analysis_name": "a, ] // b",
        "as_of": ["2024-04-01"],
        "actions": [{"event": "joined"}],
        "horizon_days": [90],
    }


def test_no_spelling_is_suggested_for_another_word():
    assert "id_column" not in nearest("weight_column", TableSpec.model_fields)
    assert nearest("retention", ["spend", "orders"]) == " The choices are 'spend', 'orders'."


def test_a_date_at_the_end_of_time_is_refused():
    spec = {"analysis_name": "a", "as_of": "9999-12-31", "actions": [{"event": "joined"}]}
    with pytest.raises(SpecError, match="not between the years 1900 and 2199"):
        parse_spec(spec, "a.json")


def test_an_outcome_that_two_specs_word_differently_is_read_once(tmp_path):
    (tmp_path / "specs").mkdir()
    for name, more in {"a": {}, "b": {"date_column": "occurred_at"}}.items():
        keys = {"analysis_name": name, "outcomes": [{"table": "usage", "column": "minutes"} | more]}
        (tmp_path / "specs" / f"{name}.json").write_text(json.dumps(EVENT | keys))
    config = SimpleNamespace(credentials=SimpleNamespace(project_root=tmp_path))
    assert len(ProjectBridge(config, None, None).table_measures) == 1
