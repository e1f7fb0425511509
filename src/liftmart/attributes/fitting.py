"""Compares the learners on held-out labels, and fits the best. NumPy and Arrow only."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from liftmart.arrays import Array
from liftmart.attributes import learners
from liftmart.attributes.models import FOLDS, AttributeModel, Folds, Model, fold_of
from liftmart.attributes.thresholds import (
    UNLABELLED,
    Thresholds,
    assign,
    can_be_labelled,
    choose_thresholds,
    needed_families,
)
from liftmart.attributes.vocabulary import Examples, Limits
from liftmart.findings import Finding
from liftmart.passes.block import uniform
from liftmart.passes.steps import Progress
from liftmart.spec.attributes import AttributeSpec

ENOUGH_TO_COMPARE = 4_000  # held-out rows; with many labels, fewer folds supply them
VALIDATION_SHARE = 0.2
# Where one value is common enough to be given to everyone, knowing nothing has the best recall.
TIED_RECALL = 0.02

Candidate = tuple[str, int | None]  # a learner, and the family that it goes without


@dataclass(frozen=True)
class Labelled:
    keys: Array  # a hash of each id
    families: list[pa.Array]  # for each family, each customer's list of tokens
    y: Array  # positions among the values


def _learner(name: str) -> Callable[[learners.Training], Model]:
    if name == "network":
        from liftmart.attributes.network import network

        return network
    return getattr(learners, name)


@dataclass
class _Contest:
    spec: AttributeSpec
    labelled: Labelled
    judges: Labelled  # on whom precision is measured
    n_values: int
    fitted: dict[tuple[Candidate, int], Model] = field(default_factory=dict)

    @cached_property
    def _examples(self) -> Examples:
        return Examples.of(self.labelled.families, self.labelled.y, self.n_values)

    @cached_property
    def _folds(self) -> Array:
        return fold_of(self.labelled.keys)

    def _fit(self, job: tuple[Candidate, int]) -> Model:
        (learner, dropped), fold, spec = *job, self.spec
        trains = self._folds != fold
        draws = uniform(self.labelled.keys[trains], 8)
        training = learners.Training(
            self._examples.rows(trains),
            draws <= np.quantile(draws, VALIDATION_SHARE),
            Limits(spec.min_token_customers, spec.max_vocabulary, spec.max_selected),
            [family for family in range(len(spec.tokens)) if family != dropped],
        )
        return _learner(learner)(training)

    def fit(self, candidates: list[Candidate], folds: int) -> None:
        jobs = [(c, fold) for fold in range(folds) for c in candidates]
        jobs = [job for job in jobs if job not in self.fitted]
        self._examples  # noqa: B018  built once, before the threads ask for it
        with threadpool_limits(1), ThreadPoolExecutor(min(FOLDS, os.cpu_count() or 1)) as pool:
            self.fitted |= zip(jobs, pool.map(self._fit, jobs), strict=True)

    def models(self, candidate: Candidate, folds: int) -> Folds:
        return Folds(models=[self.fitted[candidate, fold] for fold in range(folds)])

    @cached_property
    def needed(self) -> list[int]:
        return needed_families(self.judges.families)

    def judge(self, candidate: Candidate, folds: int) -> tuple[Thresholds, dict[str, Any]]:
        """On the judges in the first `folds` folds."""
        from sklearn.metrics import roc_auc_score

        rows = np.flatnonzero(fold_of(self.judges.keys) < folds)
        y, families = self.judges.y[rows], [lists.take(rows) for lists in self.judges.families]
        chances = self.models(candidate, folds).chances(self.judges.keys[rows], families)
        eligible = can_be_labelled(families, self.needed)
        thresholds = choose_thresholds(chances, y, self.spec.target_precision, eligible)
        seen = [value for value in np.unique(y) if (y != value).any()]
        return thresholds, {
            "recall": thresholds.recall,
            "auc": np.mean([roc_auc_score(y == v, chances[:, v]) for v in seen] or [np.nan]),
            "share_labelled": np.mean(assign(chances, thresholds.cuts, eligible) != UNLABELLED),
            "n_held_out": len(y),
        }

    def compare(self, candidates: list[Candidate]) -> list[dict[str, Any]]:
        """All on the same held-out rows."""
        folds = min(FOLDS, -(-FOLDS * ENOUGH_TO_COMPARE // len(self.judges.y)))
        self.fit(candidates, folds)
        return [self.judge(candidate, folds)[1] for candidate in candidates]


def best_of(rivals: list[dict[str, Any]]) -> int:
    least = max(rival["recall"] for rival in rivals) - TIED_RECALL
    return max(range(len(rivals)), key=lambda i: (rivals[i]["recall"] >= least, rivals[i]["auc"]))


def _remark(thresholds: Thresholds, values: list[str], y: Array, target: float) -> str | None:
    if not thresholds.recall:
        return (
            f"Nobody is labelled: no value can be given with {target:.0%} precision."
            " More labels, more telling tokens or a lower target_precision would help."
        )
    shares = np.bincount(y) / len(y)
    if shares.max() >= target:
        return (
            f"{shares.max():.0%} of the known customers are {values[shares.argmax()]!r}, so that"
            " label would reach the target with no model. Judge by the AUC and the other values."
        )
    return None


def fit_attribute(
    spec: AttributeSpec,
    values: list[str],
    labelled: Labelled,
    trusted: Labelled | None,
    coverage: list[float],
    progress: Progress,
) -> tuple[AttributeModel, list[Finding]]:
    contest = _Contest(spec, labelled, trusted or labelled, len(values))
    progress(f"comparing {', '.join(spec.learners)} on {len(labelled.y):,} labels")
    rivals = contest.compare([(learner, None) for learner in spec.learners])
    chosen, whole = spec.learners[best := best_of(rivals)], rivals[best]
    progress(f"measuring what each family adds to {chosen}")
    lesser = contest.compare([(chosen, family) for family in range(len(spec.tokens))])
    contest.fit([(chosen, None)], FOLDS)

    thresholds, final = contest.judge((chosen, None), FOLDS)
    final["status_reason"] = _remark(thresholds, values, contest.judges.y, spec.target_precision)
    metrics = [
        (final if learner == chosen else measures)
        | {"learner": learner}
        | {f"{measure}_in_comparison": measures[measure] for measure in ("recall", "auc")}
        for learner, measures in zip(spec.learners, rivals, strict=True)
    ] + [
        without
        | {"learner": chosen, "dropped_family": name, "family_coverage": share}
        | {f"{measure}_lost": whole[measure] - without[measure] for measure in ("recall", "auc")}
        for name, share, without in zip(spec.tokens, coverage, lesser, strict=True)
    ]
    for row in metrics:
        row |= {"is_chosen": row["learner"] == chosen, "target_precision": spec.target_precision}
    findings = [Finding("metrics", None, None, row) for row in metrics] + [
        Finding("thresholds", None, None, row | {"label": value})
        for value, row in zip(values, thresholds.rows, strict=True)
    ]
    model = AttributeModel(
        values=values,
        folds=contest.models((chosen, None), FOLDS),
        thresholds=thresholds.cuts,
        needed_families=contest.needed,
    )
    return model, findings
