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
from liftmart.attributes.thresholds import UNLABELLED, Thresholds, assign, choose_thresholds
from liftmart.attributes.vocabulary import Examples, Limits
from liftmart.findings import Finding
from liftmart.passes.block import uniform
from liftmart.passes.steps import Progress
from liftmart.spec.attributes import AttributeSpec

ENOUGH_TO_COMPARE = 4_000  # held-out rows; with many labels, fewer folds supply them
VALIDATION_SHARE = 0.2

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


def _measures(chances: Array, y: Array, thresholds: Thresholds) -> dict[str, Any]:
    from sklearn.metrics import roc_auc_score

    seen = [value for value in np.unique(y) if (y != value).any()]
    return {
        "recall": thresholds.recall,
        "auc": np.mean([roc_auc_score(y == v, chances[:, v]) for v in seen] or [np.nan]),
        "share_labelled": np.mean(assign(chances, thresholds.cuts) != UNLABELLED),
        "n_held_out": len(y),
    }


@dataclass
class _Contest:
    spec: AttributeSpec
    labelled: Labelled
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

    def compare(self, candidates: list[Candidate]) -> list[dict[str, Any]]:
        """All on the same held-out rows."""
        folds = min(FOLDS, -(-FOLDS * ENOUGH_TO_COMPARE // len(self._folds)))
        self.fit(candidates, folds)
        rows = np.flatnonzero(self._folds < folds)
        keys, y = self.labelled.keys[rows], self.labelled.y[rows]
        families = [lists.take(rows) for lists in self.labelled.families]
        scored = [self.models(c, folds).chances(keys, families) for c in candidates]
        target = self.spec.target_precision
        return [_measures(chances, y, choose_thresholds(chances, y, target)) for chances in scored]


def fit_attribute(
    spec: AttributeSpec,
    values: list[str],
    labelled: Labelled,
    trusted: Labelled | None,
    coverage: list[float],
    progress: Progress,
) -> tuple[AttributeModel, list[Finding]]:
    contest = _Contest(spec, labelled, len(values))
    progress(f"comparing {', '.join(spec.learners)} on {len(labelled.y):,} labels")
    rivals = contest.compare([(learner, None) for learner in spec.learners])
    best = max(range(len(rivals)), key=lambda i: (rivals[i]["recall"], rivals[i]["auc"]))
    chosen, whole = spec.learners[best], rivals[best]
    progress(f"measuring what each family adds to {chosen}")
    lesser = contest.compare([(chosen, family) for family in range(len(spec.tokens))])
    contest.fit([(chosen, None)], FOLDS)

    folds, judges = contest.models((chosen, None), FOLDS), trusted or labelled
    chances = folds.chances(judges.keys, judges.families)
    thresholds = choose_thresholds(chances, judges.y, spec.target_precision)
    final = _measures(chances, judges.y, thresholds)
    if not thresholds.recall:
        final["status_reason"] = (
            f"Nobody is labelled: no value can be given with {spec.target_precision:.0%} precision."
            " More labels, more telling tokens or a lower target_precision would help."
        )
    metrics = [
        (final if learner == chosen else measures) | {"learner": learner}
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
    return AttributeModel(values=values, folds=folds, thresholds=thresholds.cuts), findings
