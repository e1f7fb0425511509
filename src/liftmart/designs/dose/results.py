"""A dose's findings for one outcome, as one computation in shared passes.

The average slope is that of the outcome's residual on the dose's (Robinson's regression). With
`auto` learners it also holds the two predictions and any missed products and curves fixed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.dose.curve import dose_curve
from liftmart.designs.dose.models import MIN_ROWS, DoseFits, dose_of
from liftmart.designs.dose.regression import Columns, regress
from liftmart.designs.dose.residuals import Absorbed, Dosed, absorb_codes
from liftmart.doubts import Doubt
from liftmart.findings import Row
from liftmart.inference import cautions
from liftmart.inference.estimate import Estimate
from liftmart.inference.headline import estimate_rows, is_refused
from liftmart.inference.rows import Rows
from liftmart.inference.segments import segment_rows
from liftmart.inference.suspect_columns import of_columns
from liftmart.inference.widening import widening
from liftmart.learning.profile import Profile
from liftmart.passes.block import TAKER
from liftmart.passes.steps import Span, Steps, gather, on
from liftmart.passes.study import CLUSTER, Study
from liftmart.text import plain_name

METHOD = "residual_regression"
DETERMINED, MOSTLY_DETERMINED = 0.99, 0.9


def _naive_columns(dosed: Dosed) -> Columns:
    return Columns(np.array([dosed.seen[0], dosed.rows.took]), dosed.seen[1], dosed.rows.stands_for)


def _residual_columns(dosed: Dosed) -> Columns:
    surprise, left = dosed.seen - dosed.expected
    more = [dosed.rows.took, *dosed.expected, *dosed.controls] if dosed.fit.slopes else []
    return Columns(np.array([surprise, *more]), left, dosed.rows.stands_for)


def _turns(dose: float) -> Doubt:
    return Doubt(
        code="dose_turns",
        message=f"The curve turns round at a dose of about {dose:g}, so the average slope hides"
        " effects in both directions.",
        remedy="Choose the dose from the curve in dose_response.",
    )


def _within(chosen: Any, dosed: Dosed) -> Dosed:
    return replace(dosed, rows=chosen(dosed.rows))


@dataclass(frozen=True)
class DoseResult:
    study: Study
    profile: Profile
    comparison: int
    outcome: int
    fit: DoseFits | None

    @property
    def dose(self) -> int:
        return dose_of(self.study, self.comparison)

    def tables(self) -> Steps[dict[str, list[Row]]]:
        size = self.profile.arm_sizes[self.comparison, TAKER]
        about = {"method": METHOD, "estimand": "slope", "n_treated": size, "n_control": 0}
        about["is_rate"] = self.outcome in self.profile.outcomes.rates
        doubts = cautions.refusals_beforehand(self.study, self.comparison, self.outcome)
        if doubts or not self.fit:
            message = f"Only {size} customers have a dose, and an estimate needs {MIN_ROWS}."
            doubts = doubts or [
                cautions.refusal("too_few_customers", message, cautions.MORE_TAKERS)
            ]
            return {"estimates": estimate_rows(about, None, None, doubts)}
        view = partial(Dosed, fit=self.fit)
        n_results = sum(len(one.outcomes) - 1 for one in self.study.comparisons)
        codes = yield from on(view, absorb_codes(self.profile.codes, n_results))
        steps = self._measured(about, self.fit, codes)
        return (yield from on(partial(view, levels=codes.levels), steps))

    def _describe(self, dosed: Dosed) -> dict[str, Any]:
        rows, (dose, _), (expected, _) = dosed.rows, dosed.seen, dosed.expected
        odd = self.profile.missing_codes
        return {
            "span": Span.of(dosed.seen),
            "sums": np.array([rows.took, dose, dose**2, (dose - expected) ** 2]) @ rows.stands_for,
            "n_odd": {k: int((rows.take(rows.block.y[k]) == odd[k]).sum()) for k in odd},
        }

    def _measured(self, about: Row, fit: DoseFits, codes: Absorbed) -> Steps[dict[str, list[Row]]]:
        study, profile, seen = self.study, self.profile, (yield self._describe)
        weight, total, squares, left = seen["sums"]
        n_rows = about["n_treated"]
        # Each level that was absorbed leaves the residuals a little too small.
        shrunk = max(1 - codes.n_levels / n_rows, 1e-3)
        explained = 1 - left / shrunk / max(squares - total**2 / weight, 1e-300)
        doubts = list(self._about_the_dose(fit, seen["span"], explained, codes))
        if is_refused(doubts):
            return {"estimates": estimate_rows(about, None, None, doubts)}
        models = [fit.of("taker_outcome", k) for k in (self.dose, self.outcome)]
        wider = widening(study, profile, models[0], models[1:]) / np.sqrt(shrunk)
        n_controls = fit.n_controls(self.outcome)

        def slope(columns_of: Any = _residual_columns) -> Steps[Estimate | None]:
            width = 2 if columns_of is _naive_columns else 4 + n_controls if fit.slopes else 1
            _, found = yield from regress(columns_of, np.eye(1, width))
            return (one := found.estimate(0)) and one.widened(wider)

        def without(k: int, rows: Rows) -> Rows:
            return rows.where(rows.take(rows.block.y[k]) != profile.missing_codes[k])

        odd = [k for k in (self.outcome, self.dose) if k in profile.missing_codes]
        wanted: dict[Any, Steps[Any]] = {
            "slope": slope(),
            "naive": slope(_naive_columns),
            "curve": dose_curve(profile.outcomes.centre[self.dose], wider, n_controls),
            "odd": gather({k: on(partial(_within, partial(without, k)), slope()) for k in odd}),
        }
        for j, segment in enumerate(study.segments):
            levels = (
                partial(Rows.in_level, segment=j, level=n) for n in range(len(segment.levels))
            )
            wanted[j] = gather({level: on(partial(_within, level), slope()) for level in levels})
        found = yield from gather(wanted)
        if headline := found["slope"]:
            doubts += [
                *of_columns(fit.readings.get(self.outcome), headline),
                *cautions.about_the_rows(study, self.comparison, self.outcome, headline),
                *cautions.about_precision(study, headline),
                *cautions.copied_rows(profile.copied_share),
            ]
            for k, other in found["odd"].items():
                name, value = study.outcomes[k].name, profile.missing_codes[k]
                doubts += cautions.odd_value(name, value, seen["n_odd"][k], headline, other)
        if (curve := found["curve"]) and curve.turns_at is not None:
            doubts.append(_turns(curve.turns_at))
        tables = {"estimates": estimate_rows(about, headline, found["naive"], doubts)}
        if not headline or is_refused(doubts):
            return tables
        checks = {"mean_dose": profile.outcomes.centre[self.dose] + total / weight}
        checks["share_explained"] = max(explained, 0)
        return tables | {
            "dose_checks": [checks | (curve.checks if curve else {})],
            "dose_response": curve.rows if curve else [],
            "segments": [
                row
                for j, segment in enumerate(study.segments)
                for row in segment_rows(study, segment, list(found[j].values()))
            ],
        }

    def _about_the_dose(
        self, fit: DoseFits, span: Span, explained: float, codes: Absorbed
    ) -> Iterator[Doubt]:
        study, expansion = self.study, self.profile.expansion
        is_constant: Array = span.high == span.low
        if is_constant.any():
            same = cautions.refusal(
                "no_data", "Every customer has the same dose.", "Check the column."
            )
            yield same if is_constant[0] else cautions.CONSTANT
            return
        for name in (plain_name(name) for name in codes.sets_the_dose if name != CLUSTER):
            if not study.keys.cluster_column:
                message = (
                    f"Rows with the same {name!r} have the same dose, so they are not independent."
                )
                yield cautions.refusal(
                    "grouped_action", message, f"Give {name!r} as cluster_column.", name
                )
                return
        if explained > MOSTLY_DETERMINED and expansion.width > 1:
            most = fit.of("taker_outcome", self.dose).reliance[1:].argmax()
            feature = study.features[expansion.source[most]]
            yield Doubt(
                code="dose_determined",
                message=f"The features explain {explained:.0%} of the differences in dose,"
                f" {feature!r} most of all. Customers who are alike hardly differ in it.",
                remedy=f"{cautions.EXCLUDE} If a rule sets the dose, vary it at random for some.",
                feature=feature,
                refuses=explained > DETERMINED,
            )
        for name in map(plain_name, codes.too_large):
            yield cautions.too_many_values(name)
        if expansion.width < 2:
            yield cautions.NO_FEATURES
