"""The models' predictions for a block, with what balancing and pacing need beside them."""

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.observational import anchors
from liftmart.designs.observational.fits import comparisons_of
from liftmart.designs.observational.window_days import Days
from liftmart.inference.adjustment import pace_label
from liftmart.learning import predictions
from liftmart.learning.models import Fits
from liftmart.learning.targets import Target
from liftmart.passes.block import ABSENT, Block
from liftmart.passes.study import Study


def predict(block: Block, study: Study, fits: Fits) -> dict[str, Array]:
    z = fits.shared.profile.expansion.expand(block.x)
    arrays = predictions.predict(block, study, fits, z)
    chosen = (a for fit in comparisons_of(fits) for a in fit.second_look.anchors.values())
    for first, second in sorted({anchor for of_outcome in chosen for anchor in of_outcome}):
        arrays[anchors.label((first, second))] = z[first] * z[second]
    for fit in comparisons_of(fits):
        if pace := fit.second_look.pace:
            propensity = arrays[Target(fit.comparison, "propensity").label]
            odds, gains = pace.apply(window_days(block, study, fit.comparison, propensity))
            arrays[pace_label(fit.comparison)] = odds
            arrays |= {pace_label(fit.comparison, outcome): gain for outcome, gain in gains.items()}
    return arrays


def window_days(block: Block, study: Study, comparison: int, propensity: Array) -> Days:
    """The action windows of the comparison's members."""
    members = block.arm[comparison] != ABSENT
    past = block.x[[study.features.index(name) for name in study.anchors]][:, members]
    past = np.log1p(np.maximum(np.nan_to_num(past), 0))
    expected_acts = -np.log1p(-np.clip(propensity, 1e-6, 0.999))
    activity, acted = (
        np.compress(members, block.arrays[name], axis=-1)
        for name in study.window_arrays(comparison)
    )
    is_purchase = study.comparisons[comparison].pacing == "purchase"
    return Days(activity, acted, np.vstack([np.log(expected_acts), past]), is_purchase)
