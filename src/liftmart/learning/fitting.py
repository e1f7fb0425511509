"""Fits the models that a design asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from liftmart.arrays import Array
from liftmart.learning import predictions
from liftmart.learning.clusters import fit_clusters
from liftmart.learning.effect_scores import Predict, with_scores
from liftmart.learning.linear import fit_linear
from liftmart.learning.models import ComparisonFits, Fits, SharedFits, SparkMl
from liftmart.learning.profile import Profile, measure_profile
from liftmart.learning.refining import refine_all
from liftmart.learning.targets import Target, has_enough_rows
from liftmart.passes.steps import Passes, Progress, run
from liftmart.passes.study import Study


@dataclass(frozen=True)
class Trainer:
    blocks: Passes
    study: Study
    progress: Progress
    spark_ml: SparkMl | None
    profile: Profile
    correlation: Array  # of the expanded columns

    @classmethod
    def of(
        cls, blocks: Passes, study: Study, progress: Progress, spark_ml: SparkMl | None
    ) -> Trainer:
        progress(f"profiling {study.n_rows:,} rows of {len(study.features):,} features")
        return cls(blocks, study, progress, spark_ml, *run(blocks, measure_profile(study)))

    def hiding(self, features: set[int]) -> Trainer:
        """One whose models may not use these features."""
        hidden = sorted({*self.profile.expansion.hidden, *features})
        expansion = self.profile.expansion.model_copy(update={"hidden": hidden})
        return replace(self, profile=self.profile.model_copy(update={"expansion": expansion}))

    def with_codes(self) -> Trainer:
        """One whose models may use every code, for a design that does not match on them."""
        expansion = self.profile.expansion.model_copy(update={"hidden": []})
        return replace(self, profile=self.profile.model_copy(update={"expansion": expansion}))

    def fit(
        self,
        targets_of: Callable[[int], list[Target]],
        is_enough: Callable[[Array], bool] = has_enough_rows,
    ) -> list[ComparisonFits]:
        """The models of each comparison that has customers enough."""
        blocks, study, profile = self.blocks, self.study, self.profile
        targets = [
            target
            for comparison, sizes in enumerate(profile.arm_sizes)
            if is_enough(sizes)
            for target in targets_of(comparison)
        ]
        stand_ins = _stand_ins(study, profile, targets)
        distinct = list(dict.fromkeys(stand_ins.values()))
        solved = run(blocks, fit_linear(study, profile, self.correlation, distinct, self.progress))
        self.progress(f"training the other learners of {len(targets)} models")
        linear = {target: solved[stand_in] for target, stand_in in stand_ins.items()}
        refined = refine_all(blocks, study, profile, linear, self.spark_ml)
        return [
            ComparisonFits(comparison=c, targets=[f for f in refined if f.target.comparison == c])
            for c in dict.fromkeys(target.comparison for target in targets)
        ]

    def finish(
        self, comparisons: Sequence[ComparisonFits], predict: Predict = predictions.predict
    ) -> Fits:
        """Adds the models of who gains most. `predict` must give each row's propensity."""
        blocks, study, profile = self.blocks, self.study, self.profile
        self.progress("learning who gains most")
        clusters = None
        if any(study.heterogeneity(fit.comparison) == "pca_kmeans" for fit in comparisons):
            clusters = run(blocks, fit_clusters(study, profile.expansion, self.correlation))
        shared = SharedFits(profile=profile, clusters=clusters)
        return Fits(
            shared=shared, comparisons=with_scores(blocks, study, shared, comparisons, predict)
        )


def _stand_ins(study: Study, profile: Profile, targets: list[Target]) -> dict[Target, Target]:
    """E[Y|X] is one model for all the actions that compare every customer."""
    first: dict[tuple[int, int], Target] = {}
    return {
        target: first.setdefault((target.outcome, study.n_visible(target.comparison)), target)
        if target.stage == "pooled_outcome"
        and profile.arm_sizes[target.comparison].sum() == study.n_rows
        else target
        for target in targets
    }
