"""One action's findings for one outcome of a panel, as one computation in shared passes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.difference_in_differences.cells import Effects, effects
from liftmart.designs.difference_in_differences.evidence import METHOD, Evidence
from liftmart.designs.difference_in_differences.models import PanelFits
from liftmart.designs.difference_in_differences.panel import PanelUnits, Setup
from liftmart.designs.difference_in_differences.panel_facts import PanelFacts, panel_facts
from liftmart.doubts import Doubt, is_material
from liftmart.findings import Row
from liftmart.inference import cautions
from liftmart.inference.estimate import Estimate
from liftmart.inference.headline import estimate_rows, is_refused
from liftmart.inference.segments import segment_rows
from liftmart.learning.targets import MIN_TAKERS
from liftmart.passes.block import Block
from liftmart.passes.steps import Steps, gather, on
from liftmart.passes.study import Study
from liftmart.text import as_json, rounded_number

LEFT_OUT_CAUTION = 0.02
WITHOUT_BASELINE_CAUTION = 0.4
FEW_ABSENT = 0.005
FALSE_ALARMS = 0.001
CLEAR_Z = 3.0
ODDS_PER_TAKER_CAUTION, ODDS_PER_TAKER_HOPELESS = 0.5, 0.2


def _in_level(segment: int, level: int, block: Block) -> Array:
    return np.asarray(block.segment[segment] == level)


@dataclass(frozen=True)
class PanelResult:
    study: Study
    setup: Setup
    fit: PanelFits
    outcome: int

    def _on_units[T](self, steps: Steps[T], **how: Any) -> Steps[T]:
        usual: dict[str, Any] = {
            "comparison": self.fit.comparison,
            "outcome": self.outcome,
            "plan": self.fit.cohorts,
            "control_group": self.setup.control_group,
            "absent_is_zero": self.setup.missing_periods == "zero",
        }
        return on(partial(PanelUnits, **usual | how), steps)

    def _average(self, first_step: int = 0, **how: Any) -> Steps[Estimate | None]:
        steps = effects(self.fit.cohorts.grid(with_curve=False))
        return (yield from self._on_units(steps, first_step=first_step, **how)).overall

    def tables(self) -> Steps[dict[str, list[Row]]]:
        study, facts = self.study, (yield from self._on_units(panel_facts(self.setup.panel)))
        about = {"method": METHOD, "estimand": "ATT", "is_rate": facts.is_rate}
        about |= {"n_treated": facts.n_takers, "n_control": facts.n_units - facts.n_takers}
        if doubts := self._refusals(facts):
            return {"estimates": estimate_rows(about, None, None, doubts)}
        wanted: dict[Any, Steps[Any]] = {
            "effects": self._on_units(effects(self.fit.cohorts.grid(with_curve=True))),
            "naive": self._average(measure="level"),
        }
        if facts.odd_value is not None and study.outcomes[self.outcome].may_hold_codes:
            wanted["odd"] = self._average(odd_value=facts.odd_value)
        if facts.shuts_down and study.outcomes[self.outcome].may_hold_codes:
            wanted["open"] = self._average(odd_value=0.0)
        if facts.share_absent > FEW_ABSENT and self.setup.missing_periods != "zero":
            # Where a row gives the start, every taker has one in their first period.
            skipped = int("first_treated_column" not in study.roles)
            wanted["presence"] = self._average(skipped, measure="presence")
            if facts.is_always_positive and not self.setup.missing_periods:
                wanted["zero"] = self._average(absent_is_zero=True)
        for j, segment in enumerate(study.segments):
            levels = range(len(segment.levels))
            wanted[j] = gather({n: self._average(among=partial(_in_level, j, n)) for n in levels})
        found = yield from gather(wanted)
        whole = found["effects"].overall
        if whole and is_material(facts.shift_if_in_percent, whole.value, whole.std_error):
            found["by_size"] = yield from self._average(by_size=True)
        return self._reported(about, facts, found)

    def _refusals(self, facts: PanelFacts) -> list[Doubt]:
        if refusals := cautions.refusals_beforehand(self.study, self.fit.comparison, self.outcome):
            return refusals
        usable = facts.n_takers - facts.n_from_start - facts.n_without_baseline
        if facts.n_takers and not usable:
            message = "No treated unit has a row in the period before it began."
            remedy = "Add earlier periods. A treatment column must be 0 until the action begins."
            return [cautions.refusal("no_earlier_period", message, remedy)]
        if usable < MIN_TAKERS:
            message = f"An estimate needs {MIN_TAKERS} treated units, and this has {usable}."
            remedy = "Wait until more have begun. With fewer, their own luck can't be measured."
            if not usable:
                remedy = (
                    "Check the treatment. A start must be written as the periods are; 0 is never."
                )
            return [cautions.refusal("too_few_customers", message, remedy)]
        return [cautions.CONSTANT] * facts.is_constant

    def _reported(
        self, about: Row, facts: PanelFacts, found: dict[Any, Any]
    ) -> dict[str, list[Row]]:
        study, panel, whole = self.study, self.setup.panel, found["effects"]
        doubts = list(self._about_controls(whole))
        if not (headline := whole.overall):
            return {"estimates": estimate_rows(about, None, None, doubts)}
        exposure = np.average(self.fit.cohorts.grid(False).since + 1, weights=whole.used)
        evidence = Evidence(study, whole, headline, float(exposure), from_last_period=True)
        doubts += [
            *cautions.about_the_rows(study, self.fit.comparison, self.outcome, headline),
            *_about_units(facts),
            *_about_absent_rows(facts, headline, found.get("presence"), found.get("zero")),
            *evidence.doubts(),
            *_about_sizes(facts, headline, found.get("by_size")),
            *_about_shut_units(study.outcomes[self.outcome].name, headline, found.get("open")),
        ]
        is_first = self.fit.cohorts.grid(False).since == 0
        doubts += _about_first_period(facts, headline, np.average(is_first, weights=whole.used))
        if "odd" in found and facts.odd_value is not None:
            name = study.outcomes[self.outcome].name
            doubts += cautions.odd_value(name, facts.odd_value, facts.n_odd, headline, found["odd"])
        tables = {"estimates": estimate_rows(about, headline, found["naive"], doubts)}
        if is_refused(doubts):
            return tables
        left_out = (f"{name} ({why})" for name, why in self.fit.left_out.items())
        checks = {
            "control_group": self.setup.control_group,
            "n_treated_from_start": facts.n_from_start,
            "n_without_baseline": facts.n_without_baseline,
            "n_switched_off": facts.n_switched_off,
            "share_of_rows_absent": facts.share_absent,
            "features_left_out": ", ".join(left_out) or None,
        }
        names = [
            {"cohort": panel.labels[start], "window_start": panel.days and panel.days[start]}
            for start in self.fit.cohorts.starts[:-1]
        ]
        return tables | {
            "trend_checks": [evidence.checks() | checks],
            "curve": evidence.curve(panel.unit),
            "cohorts": evidence.cohorts(names),
            "segments": [
                row
                for j, segment in enumerate(study.segments)
                for row in segment_rows(study, segment, list(found[j].values()))
            ],
        }

    def _about_controls(self, whole: Effects) -> Iterator[Doubt]:
        lost, used = whole.unused.sum(), whole.used.sum()
        if lost > LEFT_OUT_CAUTION * (lost + used):
            first = self.setup.panel.labels[np.flatnonzero(whole.unused.any(axis=0))[0]]
            remedy = "Include units that never had the action, or that began later."
            if self.setup.control_group == "never_treated":
                remedy += " To compare with those that began later, leave out control_group."
            yield Doubt(
                code="no_controls_left",
                message=f"From {first} on, there are no untreated units left to compare with."
                + f" The estimate is for the {used / (lost + used):.0%} of treated periods that"
                " have some." * bool(used),
                remedy=remedy,
                refuses=not used,
            )
        if used and self.fit.models and whole.odds_per_taker < ODDS_PER_TAKER_CAUTION:
            is_hopeless = whole.odds_per_taker < ODDS_PER_TAKER_HOPELESS
            yield Doubt(
                code="no_overlap" if is_hopeless else "unlike_any_control",
                message="Few controls are like the takers. They differ most in"
                f" {self.fit.divides_most!r}.",
                remedy="If it does not drive the outcome's trend, list it in exclude_features.",
                feature=self.fit.divides_most,
                refuses=is_hopeless,
            )


def _about_units(facts: PanelFacts) -> Iterator[Doubt]:
    many = LEFT_OUT_CAUTION * facts.n_takers
    if facts.n_from_start > many:
        yield Doubt(
            code="trimmed",
            message=f"{facts.n_from_start:,} units were treated from the start, so they have no"
            " earlier period and are left out. The estimate is for the rest.",
            remedy="To include them, add periods from before they began.",
        )
    if facts.n_without_baseline > WITHOUT_BASELINE_CAUTION * facts.n_takers:
        yield Doubt(
            code="trimmed",
            message=f"{facts.n_without_baseline:,} treated units have no value in the period before"
            " they began, and are left out. The estimate is for the rest.",
            remedy="Use longer periods, or fill in the missing rows.",
        )
    if facts.n_switched_off > many:
        yield Doubt(
            code="switched_off",
            message=f"The treatment goes back to 0 for {facts.n_switched_off:,} units, which count"
            " only until then. If those that gained least stopped, the effect is overstated.",
            remedy="For the effect of ever having begun, give first_treated_column instead.",
        )


def _about_sizes(facts: PanelFacts, found: Estimate, by_size: Estimate | None) -> Iterator[Doubt]:
    """Adjusting for size has a bias of its own, so it counts only as far as proportion agrees."""
    if by_size and (found.value - by_size.value) ** 2 > CLEAR_Z**2 * (
        by_size.std_error**2 - found.std_error**2
    ):
        shift = float(np.median([0, facts.shift_if_in_percent, found.value - by_size.value]))
        yield Doubt(
            code="unequal_sizes",
            message="Takers and controls differ in size, and larger controls moved by more."
            f" Allowing for that, the effect is about {rounded_number(found.value - shift)}.",
            remedy="Use the outcome's logarithm, or add each unit's size as a feature.",
            could_move_by=abs(shift),
        )


def _about_shut_units(name: str, found: Estimate, while_open: Estimate | None) -> Iterator[Doubt]:
    if while_open:
        yield Doubt(
            code="missing_code",
            message="Some units have only zeros before they opened or after they closed. Without"
            f" those periods, the effect is about {rounded_number(while_open.value)}.",
            remedy=f'To leave them out, add "missing_values": {as_json({name: [0]})}. If leaving'
            " is part of the effect, give an empty list there.",
            could_move_by=abs(found.value - while_open.value),
        )


def _about_first_period(facts: PanelFacts, found: Estimate, its_weight: float) -> Iterator[Doubt]:
    if diluted := min(facts.untreated_share * its_weight, 0.99):
        yield Doubt(
            code="partial_period",
            message=f"On average, {facts.untreated_share:.0%} of a taker's first period had passed"
            " when they began. It counts as a whole period, which understates the effect.",
            remedy="Use shorter periods, or read effect_curve from period 1 on.",
            could_move_by=abs(found.value) * diluted / (1 - diluted),
        )


def _about_absent_rows(
    facts: PanelFacts, found: Estimate, presence: Estimate | None, as_zero: Estimate | None
) -> Iterator[Doubt]:
    moves_rows = bool(presence and presence.row()["p_value"] < FALSE_ALARMS)
    absent = f"{facts.share_absent:.0%} of the units' periods have no row"
    if as_zero and (moves_rows or facts.absent_when_small):
        if is_material(as_zero.value - found.value, found.value, found.std_error):
            yield cautions.refusal(
                "absent_rows",
                f"{absent}, and the outcome is never 0, as in a table of sales. If no row means"
                f" zero, the effect is about {rounded_number(as_zero.value)}; if it means unknown,"
                f" {rounded_number(found.value)}.",
                'Add "missing_periods": "zero" or "missing_periods": "unknown" to the spec.',
            )
    elif presence and moves_rows:
        yield Doubt(
            code="absent_rows",
            message=f"{absent}, and after the action takers have one"
            f" {abs(presence.value):.0%} {'more' if presence.value > 0 else 'less'} often than"
            " controls do. Those who are left may not be comparable.",
            remedy='If no row means an outcome of zero, add "missing_periods": "zero" to the spec.',
        )
