"""Which learner an `algorithm` names, and whether its hyperparameters are valid."""

import importlib
import inspect
import itertools
import math
import re
from typing import Any, Literal

from liftmart.errors import nearest
from liftmart.limits import MAX_GRID_POINTS

Family = Literal["auto", "linear", "lightgbm", "sklearn", "spark"]

SPARK_LINEAR = {
    "spark.ml.regression.LinearRegression",
    "spark.ml.classification.LogisticRegression",
}
# These steer only MLlib's optimiser; the shared passes reach the same optimum without them.
SPARK_SOLVER_PARAMS = {"maxIter", "tol", "solver", "aggregationDepth", "maxBlockSizeInMB"}
LIGHTGBM_PARAMS = {
    "n_estimators": (1, 5000),
    "learning_rate": (1e-4, 1.0),
    "num_leaves": (2, 4096),
    "max_depth": (-1, 64),
    "max_bin": (2, 1024),
    "min_child_samples": (1, 10**6),
    "min_child_weight": (0.0, math.inf),
    "min_split_gain": (0.0, math.inf),
    "colsample_bytree": (0.01, 1.0),
    "subsample": (0.01, 1.0),
    "subsample_freq": (0, 100),
    "reg_alpha": (0.0, math.inf),
    "reg_lambda": (0.0, math.inf),
}
MLLIB_REPLACEMENTS = {
    "RidgeRegressionWithSGD": "spark.ml.regression.LinearRegression with elasticNetParam 0",
    "LassoWithSGD": "spark.ml.regression.LinearRegression with elasticNetParam 1",
    "LinearRegressionWithSGD": "spark.ml.regression.LinearRegression",
    "LogisticRegressionWithSGD": "spark.ml.classification.LogisticRegression",
    "LogisticRegressionWithLBFGS": "spark.ml.classification.LogisticRegression",
    "SVMWithSGD": "spark.ml.classification.LogisticRegression",
    "RandomForest": "spark.ml.regression.RandomForestRegressor"
    " or spark.ml.classification.RandomForestClassifier",
    "GradientBoostedTrees": "spark.ml.regression.GBTRegressor"
    " or spark.ml.classification.GBTClassifier",
    "DecisionTree": "spark.ml.regression.DecisionTreeRegressor"
    " or spark.ml.classification.DecisionTreeClassifier",
}
PUBLIC_CLASS = re.compile(
    r"(sklearn\.[a-z]\w*|spark\.ml\.(?:regression|classification))\.([A-Z]\w*)"
)


def family(algorithm: str, hyperparams: dict[str, Any]) -> Family:
    """Where the learner runs. `linear` is the shared passes."""
    if algorithm in ("ridge", "logistic"):
        return "linear"
    if algorithm in SPARK_LINEAR:
        others = hyperparams.keys() - SPARK_SOLVER_PARAMS - {"regParam", "elasticNetParam"}
        if not others and hyperparams.get("elasticNetParam", 0) == 0:
            return "linear"
    if algorithm.startswith("spark."):
        return "spark"
    if algorithm.startswith("sklearn."):
        return "sklearn"
    return "auto" if algorithm == "auto" else "lightgbm"


