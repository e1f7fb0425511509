"""Checks that the arms are what chance would have made them, before any model is fitted."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri

from liftmart.arrays import Array, Stored
from liftmart.designs.experiment.trials import PROBABILITY, Participants, Setup, Trial
from liftmart.doubts import Doubt
from liftmart.errors import SpecError
from liftmart.learning.codes import act_together, keys_of
from liftmart.learning.profile import Profile
from liftmart.passes.block import Block
from liftmart.passes.steps import GroupSums, Steps, gather, on
from liftmart.passes.study import CLUSTER, Code, Study

FALSE_ALARMS = 0.001  # of each check, in sound experiments
# Adjusting for a stand-in of the outcome would erase the effect, so less is asked to leave it out.
STAND_IN_CORRELATION, STAND_IN_Z = 0.5, 2.58
TESTED_VALUES = 20_000


class Difference(Stored):
    """A feature that differs between an arm and the control."""

    feature: int
    shifts: dict[int, float]  # by outcome, roughly what adjusting for it would take off


class Randomisation(Stored):
    is_own_chance: bool = False
    sample_ratio_p_value: float | None = None
    differences: dict[int, list[Difference]] = {}  # by comparison
    assigned_by: str | None = None  # a feature whose rows nearly always share an arm


def whole_groups(name: str) -> Doubt:
    return Doubt(
        code="grouped_action",
        message=f"Rows with the same {name!r} are nearly always in the same arm. If whole groups"
        " were assigned together, or a customer has several rows, the interval is too narrow.",
        remedy="Name the customer's or the group's column in cluster_column. If this one was"
        " filled in after the assignment, list it in exclude_features.",
        feature=name,
    )


def _test_shares(shares: Array) -> Steps[float]:
    """Pearson's test, over the design effect of any clusters (Rao and Scott)."""

    def sums(people: Participants) -> tuple[Array, Array]:
        arms = np.array([people.within(arm) for arm in range(len(shares))])
        return arms.sum(axis=1), people.meat(arms)

    counts, products = yield sums
    seen = counts / counts.sum()
    centring = np.eye(len(seen)) - seen[:, None]
    inflation = np.trace(centring @ products @ centring.T) / max(counts @ (1 - seen), 1e-9)
    expected = shares * counts.sum()
    return float(
        chdtrc(len(shares) - 1, ((counts - expected) ** 2 / expected).sum() / max(inflation, 1))
    )


def _test_chances(n_arms: int, is_own_chance: bool) -> Steps[float]:
    """Weighted by one over its chance, each arm should be as large as the whole trial."""

    def sums(everyone: Participants) -> tuple[Array, Array]:
        people = replace(everyone, is_own_chance=is_own_chance)
        excess = np.array([people.within(arm) * people.inverse_chance - 1 for arm in range(n_arms)])
        return excess.sum(axis=1), people.meat(excess)

    excess, variance = yield sums
    values, vectors = np.linalg.eigh(variance)
    counts = values > 1e-9 * values.max()
    return float(chdtrc(counts.sum(), ((excess @ vectors[:, counts]) ** 2 / values[counts]).sum()))


def _sample_ratio(study: Study, trial: Trial) -> Steps[tuple[bool, float | None]]:
    """Whether a probability is that of the row's own arm, and the p-value of the arms' sizes."""
    if PROBABILITY not in study.roles:
        return False, (yield from _test_shares(np.array(trial.shares))) if trial.shares else None

    def count_unsound(people: Participants) -> int:
        given = people.take(people.block.role(PROBABILITY))
        return int((~((given > 0) & (given < 1))).sum())

    if unsound := (yield count_unsound):
        raise SpecError(
            f"{PROBABILITY}: {study.roles[PROBABILITY]!r} must be above 0 and below 1, and in"
            f" {unsound:,} rows it is not. Write 20% as 0.2, and leave out customers whose arm was"
            " not left to chance."
        )
    own = yield from _test_chances(len(trial.arms), True)
    if len(trial.arms) > 2:
        return True, own
    treated = yield from _test_chances(2, False)
    return (True, own) if own > 100 * treated else (False, treated)


