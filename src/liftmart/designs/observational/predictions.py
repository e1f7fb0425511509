"""The models' predictions for a block, with what balancing and pacing need beside them."""

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.observational.fits import comparisons_of
from liftmart.designs.observational.window_days import Days
from liftmart.inference.adjustment import day_label, pace_label
from liftmart.inference.rows import among_all
from liftmart.learning import anchors, predictions
from liftmart.learning.models import Fits
from liftmart.learning.targets import Target
from liftmart.passes.block import ABSENT, LEAD_DAYS, Block, uniform
from liftmart.passes.study import Study

DAY_SALT = 8


def predict(block: Block, study: Study, fits: Fits) -> dict[str, Array]:
    z = fits.shared.profile.expansion.expand(block.x)
    arrays = predictions.predict(block, study, fits, z)
    chosen = (a for fit in comparisons_of(fits) for a in fit.second_look.anchors.values())
    for first, second in sorted({anchor for of_outcome in chosen for anchor in of_outcome}):
        arrays[anchors.label((first, second))] = z[first] * z[second]
    for fit in [] if study.is_list else comparisons_of(fits):
        if pace := fit.second_look.pace:
            comparison, members = fit.comparison, block.arm[fit.comparison] != ABSENT
            wanted = members[block.predicted(study, comparison)]
            propensity = arrays[Target(comparison, "propensity").label][wanted]
            draws = uniform(block.key[members], DAY_SALT)
            odds, day, gains = pace.apply(window_days(block, study, comparison, propensity), draws)
            own = {pace_label(comparison, outcome): gain for outcome, gain in gains.items()}
            own[pace_label(comparison)] = odds / control_share(block, study, comparison)
            for label, values in (own | {day_label(comparison): day}).items():
                arrays[label] = np.zeros(len(wanted), values.dtype)
                arrays[label][wanted] = values
    return arrays


def control_share(block: Block, study: Study, comparison: int) -> Array | float:
    """For each of the comparison's members, the share of their window's controls that was drawn."""
    if not (study.windows and study.is_pooled):
        return 1.0
    return study.windows.control_share(block.window[block.arm[comparison] != ABSENT])


def window_days(block: Block, study: Study, comparison: int, propensity: Array) -> Days:
    """The action windows of the comparison's members."""
    members = block.arm[comparison] != ABSENT
    past = block.x[[study.features.index(name) for name in study.anchors]][:, members]
    past = np.log1p(np.fmax(past, 0))
    chance = among_all(propensity, control_share(block, study, comparison))
    expected_acts = -np.log1p(-chance.clip(1e-6, 0.999))
    activity, acted = (
        np.compress(members, block.arrays[name], axis=-1)
        for name in study.window_arrays(comparison)[:2]
    )
    if (timing := study.comparisons[comparison].timing) and timing.window_days == 1:
        activity = activity[:, : LEAD_DAYS + 1]
    is_purchase = study.comparisons[comparison].pacing == "purchase"
    return Days(activity, acted, np.vstack([np.log(expected_acts), past]), is_purchase)
