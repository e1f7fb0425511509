"""Our estimators against statsmodels and DoubleML, on the same folds and predictions."""

import doubleml
import lightgbm
import numpy as np
import pytest
import statsmodels.api as sm
from doubleml.utils import DMLDummyClassifier, DMLDummyRegressor, PSProcessorConfig
from sklearn.linear_model import LogisticRegression, Ridge
from statsmodels.stats.multitest import multipletests

from benchmarks.arrays import analyse_arrays
from liftmart.designs.observational.doubly_robust import doubly_robust_terms
from liftmart.findings import Finding
from liftmart.inference.q_values import add_q_values
from liftmart.learning.boosting import Trees
from liftmart.passes.block import held_out
from liftmart.spec.model_keys import ModelKeys

KMEANS = {"stage": "heterogeneity", "method": "pca_kmeans", "hyperparams": {"n_clusters": 6}}
LINEAR = [
    {"stage": "outcome_model", "algorithm": "ridge", "hyperparams": {"penalty": 0.05}},
    {"stage": "propensity_model", "algorithm": "logistic", "hyperparams": {"penalty": 0.01}},
]


@pytest.fixture(scope="module", params=["ATT", "ATE"])
def analysis(request, confounded):
    keys = {"model_stages": [KMEANS], "weighting": {"estimand": request.param}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ModelKeys, "is_auto", False)  # the weights stay the odds, as DoubleML's do
        return analyse_arrays(*confounded(), keys | {"cross_fitting": {"repeats": 2}})


def paper_regression(rows, basis):
    d, e = rows.took, rows.paper_propensity
    keep = (e >= max(e[d == 1].min(), e[d == 0].min(), 0.001)) & (
        e <= min(e[d == 1].max(), e[d == 0].max(), 0.999)
    )
    e = e * d[keep].mean() / e[keep].mean()
    keep &= (e >= 0.001) & (e <= 0.999)
    weight = (
        d + (1 - d) * e / (1 - e)
        if rows.study.keys.estimand == "ATT"
        else d / e + (1 - d) / (1 - e)
    )
    residual = rows.y - rows.predicted("pooled_outcome")
    return sm.WLS(residual[keep], (basis * (d - e)[:, None])[keep], weight[keep]).fit(
        cov_type="HC0"
    )


def test_ci_dml_is_weighted_least_squares(analysis):
    rows = analysis.rows()
    fit = paper_regression(rows, np.ones((len(rows.y), 1)))
    ours = analysis.method("ci_dml")
    assert (ours["estimate"], ours["std_error"]) == pytest.approx(
        (fit.params[0], fit.bse[0]), abs=1e-6
    )


def test_pca_kmeans_effects_are_weighted_least_squares(analysis):
    rows = analysis.rows()
    basis = rows.closeness(6).T
    assert basis.sum(axis=1) == pytest.approx(1, abs=1e-5)
    fit = paper_regression(rows, basis)
    effect, error = analysis.summary.customer_models[0].effects(rows)
    assert effect == pytest.approx(basis @ fit.params, abs=1e-6)
    assert error == pytest.approx(
        np.sqrt(np.einsum("ij,jk,ik->i", basis, fit.cov_params(), basis)), abs=1e-6
    )


@pytest.mark.parametrize("clustered", [False, True])
def test_doubly_robust_is_a_weighted_regression_of_the_residual(confounded, clustered):
    x, took, y = confounded()
    found = analyse_arrays(
        x, took, y, {"model_stages": LINEAR}, np.arange(len(y)) // 40 if clustered else None
    )
    rows = found.rows().kept
    d, e = rows.took, rows.propensity
    model = sm.WLS(rows.residual, sm.add_constant(d), d + (1 - d) * e / (1 - e))
    if clustered:
        groups = np.unique(rows.take(rows.block.group), return_inverse=True)[1]
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False})
        error = fit.bse[1] * np.sqrt(100 / 99)
    else:
        fit = model.fit(cov_type="HC0")
        error = fit.bse[1]
    assert (found.headline["estimate"], found.headline["std_error"]) == pytest.approx(
        (fit.params[1], error), abs=1e-6
    )


