"""Fits every model of a study."""

from liftmart.learning import design
from liftmart.learning.clusters import fit_clusters
from liftmart.learning.effect_scores import with_scores
from liftmart.learning.linear import fit_linear
from liftmart.learning.models import ComparisonFits, Fits, SharedFits, SparkMl
from liftmart.learning.refining import refine_all
from liftmart.learning.second_look import with_second_look
from liftmart.learning.targets import Target, has_enough_rows, targets_of
from liftmart.passes.steps import Blocks, Progress, run
from liftmart.passes.study import Study


def fit(blocks: Blocks, study: Study, progress: Progress, spark_ml: SparkMl | None = None) -> Fits:
    progress(f"profiling {study.n_rows:,} rows of {len(study.features):,} features")
    profile, correlation = run(blocks, design.profile(study))
    targets = [
        target
        for comparison, sizes in enumerate(profile.arm_sizes)
        if has_enough_rows(sizes)
        for target in targets_of(study, comparison, profile.outcomes.rates)
    ]
    stand_ins = _stand_ins(study, profile, targets)
    distinct = list(dict.fromkeys(stand_ins.values()))
    solved = run(blocks, fit_linear(study, profile, correlation, distinct, progress))
    progress(f"training the other learners of {len(targets)} models")
    linear = {target: solved[stand_in] for target, stand_in in stand_ins.items()}
    refined = refine_all(blocks, study, profile, linear, spark_ml)
    comparisons = [
        ComparisonFits(comparison=c, targets=[fit for fit in refined if fit.target.comparison == c])
        for c in dict.fromkeys(target.comparison for target in targets)
    ]
    comparisons = with_second_look(blocks, study, SharedFits(profile=profile), comparisons)
    progress("learning who gains most")
    clusters = None
    if any(study.heterogeneity(fit.comparison) == "pca_kmeans" for fit in comparisons):
        clusters = run(blocks, fit_clusters(study, profile.design, correlation))
    return Fits(
        shared=SharedFits(profile=profile, clusters=clusters),
        comparisons=with_scores(blocks, study, profile, comparisons, spark_ml),
    )


def _stand_ins(
    study: Study, profile: design.Profile, targets: list[Target]
) -> dict[Target, Target]:
    """E[Y|X] is one model for all the actions that compare every customer."""
    first: dict[tuple[int, int], Target] = {}
    return {
        target: first.setdefault((target.outcome, study.n_visible(target.comparison)), target)
        if target.stage == "pooled_outcome"
        and profile.arm_sizes[target.comparison].sum() == study.n_rows
        else target
        for target in targets
    }
