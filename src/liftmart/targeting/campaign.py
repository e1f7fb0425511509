"""From a study's effects to a list, its value and its rules."""

from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array
from liftmart.errors import SpecError
from liftmart.findings import Finding, Row
from liftmart.passes.block import CONTROL, TAKER, Block
from liftmart.passes.steps import Blocks
from liftmart.spec.targeting import COST
from liftmart.tables.layout import Layout
from liftmart.targeting.budgets import LOWEST, NOBODY
from liftmart.targeting.conditions import Conditions
from liftmart.targeting.customers import Customers
from liftmart.targeting.decision import Decision, Policy, decide
from liftmart.targeting.offers import Market
from liftmart.targeting.rulebook import Rulebook
from liftmart.text import as_json, plain_name

MANY_STRANGERS = 0.05
NOTHING: Row = dict.fromkeys(
    ("share_treated", "cost_per_customer", "net_value_per_customer", "ci_low", "ci_high"), 0.0
) | {"total_cost": 0.0, "total_net_value": 0.0, "policy": "recommended", "is_chosen": True}


@dataclass(frozen=True)
class Campaign:
    policy: Policy
    findings: list[Finding]


def _name(market: Market, offer: int) -> str | None:
    return None if offer == NOBODY else market.offers[offer].action


def _verdict(market: Market, decision: Decision, chosen: Row) -> str:
    single = _name(market, decision.policy.offer)
    plain = f"giving {single!r} to everyone" if single else "leaving everyone alone"
    if single and market.keys.budget is not None:
        plain = f"giving {single!r} to as many as the budget allows, picked at random"
    if not decision.policy.is_targeted:
        said = f"Targeting could not be shown to beat the best single choice: {plain}."
        said += " The list is that choice."
        if single and chosen["ci_low"] <= 0:
            said += " Even it may earn nothing."
    elif decision.gain.interval()["ci_low"] <= 0:
        said = f"Targeting seems to beat {plain}, and with a larger budget it clearly does."
    else:
        said = f"Targeting clearly earns more than the best single choice, which is {plain}."
    if market.keys.budget is not None and not chosen["share_treated"]:
        said += " A larger budget may change that." * any(
            row["net_value_per_customer"] > 0 for _, row in decision.curve
        )
    if any(offer.price.is_guessed and offer.price.cost for offer in market.offers):
        said += " This counts each unit of the outcome as 1 of profit."
        said += " If it is not, give value_per_unit."
    return said


def _strangers(market: Market, listed: Blocks, n_customers: int) -> str:
    def count(block: Block) -> int:
        customers = Customers(block, market)
        return int((customers.is_eligible.any(axis=0) & ~customers.is_open.any(axis=0)).sum())

    share = market.needed(listed).total(count) / n_customers
    if share < MANY_STRANGERS:
        return ""
    said = f" The study had nobody comparable to {share:.0%} of the customers, so they get nothing."
    if market.resemblance:
        feature = market.study.features[market.resemblance.differs_most]
        said += f" The two tables differ most in {feature!r}."
    return said


def _check_costs(market: Market, study: Blocks) -> None:
    """A column of what was spent would make every control look free to treat."""

    def count(block: Block) -> Array:
        arms = block.arm[[offer.model.comparison for offer in market.offers]]
        sides = np.array([arms == CONTROL, arms == TAKER])
        return np.array([sides & (Customers(block, market).cost > 0), sides]).sum(axis=-1)

    if any(isinstance(offer.price.cost, str) for offer in market.offers):
        priced, sizes = study.total(count)
        for offer, (controls, takers) in zip(market.offers, (priced / sizes).T, strict=True):
            if controls < takers / 10:
                raise SpecError(
                    f"targeting: the cost column {str(offer.price.cost).removeprefix(COST)!r} is"
                    " zero or blank for those who did not get the action, so it seems to hold what"
                    " was spent. Give what treating each customer would cost, or one number."
                )


def _experiment_spec(market: Market) -> str | None:
    """For a table of those with a best_action, joined to what they went on to do."""
    spec = {
        "analysis_name": "list_test",
        "design": "experiment",
        "table": "list_results",
        "id_column": "customer_id",
        "treatment_column": "is_held_out",
        "control_value": True,
        "assignment_shares": {"true": market.keys.holdout, "false": 1 - market.keys.holdout},
        "target_column": market.outcome,
        "features": [],
        "segments": ["best_action"],
    }
    cluster = market.study.keys.cluster_column
    spec |= {"cluster_column": plain_name(cluster)} if cluster else {}
    return as_json(spec) if market.keys.holdout else None


def plan_campaign(layout: Layout, market: Market, study: Blocks, listed: Blocks) -> Campaign:
    def finding(kind: str, offer: int, row: Row) -> Finding:
        return Finding(kind, _name(market, offer), market.outcome, row)

    n_customers = listed.without_features().total(lambda block: len(block.key))
    left_out = "; ".join(f"{action} ({why})" for action, why in market.left_out.items()) or None
    summary = {"n_customers": n_customers, "budget": market.keys.budget, "is_targeted": False}
    summary |= {"holdout": market.keys.holdout, "actions_left_out": left_out}
    if not (market.offers and n_customers):
        why = "No action has a sound estimate" if n_customers else "There are no customers"
        note = {"verdict": f"{why}, so nothing is recommended."}
        findings = [
            finding("policy_summary", NOBODY, summary | note),
            finding("policy_value", NOBODY, NOTHING | note | {"budget": market.keys.budget}),
        ]
        return Campaign(Policy(False, NOBODY, LOWEST, 0.0), findings)
    _check_costs(market, study.without_features())
    decision = decide(market, market.needed(study), market.needed(listed))
    policy, conditions = decision.policy, Conditions(layout, market.profile.expansion)
    rules, of_rules = Rulebook(market, policy, conditions, n_customers).write(study, listed)
    chosen, gain = (
        next(row for _, row in decision.curve if row["is_chosen"]),
        decision.gain.interval(),
    )
    chosen["verdict"] = _verdict(market, decision, chosen) + _strangers(market, listed, n_customers)
    values = {offer.price.value_per_unit for offer in market.offers}
    summary |= {
        "verdict": chosen["verdict"],
        "is_targeted": policy.is_targeted,
        "value_per_unit": values.pop() if len(values) == 1 else None,
        "gain_per_customer": gain["estimate"],
        "gain_per_customer_ci_low": gain["ci_low"],
        "gain_per_customer_ci_high": gain["ci_high"],
        "experiment_spec": _experiment_spec(market),
    }
    findings = [
        finding("policy_summary", policy.offer, summary),
        finding("policy_value", NOBODY, of_rules),
    ]
    findings += [finding("policy_value", *row) for row in decision.curve]
    findings += [finding("policy_rules", *row) for row in rules]
    return Campaign(policy, findings)