def grid(hyperparams: dict[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the values. A parameter that is itself a list is a list of lists."""
    choices = [value if isinstance(value, list) else [value] for value in hyperparams.values()]
    if not 0 < math.prod(map(len, choices)) <= MAX_GRID_POINTS:
        raise ValueError(f"a grid of hyperparams must have 1 to {MAX_GRID_POINTS} points.")
    return [dict(zip(hyperparams, point, strict=True)) for point in itertools.product(*choices)]


def estimator_class(algorithm: str) -> Any:
    """The class behind a name. Only public sklearn and spark.ml modules are ever imported."""
    match = PUBLIC_CLASS.fullmatch(algorithm)
    if not match:
        raise ValueError(
            f"unknown algorithm {algorithm!r}: use auto, ridge, logistic, lightgbm, or a class in"
            " spark.ml.regression, spark.ml.classification or sklearn."
            + nearest(algorithm, ["auto", "ridge", "logistic", "lightgbm", *SPARK_LINEAR])
        )
    package, name = match.groups()
    try:
        module = importlib.import_module(package.replace("spark.ml", "pyspark.ml"))
    except ImportError:
        raise ValueError(f"unknown algorithm {algorithm!r}: there is no {package}.") from None
    classes = [n for n in getattr(module, "__all__", []) if hasattr(getattr(module, n), "fit")]
    if name not in classes:
        raise ValueError(f"{package} has no estimator {name!r}.{nearest(name, classes)}")
    return getattr(module, name)


def check_learner(algorithm: str, hyperparams: dict[str, Any], classifies: bool) -> None:
    """Raise ValueError, naming the cause, unless the learner can fill the stage."""
    last = algorithm.rsplit(".", 1)[-1]
    if last in MLLIB_REPLACEMENTS or "mllib" in algorithm:
        replacement = MLLIB_REPLACEMENTS.get(last, "its counterpart in spark.ml")
        raise ValueError(f"{algorithm} is from the old mllib API. Use {replacement}.")
    if algorithm == ("ridge" if classifies else "logistic"):
        raise ValueError("use ridge for outcome_model and logistic for propensity_model.")
    for point in grid(hyperparams):
        if algorithm == "auto":
            if point:
                raise ValueError("auto chooses its own hyperparams; name an algorithm to set them.")
        elif algorithm in ("ridge", "logistic"):
            _check_numbers(point, {"penalty": (0.0, math.inf)})
        elif algorithm == "lightgbm":
            _check_numbers(point, LIGHTGBM_PARAMS)
        elif algorithm.startswith("sklearn."):
            _check_sklearn(algorithm, point, classifies)
        else:
            _check_spark(algorithm, point, classifies)


def _check_names(point: dict[str, Any], valid: list[str]) -> None:
    for name in point:
        if name not in valid:
            raise ValueError(f"unknown hyperparam {name!r}.{nearest(name, valid)}")


def _check_numbers(point: dict[str, Any], ranges: dict[str, tuple[float, float]]) -> None:
    _check_names(point, list(ranges))
    for name, value in point.items():
        low, high = ranges[name]
        whole = isinstance(low, int)
        if type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high:
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"hyperparam {name!r} must be {kind} from {low} to {high}.")


def _wrong_kind(algorithm: str, classifies: bool) -> ValueError:
    needed = "a classifier that gives probabilities" if classifies else "a regressor"
    return ValueError(f"this stage needs {needed}, and {algorithm} is not one.")


def _check_sklearn(algorithm: str, point: dict[str, Any], classifies: bool) -> None:
    from sklearn.base import is_classifier, is_regressor

    try:
        estimator = estimator_class(algorithm)()
    except TypeError:
        raise ValueError(f"{algorithm} wraps other estimators, which a spec can't give.") from None
    _check_names(point, list(estimator.get_params()))
    estimator.set_params(**point)._validate_params()
    gives_probabilities = is_classifier(estimator) and hasattr(estimator, "predict_proba")
    if not (gives_probabilities if classifies else is_regressor(estimator)):
        raise _wrong_kind(algorithm, classifies)


def _check_spark(algorithm: str, point: dict[str, Any], classifies: bool) -> None:
    from pyspark.ml.param import Param

    estimator = estimator_class(algorithm)
    if not (hasattr(estimator, "probabilityCol") if classifies else ".regression." in algorithm):
        raise _wrong_kind(algorithm, classifies)
    params = {name: getattr(estimator, name) for name in dir(estimator) if not name.endswith("Col")}
    _check_names(point, [name for name, param in params.items() if isinstance(param, Param)])
    for name, value in point.items():
        try:
            params[name].typeConverter(value)
        except TypeError as error:
            raise ValueError(f"hyperparam {name!r}: {error}.") from None
    _check_numbers({"regParam": point.get("regParam", 0)}, {"regParam": (0.0, math.inf)})


def takes_weights(algorithm: str) -> bool:
    if algorithm.startswith("sklearn."):
        return "sample_weight" in inspect.signature(estimator_class(algorithm).fit).parameters
    return not algorithm.startswith("spark.") or hasattr(estimator_class(algorithm), "setWeightCol")
