"""An instrument's findings for one outcome, as one computation in shared passes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.instrument import compliers
from liftmart.designs.instrument.late import Late, late
from liftmart.doubts import Doubt
from liftmart.findings import Row
from liftmart.inference import cautions, weighted_means
from liftmart.inference.feature_means import Means
from liftmart.inference.headline import estimate_rows, is_refused
from liftmart.inference.rows import Rows
from liftmart.inference.segments import part_row
from liftmart.inference.weighted_means import Terms
from liftmart.inference.widening import widening
from liftmart.learning.models import ComparisonFits
from liftmart.learning.profile import Profile
from liftmart.learning.targets import MIN_CONTROLS
from liftmart.passes.steps import Span, Steps, gather, on
from liftmart.passes.study import Study

METHOD = "instrument"
WEAK = 10  # the first stage's F statistic
CLEAR_DEFIANCE = 3.5**2
TRIMMED_CAUTION, TRIMMED_HOPELESS = 0.02, 0.5
STRONGER = "Include more customers, or use an offer that moves more of them."


@dataclass(frozen=True)
class InstrumentResult:
    study: Study
    profile: Profile
    comparison: int
    outcome: int
    fit: ComparisonFits | None
    means: Means | None

    @property
    def action(self) -> int:
        return self.study.comparisons[self.comparison].outcomes[-1]

    def _took(self, rows: Rows) -> Array:
        return rows.take(rows.block.y[self.action])

    def _naive_terms(self, rows: Rows) -> Terms:
        arms = np.array([self._took(rows), 1 - self._took(rows)])
        return Terms(rows, arms, rows.weighted(arms), np.array([rows.y, -rows.y]))

    def _describe(self, rows: Rows) -> dict[str, Any]:
        kept, odd = rows.kept, self.profile.missing_codes.get(self.outcome)
        weights, took = np.array(kept.arm_weights), self._took(kept)
        return {
            "counts": np.array([len(rows.took), len(took), took.sum()], int),
            "take_up": np.array([weights @ took, weights.sum(axis=1)]),
            "span": Span.of(rows.y),
            "n_odd": int((rows.take(rows.block.y[self.outcome]) == odd).sum()),
        }

    def tables(self) -> Steps[dict[str, list[Row]]]:
        study, sizes = self.study, self.profile.arm_sizes[self.comparison]
        about: Row = {"method": METHOD, "estimand": "LATE"}
        about |= {"is_rate": self.outcome in self.profile.outcomes.rates}
        doubts = cautions.refusals_beforehand(study, self.comparison, self.outcome)
        if not (doubts or self.fit):
            message = f"{sizes[1]:,} rows got the offer and {sizes[0]:,} did not."
            remedy = f"An estimate needs {MIN_CONTROLS} of each."
            doubts = [cautions.refusal("too_few_customers", message, remedy)]
        if doubts or not self.fit:
            return {"estimates": estimate_rows(about, None, None, doubts)}
        models = [
            self.fit.of(stage, self.outcome) for stage in ("control_outcome", "taker_outcome")
        ]
        ratio = partial(
            late, self.action, widening(study, self.profile, self.fit.of("propensity"), models)
        )
        seen, odd = (yield self._describe), self.profile.missing_codes.get(self.outcome)
        wanted: dict[Any, Steps[Any]] = {
            "late": ratio(),
            "naive": weighted_means.estimate(self._naive_terms),
        }
        if odd is not None:
            wanted["odd"] = on(lambda r: r.where(r.take(r.block.y[self.outcome]) != odd), ratio())
        for j, segment in enumerate(study.segments):
            levels = range(len(segment.levels))
            wanted[j] = gather(
                {n: on(partial(Rows.in_level, segment=j, level=n), ratio()) for n in levels}
            )
        found = yield from gather(wanted)
        return self._reported(about, seen, found)

    def _reported(self, about: Row, seen: Row, found: dict[Any, Any]) -> dict[str, list[Row]]:
        study, whole = self.study, found["late"]
        n_rows, n_kept, n_takers = seen["counts"]
        sizes = {"n_treated": n_takers, "n_control": n_kept - n_takers}
        doubts = [cautions.CONSTANT] * bool(seen["span"].high == seen["span"].low)
        doubts += self._about_overlap(1 - n_kept / n_rows)
        if not 0 < n_takers < n_kept:
            doubts += [cautions.too_few(n_kept - n_takers, n_takers)] * (not is_refused(doubts))
        if not whole or is_refused(doubts):
            return {"estimates": estimate_rows(about | sizes, None, None, doubts)}
        parts = {
            (segment.name, level): one
            for j, segment in enumerate(study.segments)
            for level, one in zip(segment.levels, found[j].values(), strict=True)
            if one and one.is_bounded
        }
        headline = replace(whole.estimate, **sizes)
        doubts += [
            *_about_first_stage(whole, parts),
            *cautions.about_the_rows(study, self.comparison, self.outcome, headline),
            *cautions.about_precision(study, headline),
            *cautions.copied_rows(self.profile.copied_share),
        ]
        if "odd" in found:
            name, odd = study.outcomes[self.outcome].name, self.profile.missing_codes[self.outcome]
            without = found["odd"] and found["odd"].estimate
            doubts += cautions.odd_value(name, odd, seen["n_odd"], headline, without)
        rows = estimate_rows(about | sizes, headline, found["naive"], doubts)
        tables = {"estimates": rows, "first_stage": [self._first_stage(whole, seen["take_up"])]}
        if is_refused(doubts):
            return tables
        rows[0] |= whole.interval()
        assert self.means
        return tables | {
            "compliers": compliers.profile_rows(study, self.profile.expansion, self.means),
            "segments": [
                {"segment": name, "segment_value": level} | row | one.interval()
                for (name, level), one in parts.items()
                if (row := part_row(study, one.estimate))
            ],
        }

    def _first_stage(self, whole: Late, take_up: Array) -> Row:
        """Whichever value of the instrument has more takers is called the offer."""
        sign = np.sign(whole.effects[1])
        offered, not_offered = (take_up[0] / take_up[1])[:: int(sign)]
        row = {
            "instrument": self.study.roles["instrument_column"],
            "take_up_if_offered": offered,
            "take_up_if_not": not_offered,
            "f_statistic": whole.strength,
        }
        for place, name in enumerate(("offer_effect", "complier_share")):
            found = whole.of_offer(place)
            ends = replace(found, value=sign * found.value).interval()
            row[name] = ends["estimate"]
            row |= {f"{name}_{end}": ends[end] for end in ("ci_low", "ci_high")}
        return row

    def _about_overlap(self, trimmed: float) -> Iterator[Doubt]:
        if trimmed <= TRIMMED_CAUTION or not self.means:
            return
        expansion = self.profile.expansion
        gaps = compliers.gaps(self.means, expansion, compliers.OFFERED, compliers.NOT_OFFERED)
        feature = (
            self.study.features[expansion.source[np.abs(gaps).argmax()]] if len(gaps) else None
        )
        yield Doubt(
            code="no_overlap" if trimmed > TRIMMED_HOPELESS else "copies_action",
            message=f"For {trimmed:.0%} of the customers, the features tell whether they got the"
            f" offer, {feature!r} most of all. They are left out.",
            remedy="If it was measured after the offer, list it in exclude_features. Otherwise"
            " study only those who could have got it.",
            feature=feature,
            refuses=trimmed > TRIMMED_HOPELESS,
        )


def _about_first_stage(whole: Late, parts: dict[tuple[str, str], Late]) -> Iterator[Doubt]:
    moved = f"The offer changed the share who acted by {abs(whole.effects[1]):.1%}"
    if not whole.is_bounded:
        message = f"{moved}, which could be chance. So the data allows an effect of any size."
        remedy = f"{STRONGER} The mart first_stage has the effect of the offer itself."
        yield cautions.refusal("weak_instrument", message, remedy)
    elif whole.strength < WEAK:
        message = f"{moved}, little more than chance would. Go by the interval, not the estimate."
        yield Doubt(code="weak_instrument", message=message, remedy=STRONGER)
    for (name, level), one in parts.items():
        if one.effects[1] * whole.effects[1] < 0 and one.strength > CLEAR_DEFIANCE:
            yield Doubt(
                code="defiers",
                message=f"Where {name!r} is {level!r}, the offer works the other way round. The"
                " estimate is then no average of anyone's effects.",
                remedy="Study those customers apart.",
                feature=name,
            )
