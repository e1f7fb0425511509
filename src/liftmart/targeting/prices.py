"""What each action costs, and what a unit of the outcome is worth."""

from typing import NamedTuple

from liftmart.errors import SpecError, nearest
from liftmart.passes.study import Study
from liftmart.spec.targeting import COST, Targeting
from liftmart.tables.layout import Layout
from liftmart.tables.values import plain_value


class Price(NamedTuple):
    value_per_unit: float
    cost: float | str  # or the role of a column
    is_guessed: bool  # the value is 1 for want of any other


def outcome_of(study: Study, keys: Targeting) -> str:
    """In an event study, a name with no horizon means the longest."""
    usable = [one for one in study.outcomes if not one.ratio_part]
    stems = [one.name.rpartition("_")[0] if study.windows else one.name for one in usable]
    wanted = keys.outcome or next(iter(stems), "")
    named = [
        one
        for one, stem in zip(usable, stems, strict=True)
        if wanted.lower() in (one.name.lower(), stem.lower())
    ]
    if not usable:
        raise SpecError("targeting: a list can't raise a ratio. Add an outcome such as spend.")
    if not named:
        choices = nearest(wanted, [one.name for one in usable]) or " A ratio can't be one."
        raise SpecError(f"targeting: there is no outcome {wanted!r} to raise.{choices}")
    return max(named, key=lambda one: one.horizon_days).name


def price_of(study: Study, keys: Targeting, action: str, outcome: str) -> Price:
    """As in the mart action_value, a seed's cell comes from the most specific row that fills it."""
    rows = [
        r for r in keys.seed_rows if r.action in (None, action) and r.outcome in (None, outcome)
    ]
    is_sales = not study.windows or outcome.startswith("spend_")
    margins = [r.margin_rate for r in rows if r.margin_rate and (r.outcome or is_sales)]
    costs = [row.cost_per_taker for row in rows if row.cost_per_taker is not None]
    cost = keys.cost
    if isinstance(cost, dict):
        cost = {plain_value(name): one for name, one in cost.items()}.get(plain_value(action))
        if cost is None and not costs:
            raise SpecError(
                f"targeting: cost has nothing for {action!r}. If it is free, give it 0."
            )
    cost = next(iter(costs), 0.0) if cost is None else cost
    value = keys.value_per_unit or next(iter(margins), 1.0)
    is_guessed = not (keys.value_per_unit or margins or outcome.startswith("profit"))
    return Price(value, COST + cost if isinstance(cost, str) else cost, is_guessed)


def can_be_given(study: Study) -> list[int]:
    """The comparisons whose action could be given to a customer who is already known."""
    return [
        c
        for c, one in enumerate(study.comparisons)
        if one.headline
        and not one.negative_control
        and not (one.timing and one.timing.of_newcomers)
    ]


def with_targeting(layout: Layout) -> Layout:
    """Checks the keys before any fitting, and has every action predicted for every customer."""
    study, keys = layout.study, layout.study.keys.targeting
    if not keys or study.is_placebo:
        return layout
    actions = [study.comparisons[c].action for c in can_be_given(study)]
    for name in keys.cost if isinstance(keys.cost, dict) else []:
        if plain_value(name) not in map(plain_value, actions):
            raise SpecError(
                f"targeting: cost names {name!r}, which is no action.{nearest(name, actions)}"
            )
    outcome = outcome_of(study, keys)
    for action in actions:
        price_of(study, keys, action, outcome)
    return layout.with_study(predicts_everyone=True)
