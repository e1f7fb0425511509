"""diff-diff and DoubleML on a scenario's table. Each gives an estimate and its interval."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import doubleml
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks.designs.scenarios import Case
from benchmarks.peers import lightgbm_learners

Interval = tuple[float, float, float]


def _features(case: Case) -> list[str]:
    return [name for name in case.table if name.startswith("x")]


def _linear() -> tuple[Any, Any]:
    return LinearRegression(), LogisticRegression()


def diff_diff(case: Case) -> Interval:
    from diff_diff import CallawaySantAnna

    model = CallawaySantAnna("not_yet_treated", cluster=case.keys.get("cluster_column"))
    found = model.fit(case.table, "y", "unit", "t", "g", covariates=_features(case))
    return found.overall_att, *found.overall_conf_int


def _of_panel(case: Case, learners: tuple[Any, Any]) -> Interval:
    table = case.table.assign(g=case.table["g"].replace(0, float("inf")))
    data = doubleml.DoubleMLPanelData(table, "y", "g", "t", "unit", _features(case))
    last, starts = table["t"].max(), sorted(set(case.table["g"]) - {0})
    cells = [(g, g - 1, t) for g in starts for t in range(g, last + 1)]
    model = doubleml.did.DoubleMLDIDMulti(
        data, *learners, gt_combinations=cells, control_group="not_yet_treated", n_folds=3
    ).fit()
    sizes = [(case.table["g"] == g).sum() for g, _, _ in cells]
    overall = model.coef @ sizes / sum(sizes)  # it has no average over all treated periods
    return overall, float("nan"), float("nan")


def double_ml(learners_of: Callable[[], tuple[Any, Any]], case: Case) -> Interval:
    (regressor, classifier), design = learners_of(), case.keys["design"]
    if design == "difference_in_differences":
        return _of_panel(case, (regressor, classifier))
    data = doubleml.DoubleMLData(
        case.table,
        "y",
        "d",
        _features(case),
        z_cols=case.keys.get("instrument_column"),
        cluster_cols=case.keys.get("cluster_column"),
    )
    if design == "dose":
        model = doubleml.DoubleMLPLR(data, regressor, regressor, n_folds=3)
    else:
        model = doubleml.DoubleMLIIVM(data, regressor, classifier, classifier, n_folds=3)
    return model.fit().coef[0], *model.confint().iloc[0]


PEERS: dict[str, Callable[[Case], Interval]] = {
    "diff-diff": diff_diff,
    "DoubleML, linear": partial(double_ml, _linear),
    "DoubleML, LightGBM": partial(double_ml, lightgbm_learners),
}


def peers_for(scenario: str) -> list[str]:
    """Trees only where the truth is not linear."""
    first = "diff-diff" if scenario.startswith("panel") else "DoubleML, linear"
    return [first, *["DoubleML, LightGBM"] * scenario.endswith("nonlinear")]


def run_peer(name: str, case: Case) -> Interval:
    with warnings.catch_warnings(action="ignore"):
        return PEERS[name](case)
