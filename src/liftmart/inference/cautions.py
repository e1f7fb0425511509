"""The reasons to refuse or doubt an estimate that hold in every design."""

from collections.abc import Iterator

from liftmart.doubts import Doubt, is_material
from liftmart.inference.estimate import Estimate
from liftmart.inference.outcome_facts import OddValue, OutcomeFacts
from liftmart.inference.weighted_means import FEW_TAKERS
from liftmart.learning.targets import MIN_CONTROLS, MIN_TAKERS
from liftmart.passes.study import Study
from liftmart.text import as_json, rounded_number

ALL_EXPLAINED = 0.999
ONE_UNIT_SHARE = 0.5
FEW_CLUSTERS = 30
FEW_EVENTS = 10

MORE_TAKERS = "Include more customers, or in an event spec a longer action window."
EXCLUDE = "If it was measured after the action, list it in exclude_features."


def refusal(code: str, message: str, remedy: str = "", feature: str | None = None) -> Doubt:
    return Doubt(code=code, message=message, remedy=remedy, feature=feature, refuses=True)


def too_few(controls: int, takers: int) -> Doubt:
    code = "too_few_customers"
    if not takers:
        message = "There are no takers: nobody eligible took the action."
        return refusal(code, message, "Check the action's spelling and the dates.")
    if not controls:
        message = "There are no controls: everyone eligible took the action."
        return refusal(code, message, "Include customers who did not take it.")
    if takers < MIN_TAKERS:
        return refusal(
            code, f"Too few takers: {takers}, and an estimate needs {MIN_TAKERS}.", MORE_TAKERS
        )
    message = f"Too few controls: {controls}, and an estimate needs {MIN_CONTROLS}."
    return refusal(code, message, "Include more customers who did not take the action.")


CONSTANT = refusal(
    "no_data",
    "The outcome is constant: every customer has the same value.",
    "If a blank means none, fill it in with 0. Otherwise choose another.",
)
NO_ERROR = refusal(
    "too_few_customers",
    "There is no measure of error: an arm has one cluster, or its outcome never varies.",
    "Include more clusters or customers.",
)
NAIVE = Doubt(
    code="not_adjusted",
    message="Not adjusted for anything: shown only for contrast.",
    remedy="Use the headline in att.",
)
NO_FEATURES = Doubt(
    code="not_adjusted",
    message="There are no features that vary, so this is an effect only if the action was"
    " randomised.",
    remedy="Add columns that were measured before the action.",
)


def too_many_values(name: str) -> Doubt:
    return Doubt(
        code="too_many_values",
        message=f"{name!r} goes with both the action and the outcome, but has too many values to"
        " compare customers within each.",
        remedy="Group its values, or put fewer actions in the analysis.",
        feature=name,
    )


def refusals_beforehand(study: Study, comparison: int, outcome: int) -> list[Doubt]:
    if unavailable := study.outcomes[outcome].unavailable:
        return [unavailable.model_copy(update={"refuses": True})]
    return [doubt for doubt in study.comparisons[comparison].doubts if doubt.refuses]


def about_the_rows(
    study: Study, comparison: int, outcome: int, found: Estimate, level: float = 0.0
) -> Iterator[Doubt]:
    """What planning saw in the data. `level` is the takers' mean outcome."""
    compared, described = study.comparisons[comparison], study.outcomes[outcome]
    yield from compared.doubts
    for fault in (*compared.faults, *described.faults):
        if fault.outcome in (None, described.name):
            yield fault.for_result(found.value, 0.0, level, found.n_treated / study.n_rows)


def about_precision(study: Study, found: Estimate) -> Iterator[Doubt]:
    yield from few_clusters(study, found.fewest_units)
    if found.n_treated < FEW_TAKERS:
        yield few_takers(found.n_treated)
    elif found.largest_share > ONE_UNIT_SHARE:
        yield one_extreme(found)


def few_takers(count: int, who: str = "takers") -> Doubt:
    verb = "took" if who == "takers" else "did not take"
    message = f"Few {who}: only {count} customers {verb} the action."
    return Doubt(code="few_takers", message=message, remedy=MORE_TAKERS)


def one_extreme(found: Estimate) -> Doubt:
    return Doubt(
        code="one_extreme",
        message=f"One extreme customer or cluster accounts for {min(found.largest_share, 1):.0%} of"
        " the uncertainty.",
        remedy="If it is a wholesale or test account, leave it out.",
    )


def odd_value(
    name: str, value: float, n_rows: int, found: Estimate, without: Estimate | None
) -> list[Doubt]:
    """From the estimates with and without the rows that have a value such as -999."""
    shift, error = (found.value - without.value, without.std_error) if without else (found.value, 0)
    return missing_code(name, OddValue(value, n_rows, shift, error), found)


def few_clusters(study: Study, clusters: int) -> Iterator[Doubt]:
    """`clusters` are those of the arm with fewer."""
    if study.keys.cluster_column and clusters < FEW_CLUSTERS:
        yield Doubt(
            code="few_clusters",
            message=f"The takers or the controls come from only {clusters} clusters.",
            remedy=f"Include at least {FEW_CLUSTERS} of each.",
        )


def copied_rows(share: float) -> Iterator[Doubt]:
    if share:
        yield Doubt(
            code="copied_rows",
            message=f"{share:.0%} of the rows are in the table more than once, and so the interval"
            " is too narrow.",
            remedy="Remove the copies. If they really are different customers, give id_column.",
        )


def missing_code(outcome: str, odd: OddValue | None, found: Estimate) -> list[Doubt]:
    if not odd or not is_material(odd.shift, found.value - odd.shift, odd.std_error):
        return []
    return [
        Doubt(
            code="missing_code",
            message=f"{outcome!r} is {odd.value:.12g} in {odd.n_rows:,} rows, which looks like a"
            " code"
            " for missing. Counting it moves the estimate by about"
            f" {rounded_number(abs(odd.shift))}.",
            remedy=f'If it is one, add "missing_values": {{{as_json(outcome)}: [{odd.value:.12g}]}}'
            " to"
            f' the spec. If it is real, add "missing_values": {{{as_json(outcome)}: []}}.',
            feature=outcome,
            refuses=True,
        )
    ]


def doubts_about_outcome(
    found: Estimate, facts: OutcomeFacts, closest: tuple[str, float], who: str = "takers"
) -> Iterator[Doubt]:
    """`who` is the arm that `found.n_treated` counts."""
    if facts.explained > ALL_EXPLAINED:
        yield Doubt(
            code="copies_outcome",
            message=f"The features all but determine the outcome, {closest[0]!r} most of all, which"
            " would hide any effect.",
            remedy=EXCLUDE,
            feature=closest[0],
        )
    if found.n_treated < FEW_TAKERS:
        yield few_takers(found.n_treated, who)
        return
    if facts.is_rate:
        rates = facts.taker_mean, facts.baseline(found.value)
        if found.n_treated * max(min(rate, 1 - rate) for rate in rates) < FEW_EVENTS:
            yield Doubt(
                code="rare_outcome",
                message=f"The outcome is the same for nearly everyone: {facts.taker_mean:.1%} of"
                " takers have it. So the range rests on a few customers.",
                remedy="Include more customers, or choose an outcome that varies more.",
            )
        return
    if found.variance_floored:
        yield Doubt(
            code="rare_outcome",
            message="The outcome is skewed: a few large values dominate it, and"
            f" {found.n_treated:,}"
            f" {who} can miss them. We widened the range for that.",
            remedy=MORE_TAKERS,
        )
    if found.largest_share > ONE_UNIT_SHARE:
        yield one_extreme(found)
