"""The keys that table specs and event specs share: how the effects are estimated."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from liftmart.limits import MAX_SEGMENTS
from liftmart.spec.keys import Keys, Name
from liftmart.spec.learners import check_learner
from liftmart.spec.targeting import Targeting


class LearnerStage(Keys):
    stage: Literal["outcome_model", "propensity_model"] = Field(
        description="outcome_model or propensity_model."
    )
    algorithm: str = Field(
        "auto", description="auto, ridge, logistic, lightgbm, or a spark.ml.* or sklearn.* class."
    )
    hyperparams: dict[str, Any] = Field({}, description="A list of values is searched as a grid.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_learner(self.algorithm, self.hyperparams, self.stage == "propensity_model")
        return self


class ClusterKeys(Keys):
    n_components: int = Field(300, ge=1, description="The principal components to keep.")
    n_clusters: int = Field(20, ge=2, le=200, description="The groups of customers to make.")


class HeterogeneityStage(Keys):
    stage: Literal["heterogeneity"] = Field(
        "heterogeneity", description="This stage gives the effect for each customer."
    )
    method: Literal["auto", "pca_kmeans", "none"] = Field(
        "auto", description="auto, pca_kmeans or none."
    )
    hyperparams: ClusterKeys = Field(ClusterKeys(), description="The settings of pca_kmeans.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.method != "pca_kmeans" and self.hyperparams != ClusterKeys():
            raise ValueError('these hyperparams need "method": "pca_kmeans".')
        return self


class Weighting(Keys):
    method: Literal["iptw"] = Field("iptw", description="There is only this one.")
    estimand: Literal["ATT", "ATE"] = Field(
        "ATT", description="ATT for the effect on the takers, or ATE for that on everyone."
    )


class Trimming(Keys):
    alpha: float | None = Field(
        None,
        gt=0,
        lt=0.5,
        description="Customers whose chance of acting is within this of 1 are left out."
        " Default: 0.01 for doubly_robust, 0.001 for ci_dml.",
    )


class CrossFitting(Keys):
    repeats: int | None = Field(
        None,
        ge=1,
        le=20,
        description="How often the customers are split into three folds. Default: 5 up to"
        " 20,000 rows, 3 up to 100,000, then 1; fewer in a pooled run with many actions.",
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Another number gives other folds.")


class CiPo(Keys):
    bins: int = Field(
        10, ge=1, le=100, description="The groups of customers, by their chance of acting."
    )
    bootstrap_draws: int = Field(
        100, ge=20, le=2000, description="The resamples from which its interval comes."
    )


class ModelKeys(Keys):
    model_stages: list[
        Annotated[LearnerStage | HeterogeneityStage, Field(discriminator="stage")]
    ] = Field([], description="The learners to use. Default: auto for each stage.")
    weighting: Weighting = Field(Weighting(), description="Whom the effect is for.")
    trimming: Trimming = Field(Trimming(), description="Who is too sure to act to be compared.")
    cross_fitting: CrossFitting = Field(
        CrossFitting(),
        description="How customers are split, so that no model predicts those whom it learned"
        " from.",
    )
    ci_po: bool | CiPo = Field(
        False,
        description="Also runs the method that compares groups of equally likely customers:"
        " true, or an object.",
    )
    cluster_column: Name | None = Field(
        None,
        description="Give it if whole groups, such as stores, acted together. The intervals"
        " then allow for that. In an event spec it is a column of customers.",
    )
    segments: Annotated[list[Name], Field(max_length=MAX_SEGMENTS)] | None = Field(
        None,
        description="Columns or predicted attributes to report the effect by. Default: none for"
        " a table, and every column of customers for an event spec.",
    )
    score_all_customers: bool = Field(
        False,
        description="Fills customer_scores with an effect for each eligible customer who did"
        " not act.",
    )
    targeting: Targeting | None = Field(
        None, description="Asks whom to give which action next.", exclude_if=lambda v: v is None
    )

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        names = [stage.stage for stage in self.model_stages]
        if len(set(names)) < len(names):
            raise ValueError("model_stages lists a stage twice.")
        if self.score_all_customers and self.heterogeneity.method == "none":
            raise ValueError("score_all_customers needs a heterogeneity method other than none.")
        if self.targeting and self.heterogeneity.method != "auto":
            raise ValueError("targeting needs the heterogeneity method auto, which is the default.")
        if self.ci_po and self.estimand == "ATE":
            raise ValueError("ci_po estimates only the ATT.")
        return self

    def learner(self, classifies: bool) -> LearnerStage:
        stages = {s.stage: s for s in self.model_stages if isinstance(s, LearnerStage)}
        name: Any = "propensity_model" if classifies else "outcome_model"
        return stages.get(name) or LearnerStage(stage=name)

    @property
    def heterogeneity(self) -> HeterogeneityStage:
        stages = (s for s in self.model_stages if isinstance(s, HeterogeneityStage))
        return next(stages, HeterogeneityStage())

    @property
    def is_auto(self) -> bool:
        """A spec that names a learner gets the textbook estimator with it."""
        return all(self.learner(classifies).algorithm == "auto" for classifies in (False, True))

    @property
    def estimand(self) -> str:
        return self.weighting.estimand

    def for_averages(self) -> ModelKeys:
        """These keys, with no effects for each customer."""
        stages = [stage for stage in self.model_stages if stage.stage != "heterogeneity"]
        return self.model_copy(
            update={"model_stages": [*stages, HeterogeneityStage(method="none")]}
        )

    def model_keys(self) -> ModelKeys:
        """These keys alone, without those of the spec around them."""
        return ModelKeys(**{name: getattr(self, name) for name in ModelKeys.model_fields})
