"""How much wider an interval must be because its models learned from a bounded sample.

Where both models need trees, their errors leave a bias of about 0.4 of the standard error of a
study the size of their sample. More customers shrink the standard error but not that bias, so the
part of it that a study of the full size would not have is added to the variance.
"""

import numpy as np

from liftmart.learning.boosting import Trees
from liftmart.learning.models import TargetFit
from liftmart.learning.profile import Profile
from liftmart.learning.refining import training_rates
from liftmart.passes.study import Study

BIAS_IN_STANDARD_ERRORS = 0.4  # of the nonlinear and steps scenarios in docs/benchmarks.md


def _rests_on_sample(fit: TargetFit) -> bool:
    """In most splits. A few bends in a linear model need no more rows than the sample has."""
    sampled = [bool(m.text if isinstance(m, Trees) else m) for m in fit.refinements]
    return 2 * sum(sampled) > len(sampled)


def widening(
    study: Study, profile: Profile, of_action: TargetFit, of_outcome: list[TargetFit]
) -> float:
    """The factor on a standard error. One model that learned from everyone is enough for 1."""
    if not (_rests_on_sample(of_action) and any(map(_rests_on_sample, of_outcome))):
        return 1.0
    sizes = profile.arm_sizes[of_action.target.comparison]
    sampled = sizes * training_rates(study, profile)[of_action.target.comparison]
    variance_ratio = (1 / sampled[sizes > 0]).sum() / (1 / sizes[sizes > 0]).sum()
    return float(np.sqrt(1 + BIAS_IN_STANDARD_ERRORS**2 * (variance_ratio - 1)))
