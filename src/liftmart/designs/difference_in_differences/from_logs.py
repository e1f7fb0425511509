"""A difference in differences on an event study's windows, each of which is a cohort.

A customer's change is their outcome, less what their weeks or months before the window would give
over as many days. Past purchases are no features here: matching on them is the other design.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.difference_in_differences.cells import Grid, Side, Units, effects
from liftmart.designs.difference_in_differences.evidence import METHOD, Evidence
from liftmart.designs.difference_in_differences.models import MAX_COLUMNS
from liftmart.doubts import Doubt, is_material
from liftmart.findings import Finding, Row, findings_of
from liftmart.inference import cautions
from liftmart.inference.cohorts import window_row
from liftmart.inference.estimate import Estimate
from liftmart.inference.headline import estimate_rows, is_refused
from liftmart.inference.periods import Periods
from liftmart.inference.rows import Rows
from liftmart.inference.segments import segment_rows
from liftmart.learning.profile import Profile
from liftmart.learning.targets import has_enough_rows
from liftmart.passes.block import Block
from liftmart.passes.steps import Blocks, Steps, gather, on, run
from liftmart.passes.study import WINDOW, Study, Timing, Windows
from liftmart.text import ATTRIBUTE, rounded_number

AT_THE_TILL = 0.2  # so many more takers bought on the day than controls do on a day
NO_PAST = cautions.refusal(
    "no_earlier_period",
    "This outcome has no value from before the action to measure a change from.",
    "Use the default design for new customers and for retained, or load earlier data.",
)


@dataclass(frozen=True)
class _WindowUnits(Units):
    rows: Rows
    result: _Result
    odds: Array  # by window
    drops_later_takers: bool

    @property
    def block(self) -> Block:  # type: ignore[override]
        return self.rows.block

    @cached_property
    def positions(self) -> Array:
        return self.rows.positions

    @cached_property
    def covariates(self) -> Array:
        expansion, places = self.result.profile.expansion, self.result.attributes
        x = (
            self.take(self.block.x[expansion.plain[places]])
            if len(places)
            else np.zeros((0, len(self.positions)))
        )
        z = (x - expansion.centre[places, None]) / expansion.scale[places, None]
        return np.vstack([np.ones(len(self.positions)), np.nan_to_num(z)])

    def cohorts(self) -> Iterator[tuple[Side, Side]]:
        rows, periods, result = self.rows, self.result.periods, self.result
        window, took = rows.code(WINDOW), rows.took > 0
        totals = periods.totals(rows, np.zeros(len(took), int), -1)
        days, before = periods.last_days - periods.first_days + 1, slice(periods.n_before)
        rate = totals[before].sum(axis=0) / days[before].sum()
        values = np.vstack([totals, rows.take(rows.block.y[rows.outcome])])
        change = values - np.append(days, result.horizon)[:, None] * rate
        acts_on = rows.take(rows.block.day[rows.comparison])
        ends = np.append(periods.last_days, result.first_day + result.horizon - 1)[:, None]
        is_out = (acts_on >= 0) & (acts_on <= ends) & ~took & self.drops_later_takers
        weight = np.where(took, 1, self.odds[window]) * ~is_out
        cohort = np.array(result.windows.cohort_of)[window]
        for number in result.cohorts:
            sides = (np.flatnonzero((cohort == number) & (took == arm)) for arm in (True, False))
            takers, controls = (Side(own, weight[:, own], change[:, own]) for own in sides)
            yield takers, controls


@dataclass(frozen=True)
class _Result:
    study: Study
    profile: Profile
    comparison: int
    outcome: int
    timing: Timing
    windows: Windows

    @property
    def horizon(self) -> int:
        return self.study.outcomes[self.outcome].horizon_days

    @property
    def first_day(self) -> int:
        return 0 if self.timing.counts_from_action else self.timing.window_days

    @cached_property
    def periods(self) -> Periods:
        unit, history = self.windows.curve_period, self.timing.history_days
        return Periods.of(self.horizon, unit, history, self.first_day)

    @cached_property
    def cohorts(self) -> list[int]:
        return sorted({self.windows.cohort_of[window] for window in self.timing.windows})

    @cached_property
    def attributes(self) -> Array:
        """The places among the plain columns of those that are known to precede the action."""
        study, plain = self.study, self.profile.expansion.plain
        undated = {j for c in study.unsettled for j in range(c.first, c.first + c.width)}
        is_fixed = [study.features[j].startswith(ATTRIBUTE) and j not in undated for j in plain]
        return np.flatnonzero(is_fixed)[:MAX_COLUMNS]

    def _count(self, rows: Rows) -> tuple[Array, Array]:
        """Each arm's size by window, and its days with a purchase: a taker's on that of acting."""
        sizes = [np.bincount(rows.code(WINDOW), arm, len(self.windows.as_of)) for arm in rows.arms]
        flows, day = rows.flows(0), rows.take(rows.block.day[rows.comparison])
        took, bought = rows.took[flows.row] > 0, (flows.value > 0) & ~flows.is_own
        in_window = (flows.day >= 0) & (flows.day < self.timing.window_days)
        buyers = np.unique(flows.row[bought & took & (flows.day == day[flows.row])])
        usual = (bought & ~took & in_window).sum() / self.timing.window_days
        return np.array(sizes), np.array([len(buyers), usual])

    def tables(self, rival: float | None) -> Steps[dict[str, list[Row]]]:
        study, compared = self.study, self.study.comparisons[self.comparison]
        sizes = self.profile.arm_sizes[self.comparison]
        about = {"method": METHOD, "design": METHOD, "estimand": "ATT", "can_be_totalled": True}
        about |= {"comparison": compared.population, "n_treated": sizes[1], "n_control": sizes[0]}
        about["is_rate"] = self.outcome in self.profile.outcomes.rates
        doubts = cautions.refusals_beforehand(study, self.comparison, self.outcome)
        doubts = doubts or [cautions.too_few(*sizes)] * (not has_enough_rows(sizes))
        has_past = study.outcomes[self.outcome].has_curve and not self.timing.of_newcomers
        if doubts := doubts or [NO_PAST] * (not (has_past and self.periods.n_before)):
            return {"estimates": estimate_rows(about, None, None, doubts)[:1]}
        (takers, controls), bought = yield self._count
        # Those who buy it later are those who shop more, so dropping them would bias the rest.
        at_the_till = compared.population == "active" or (
            bought[0] / takers.sum() > bought[1] / controls.sum() + AT_THE_TILL
        )
        units = partial(
            _WindowUnits,
            result=self,
            odds=takers / np.maximum(controls, 1),
            drops_later_takers=not at_the_till,
        )
        found = yield from gather(self._estimates(units))
        whole = found[None]
        if lost := whole.unused.sum() / takers.sum():
            doubts.append(_no_controls(lost))
        if not (headline := whole.overall):
            return {"estimates": estimate_rows(about, None, None, doubts)[:1]}
        evidence = Evidence(study, whole, headline, self._exposure, from_last_period=False)
        doubts += [*cautions.about_the_rows(study, self.comparison, self.outcome, headline)]
        doubts += evidence.doubts()
        if at_the_till and rival is not None:
            doubts.append(_comes_with_a_purchase(headline.value, rival))
        if self.timing.beside and rival is not None:
            doubts += _with_other_campaigns(headline, rival)
        tables = {"estimates": estimate_rows(about, headline, None, doubts)[:1]}
        return (
            tables if is_refused(doubts) else tables | self._evidence(evidence, found, at_the_till)
        )

    def _estimates(self, units: Any) -> dict[Any, Steps[Any]]:
        """The whole, then each level of each segment."""
        size, n_before = len(self.periods.first_days), self.periods.n_before
        since = np.broadcast_to(np.arange(size + 1) - n_before, (len(self.cohorts), size + 1))
        is_total = since == size - n_before

        def in_level(segment: int, level: int, rows: Rows) -> Any:
            return units(rows.in_level(segment, level))

        segments = self.study.segments if self.study.design == METHOD else []
        return {None: on(units, effects(Grid(since, is_total, ~is_total)))} | {
            (j, n): on(partial(in_level, j, n), effects(Grid(since, is_total, since > size)))
            for j, segment in enumerate(segments)
            for n in range(len(segment.levels))
        }

    @property
    def _exposure(self) -> float:
        first_day, n_before = self.periods.first_days[0], self.periods.n_before
        length = -first_day / n_before
        return float((self.first_day + (self.horizon - first_day) / 2) * self.horizon / length**2)

    def _evidence(
        self, evidence: Evidence, found: dict[Any, Any], at_the_till: bool
    ) -> dict[str, list[Row]]:
        periods, curve = self.periods, evidence.curve(self.periods.unit)
        for row in curve:
            place = row["period"] + periods.n_before
            row |= {"first_day": periods.first_days[place], "last_day": periods.last_days[place]}
        controls = {"control_group": "not_in_the_window" if at_the_till else "not_yet_treated"}
        return {
            "trend_checks": [evidence.checks() | controls],
            "curve": curve,
            "cohorts": evidence.cohorts(
                [window_row(*self.windows.cohorts[c]) for c in self.cohorts]
            ),
            "segments": [
                row
                for j, segment in enumerate(self.study.segments)
                if (j, 0) in found
                for row in segment_rows(
                    self.study, segment, [found[j, n].overall for n in range(len(segment.levels))]
                )
            ],
        }


def _no_controls(share: float) -> Doubt:
    return Doubt(
        code="no_controls_left",
        message=f"For {share:.0%} of the takers, everyone else took the action too before the"
        " horizon ended. They are left out.",
        remedy="Choose a shorter horizon.",
        refuses=share > 0.999,
    )


def _comes_with_a_purchase(estimate: float, rival: float) -> Doubt:
    return Doubt(
        code="bought_on_the_day",
        message="This action comes with a purchase, so its takers were in an active spell, which"
        f" this design counts as an effect. The default design gives {rounded_number(rival)}.",
        remedy="Prefer the default design for actions that are taken while shopping.",
        could_move_by=abs(estimate - rival),
    )


def _with_other_campaigns(found: Estimate, rival: float) -> list[Doubt]:
    doubt = Doubt(
        code="same_day_campaign",
        message="Takers and controls differ in which other campaigns they got on the same day,"
        f" and this design counts those too. The default design gives {rounded_number(rival)}.",
        remedy="Prefer the default design, which tells the campaigns apart.",
        could_move_by=abs(found.value - rival),
    )
    return [doubt] * is_material(found.value - rival, found.value, 2 * found.std_error)


def findings(
    blocks: Blocks, study: Study, profile: Profile, rivals: Mapping[Any, float | None]
) -> list[Finding]:
    """`rivals` are the default design's estimates, by action and outcome."""
    assert study.windows
    computations = {}
    for c, compared in enumerate(study.comparisons):
        for k in compared.outcomes if compared.headline else []:
            assert compared.timing
            key = compared.action, study.outcomes[k].name
            result = _Result(study, profile, c, k, compared.timing, study.windows)
            view = partial(Rows, study=study, scale=profile.outcomes, comparison=c, outcome=k)
            computations[key] = on(view, result.tables(rivals.get(key)))
    return findings_of(run(blocks, gather(computations)))
