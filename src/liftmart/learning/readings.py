"""What adjusting for an outcome's suspect columns does to its estimate, on a sample."""

import numpy as np

from liftmart.arrays import Array
from liftmart.learning.models import TargetFit
from liftmart.learning.profile import Profile
from liftmart.learning.suspects import Reading, compare_readings
from liftmart.passes.study import Study

SETTLED_COLUMNS = 300


def reading(
    study: Study,
    profile: Profile,
    models: tuple[TargetFit, TargetFit],
    z: Array,
    action: Array,
    y: Array,
) -> Reading:
    """The models are those of the action and of the outcome, and `y` is in the latter's units."""
    comparison, _, outcome, _ = models[1].target
    suspects, source = profile.suspects[outcome], np.concatenate([[-1], profile.expansion.source])
    owner = np.full(len(source), -1)
    for i, (_, first, width, _) in enumerate(suspect.column for suspect in suspects):
        owner[(source >= first) & (source < first + width)] = i
    is_settled = (owner < 0) & (source < study.n_visible(comparison))
    reliance = is_settled * sum(model.reliance for model in models)
    most = [j for j in np.argsort(-reliance)[:SETTLED_COLUMNS] if is_settled[j] and j]
    indexes = [(is_settled * model.linear.coefficients.mean(axis=0)) @ z for model in models]
    settled = np.vstack([z[[0, *most]], *indexes])
    found = compare_readings(settled, z[owner >= 0], owner[owner >= 0], action, y, suspects)
    return found.model_copy(update={"shift": found.shift * profile.outcomes.scale[outcome]})