def _differences(study: Study, profile: Profile, trial: Trial, arm: int) -> Steps[list[Difference]]:
    expansion, outcomes = profile.expansion, study.comparisons[trial.comparisons[0]].outcomes
    totals = yield lambda people: np.array([people.within(a) @ people.weight for a in (arm, 0)])

    def sums(people: Participants) -> dict[str, Any]:
        z = expansion.expand(people.take(people.block.x))
        y = profile.outcomes.target(people.take(people.block.y))[outcomes]
        signed = people.weight * (people.within(arm) / totals[0] - people.within(0) / totals[1])
        parts, whole = people.by_cluster(z * signed.astype(np.float32)), people.by_cluster(z)
        found = [parts.sum(axis=1), np.vecdot(parts, parts), np.vecdot(whole, whole), *(y @ z.T)]
        return {"columns": np.array(found, float), "y": np.vecdot(y, y), "z": z.sum(axis=1)}

    seen = yield sums
    gap, robust, squares, *products = seen["columns"]
    # Either variance alone would raise false alarms on rare features.
    z = np.abs(gap[1:]) / np.sqrt(np.maximum(robust, squares * robust[0] / squares[0])[1:] + 1e-12)
    size, mean = seen["z"][0], np.array(products)[:, :1] / seen["z"][0]
    slopes = (np.array(products) - mean * seen["z"])[:, 1:] / size
    correlation = slopes / np.sqrt(np.maximum(seen["y"][:, None] / size - mean**2, 1e-12))
    unsettled = [j for c in study.unsettled for j in range(c.first, c.first + c.width)]
    stands_in = np.isin(expansion.source, unsettled) & (
        np.abs(correlation) > STAND_IN_CORRELATION
    ).any(axis=0)
    by_chance = -ndtri(FALSE_ALARMS / 2 / max(len(z) * len(study.comparisons), 1))
    shifts = slopes * gap[1:] * profile.outcomes.scale[outcomes, None]
    return [
        Difference(
            feature=int(expansion.source[j]), shifts=dict(zip(outcomes, shifts[:, j], strict=True))
        )
        for j in np.flatnonzero(z > np.where(stands_in, STAND_IN_Z, by_chance))
    ]


def _shares_an_arm(code: Code) -> Steps[bool]:
    def by_value(people: Participants) -> GroupSums:
        values = np.array([np.ones(len(people.arm)), people.arm > 0])
        return GroupSums.of(TESTED_VALUES, people.take(keys_of(people.block, code)), values)

    return act_together(*(yield by_value).sums)


def check_trial(study: Study, profile: Profile, trial: Trial) -> Steps[Randomisation]:
    sizes = profile.arm_sizes[trial.comparisons]
    if not (sizes[0, 0] and sizes[:, 1].any()):
        return Randomisation()

    def view(block: Block, is_own_chance: bool = False) -> Participants:
        return Participants(block, trial, is_own_chance)

    is_own_chance, p_value = yield from on(view, _sample_ratio(study, trial))
    checks: dict[Any, Steps[Any]] = {
        comparison: _differences(study, profile, trial, arm)
        for arm, comparison in enumerate(trial.comparisons, start=1)
        if sizes[arm - 1, 1]
    }
    codes = [
        code for code in profile.codes if code.name != CLUSTER and not study.keys.cluster_column
    ]
    checks |= {code: _shares_an_arm(code) for code in codes}
    found = yield from on(partial(view, is_own_chance=is_own_chance), gather(checks))
    return Randomisation(
        is_own_chance=is_own_chance,
        sample_ratio_p_value=p_value,
        differences={c: found[c] for c in trial.comparisons if c in found},
        assigned_by=next((code.name for code in codes if found[code]), None),
    )


def left_out_features(study: Study, profile: Profile, checked: list[Randomisation]) -> set[int]:
    """Of the columns that differ between arms, or look like part of an outcome.

    Chance alone makes the arms comparable, so leaving a feature out costs precision and no more.
    """
    doubted = {
        one.feature for trial in checked for found in trial.differences.values() for one in found
    }
    doubted |= {
        suspect.column.first for suspects in profile.suspects.values() for suspect in suspects
    }
    spans = (range(c.first, c.first + c.width) for c in Setup.of(study).columns)
    return {feature for span in spans if doubted.intersection(span) for feature in span}