def with_doubleml(analysis):
    rows, estimand = analysis.rows().kept, analysis.study.keys.estimand
    control = rows.y - rows.residual
    taker = (
        rows.predicted("taker_outcome")
        if estimand == "ATE"
        else control + analysis.headline["estimate"]
    )
    model = doubleml.DoubleMLIRM(
        doubleml.DoubleMLData.from_arrays(rows.take(rows.block.x).T, rows.y, rows.took),
        DMLDummyRegressor(),
        DMLDummyClassifier(),
        score={"ATT": "ATTE", "ATE": "ATE"}[estimand],
        ps_processor_config=PSProcessorConfig(clipping_threshold=1e-9),
    )
    given = {"ml_g0": control, "ml_g1": taker, "ml_m": rows.propensity}
    return model.fit(external_predictions={"d": {name: p[:, None] for name, p in given.items()}})


def test_the_score_before_normalising_is_doublemls(analysis):
    terms, model = doubly_robust_terms(analysis.rows()), with_doubleml(analysis)
    score = (terms.weights * terms.values).sum(axis=0)
    if analysis.study.keys.estimand == "ATT":
        score /= terms.rows.took.mean()
    assert score == pytest.approx(model.psi_elements["psi_b"].ravel(), abs=1e-6)
    assert analysis.headline["estimate"] == pytest.approx(model.coef[0], abs=0.05 * model.se[0])


def test_sensitivity_agrees_with_doubleml(analysis):
    model = with_doubleml(analysis)
    theirs = model.sensitivity_analysis(cf_y=0.05, cf_d=0.05).sensitivity_params
    ours = next(row for row in analysis.table("sensitivity") if row["confounder_strength"] == 0.05)
    reach = theirs["theta"]["upper"][0] - model.coef[0]
    assert ours["bound_high"] - analysis.headline["estimate"] == pytest.approx(reach, rel=1e-6)
    assert ours["robustness_value"] == pytest.approx(theirs["rv"][0], abs=1e-3)
    assert ours["robustness_value_ci"] == pytest.approx(theirs["rva"][0], abs=2e-3)
    assert ours["ci_low"] == pytest.approx(theirs["ci"]["lower"][0], abs=0.1 * model.se[0])


def test_linear_predictions_are_scikit_learns_out_of_fold(confounded):
    found = analyse_arrays(*confounded(), {"model_stages": LINEAR, "cross_fitting": {"repeats": 1}})
    rows = found.rows()
    x = rows.block.x.T.astype(float)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    for test in held_out(rows.block.group, found.study):
        controls = ~test & (rows.took == 0)
        ridge = Ridge(0.05 * controls.sum()).fit(x[controls], rows.y[controls])
        logistic = LogisticRegression(alpha=0.01 * (~test).sum()).fit(x[~test], rows.took[~test])
        assert rows.predicted("control_outcome")[test] == pytest.approx(
            ridge.predict(x[test]), abs=0.03
        )
        assert rows.propensity[test] == pytest.approx(
            logistic.predict_proba(x[test])[:, 1], abs=0.01
        )


def test_q_values_are_benjamini_hochberg():
    p_values = np.random.default_rng(0).random(30) ** 3
    findings = [
        Finding("estimates", str(i), "y", {"method": "m", "p_value": p})
        for i, p in enumerate(p_values)
    ]
    add_q_values(findings)
    assert [f.values["q_value"] for f in findings] == pytest.approx(
        multipletests(p_values, method="fdr_bh")[1]
    )


@pytest.mark.parametrize("telling", [0, 40, None])
def test_trees_predict_as_lightgbm_does_on_every_column(telling):
    rng = np.random.default_rng(0)
    columns = np.maximum(rng.normal(size=(41, 500)), 0).astype(np.float32)
    values = np.zeros(500) if telling is None else columns[telling] + columns[7]
    columns[7, ::9] = np.nan
    theirs = lightgbm.train(
        {"verbose": -1, "num_leaves": 4}, lightgbm.Dataset(columns.T, values), 9
    )
    ours = Trees(knots=np.zeros(0), bends=np.zeros(2), text=theirs.model_to_string())
    assert np.array_equal(ours.predict(columns[:40], columns[40]), theirs.predict(columns.T))
