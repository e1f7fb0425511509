"""The one pass over the features that follows the estimates: balance, and who gains most."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from liftmart.arrays import Array
from liftmart.heterogeneity import profiles
from liftmart.heterogeneity.choosing import Heterogeneity
from liftmart.inference.adjustment import Adjustment
from liftmart.inference.balance import Balance, balance_weights
from liftmart.inference.feature_means import Means, Weigh, feature_means
from liftmart.inference.rows import Rows
from liftmart.learning.profile import Profile
from liftmart.passes.steps import Steps
from liftmart.passes.study import Study


@dataclass(frozen=True)
class FeaturePass:
    study: Study
    profile: Profile

    def _weigh(self, weights: Callable[[Rows], Array], *key: int) -> Weigh:
        study, scale = self.study, self.profile.outcomes
        comparison, outcome = (*key, 0)[:2]
        return lambda block: weights(Rows(block, study, scale, comparison, outcome))

    def steps(
        self,
        adjustments: Mapping[int, tuple[Adjustment, dict[int, Adjustment]]],
        ranked: Mapping[tuple[int, int], Heterogeneity],
        more: Mapping[str, Weigh],
    ) -> Steps[tuple[dict[int, Balance], dict[str, Means]]]:
        """Each comparison's balance, and the means under `more`. Adds the tenths to `ranked`.

        `adjustments` are by comparison: the one that its outcomes share, and each outcome's own.
        """
        study, expansion = self.study, self.profile.expansion
        weighers: dict[Any, Weigh] = {
            comparison: self._weigh(partial(balance_weights, *own), comparison)
            for comparison, own in adjustments.items()
        }
        for key, found in ranked.items():
            if found.tenths:
                common = adjustments[key[0]][0]
                weights = partial(profiles.tenth_weights, found.model, found.tenths, common)
                weighers[key] = self._weigh(weights, *key)
        means = yield from feature_means(expansion, weighers | dict(more))
        for key, found in ranked.items():
            if found.tenths:
                found.tables["tenths"] = profiles.tenth_table(study, expansion, key[0], means[key])
        balances = {c: Balance(study, expansion, c, means[c]) for c in adjustments}
        return balances, {name: means[name] for name in more}
