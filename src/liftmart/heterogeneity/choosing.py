"""Chooses and fits the model of customer effects for one action and outcome."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.heterogeneity import ranking
from liftmart.heterogeneity.customer_models import Calibration, CustomerModel, Projection
from liftmart.inference.estimate import Estimate
from liftmart.inference.rows import Rows
from liftmart.learning.models import ComparisonFits
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.block import uniform
from liftmart.passes.steps import Reservoir, Steps
from liftmart.passes.study import Study

PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)
DISTRIBUTION_SAMPLE = 10_000
CLEAR_SLOPE = 1.645  # one-sided: only a ranking that is the right way up counts
# The variance of differences that may have been missed, in variances of the ATT.
UNSEEN, UNLEARNED = 2.0, 3.0
# A learned score is expected to be about the right size, until held-out customers show otherwise.
SLOPE_SPREAD, MAX_SLOPE = 0.15, 1.5


@dataclass
class Heterogeneity:
    model: CustomerModel
    summary: Row
    tables: dict[str, list[Row]] = field(default_factory=dict)
    tenths: tuple[float, float] | None = None  # where the bottom and top tenth of effects begin


def fit_heterogeneity(
    study: Study,
    comparison: int,
    outcome: int,
    att: Estimate,
    learn: Callable[[CustomerModel], Steps[Heterogeneity | None]],
) -> Steps[Heterogeneity]:
    """`learn` improves on the model that gives everyone the average, or has too few takers to."""
    constant = CustomerModel(
        comparison=comparison,
        outcome=outcome,
        kind="constant",
        projections=[
            Projection(
                coefficients=np.array([att.value]), covariance=np.array([[att.std_error**2]])
            )
        ],
        critical_value=att.critical_value,
    )
    unknown = Calibration(centre=0, slope=0, unseen_variance=UNLEARNED * att.std_error**2)
    too_few = Heterogeneity(
        constant.model_copy(update={"calibration": unknown}),
        {"explanation": "Too few takers to learn who gains most."},
    )
    found = (yield from learn(constant)) or too_few
    distribution = yield from _distribution(found.model)
    found.summary |= distribution | {
        "method": study.heterogeneity(comparison),
        "effects_vary": found.model.kind != "constant",
    }
    if distribution["p90"] > distribution["p10"]:
        found.tenths = distribution["p10"], distribution["p90"]
    return found


def _takers_scores(everyone: Rows) -> tuple[float, float]:
    takers = everyone.kept_takers
    return takers.learned_effect[0] @ takers.stands_for, takers.stands_for.sum()


def by_score(
    fits: ComparisonFits, att: Estimate, constant: CustomerModel
) -> Steps[Heterogeneity | None]:
    if not fits.scores or att.n_treated < ranking.GROUPS * 6:
        return None
    ranked = yield from ranking.rank(fits.score_repeats, att)
    total, weight = yield _takers_scores
    trust = SLOPE_SPREAD**2 / (SLOPE_SPREAD**2 + ranked.slope_error**2)
    calibration = Calibration(
        centre=total / weight,
        slope=float(np.clip(1 + trust * (ranked.evidence["slope"] - 1), 0, MAX_SLOPE)),
        unseen_variance=UNSEEN * att.std_error**2,
    )
    model = constant.model_copy(update={"calibration": calibration, "scales": ranked.scales})
    explanation = "The data does not show that some customers gain more, so each gets the average."
    # Where the floor applies the takers' variance may be understated, so the bar is doubled.
    if ranked.z > CLEAR_SLOPE * (2 if att.variance_floored else 1):
        model = model.model_copy(update={"kind": "learned"})
        explanation = "Some customers gain more than others, which held up on a fresh sample."
    elif ranked.z > CLEAR_SLOPE:
        explanation = "Too few takers, for so skewed an outcome, to trust a ranking."
    summary = ranked.evidence | {"explanation": explanation}
    fifths_are_large = att.n_treated >= ranking.GROUPS * MIN_DESCRIBED_CUSTOMERS
    tables = {"calibration": ranked.groups, "targeting": ranked.targeting}
    return Heterogeneity(model, summary, tables if fifths_are_large else {})


def _distribution(model: CustomerModel) -> Steps[Row]:
    def describe(everyone: Rows) -> tuple[Array, Reservoir]:
        takers = everyone.kept_takers
        effect, error = model.effects(takers)
        reach = model.critical_value * error
        sums = [len(effect), effect.sum(), (effect > reach).sum(), (effect < -reach).sum()]
        rank = uniform(takers.take(takers.block.key), 4)
        return np.array(sums), Reservoir.of(DISTRIBUTION_SAMPLE, rank, effect)

    (count, total, positive, negative), sample = yield describe
    percentiles = np.percentile(sample.values, PERCENTILES)
    return {
        "n_customers": int(count),
        "mean_effect": total / count,
        "effect_std": sample.values.std() if np.ptp(sample.values) else 0.0,
        "share_positive": positive / count,
        "share_negative": negative / count,
        "share_crossing_zero": 1 - (positive + negative) / count,
    } | {f"p{percent:02d}": value for percent, value in zip(PERCENTILES, percentiles, strict=True)}
