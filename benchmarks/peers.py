"""DoubleML as a careful user would set it up."""

import warnings
from typing import Any

import doubleml
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from liftmart.arrays import Array


def linear_learners() -> tuple[Any, Any]:
    logistic = LogisticRegressionCV(Cs=np.logspace(-3, 1, 5), cv=3, scoring="neg_log_loss")
    return (
        make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 5, 13))),
        make_pipeline(StandardScaler(), logistic),
    )


def lightgbm_learners() -> tuple[Any, Any]:
    """Smaller trees than LightGBM's defaults, whose overfitted propensities ruin the estimate."""
    shared: dict[str, Any] = {"verbose": -1, "n_jobs": 1, "max_bin": 63, "reg_lambda": 5}
    return (
        LGBMRegressor(n_estimators=120, learning_rate=0.07, num_leaves=12, **shared),
        LGBMClassifier(n_estimators=80, learning_rate=0.05, num_leaves=6, **shared),
    )


def doubleml_att(
    x: Array, took: Array, y: Array, learners: tuple[Any, Any], cluster: Array | None = None
) -> tuple[float, float]:
    """The ATT and its standard error, on three folds."""
    frame = pd.DataFrame(x, copy=False).add_prefix("x").assign(y=y, d=took)
    if cluster is not None:
        frame["cluster"] = cluster
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data = doubleml.DoubleMLData(
            frame, "y", "d", cluster_cols=None if cluster is None else "cluster"
        )
        # The default clips at 0.01, which would distort every propensity of a rare action.
        clipping = doubleml.utils.PSProcessorConfig(clipping_threshold=min(0.01, took.mean() / 20))
        model = doubleml.DoubleMLIRM(
            data, *learners, n_folds=3, score="ATTE", ps_processor_config=clipping
        ).fit()
    return float(model.coef[0]), float(model.se[0])
