"""The actions that may be recommended, and why the others may not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.doubts import IMPRECISE, KINDS
from liftmart.findings import Finding
from liftmart.heterogeneity.customer_models import CustomerModel
from liftmart.inference.adjustment import Unmatched
from liftmart.inference.rows import Rows
from liftmart.inference.weighted_means import att_terms
from liftmart.learning.models import Fits
from liftmart.learning.profile import Profile
from liftmart.passes.steps import Blocks, Steps, gather, on
from liftmart.passes.study import Study
from liftmart.spec.targeting import Targeting
from liftmart.tables.layout import Layout
from liftmart.targeting.prices import Price, can_be_given, outcome_of, price_of
from liftmart.targeting.resemblance import Resemblance

# The list leaves such customers out by itself.
ABOUT_OVERLAP = "unlike_any_control"


@dataclass(frozen=True)
class Offer:
    action: str
    model: CustomerModel
    price: Price
    rivals: list[int]  # the comparisons of the arms that share its controls, its own included
    unmatched: tuple[Unmatched, ...]
    is_chance_known: bool
    correction: float  # what balancing, codes and activity added to the plain estimate


@dataclass(frozen=True)
class Market:
    study: Study
    profile: Profile
    keys: Targeting
    outcome: str
    offers: list[Offer]
    left_out: dict[str, str]  # why, by action
    resemblance: Resemblance | None = None

    def needed(self, blocks: Blocks) -> Blocks:
        """Features are slow to read, and only a table that is unlike the study calls for them."""
        return blocks if self.resemblance else blocks.without_features()


def _unsound(estimate: Finding) -> str | None:
    """A result that is merely imprecise may be used: the list's own interval allows for that."""
    for code in (caution["code"] for caution in estimate.values["cautions"]):
        is_imprecise = KINDS[code].tier == IMPRECISE and code != "few_takers"
        if estimate.values["status"] == "not_estimable" or not (
            is_imprecise or code == ABOUT_OVERLAP
        ):
            return KINDS[code].title.lower()
    return None


def _plain_att() -> Steps[float]:
    def sums(rows: Rows) -> tuple[Array, Array]:
        terms = att_terms(rows)
        return np.vecdot(terms.weights, terms.values), terms.weights.sum(axis=1)

    weighted, totals = yield sums
    return float((weighted / totals).sum())


def open_market(
    layout: Layout,
    fits: Fits,
    findings: list[Finding],
    models: Sequence[CustomerModel],
    unmatched: Sequence[Unmatched],
) -> Steps[Market]:
    study, profile, keys = layout.study, fits.shared.profile, layout.study.keys.targeting
    assert keys
    outcome, fitted = outcome_of(study, keys), {fit.comparison: fit for fit in fits.comparisons}
    headlines = (f for f in findings if f.kind == "estimates" and f.values["is_headline"])
    reasons = {one.action: _unsound(one) for one in headlines if one.outcome == outcome}
    sound = {
        model.comparison: model
        for model in models
        if study.outcomes[model.outcome].name == outcome
        and model.comparison in can_be_given(study)
        and not reasons[study.comparisons[model.comparison].action]
    }
    view = partial(Rows, study=study, scale=profile.outcomes)
    plain = yield from gather(
        {
            c: on(partial(view, comparison=c, outcome=model.outcome), _plain_att())
            for c, model in sound.items()
            if any(one.target.is_propensity for one in fitted[c].targets)
        }
    )

    def rivals(c: int) -> list[int]:
        source = layout.arms[c][0]
        sources = [source, *layout.treatments[source].rivals] if layout.treatments else []
        own = study.comparisons[c].outcomes
        alike = (b for b in fitted if study.comparisons[b].outcomes == own)
        return [b for b in alike if b == c or layout.arms[b][0] in sources]

    offers = [
        Offer(
            action=(action := study.comparisons[c].action),
            model=model,
            price=price_of(study, keys, action, outcome),
            rivals=rivals(c),
            unmatched=tuple(lost for lost in unmatched if lost.comparison == c),
            is_chance_known=c not in plain,
            correction=model.average - plain[c] if c in plain else 0.0,
        )
        for c, model in sound.items()
    ]
    left_out = {str(action): reason for action, reason in reasons.items() if reason}
    return Market(study, profile, keys, outcome, offers, left_out)
