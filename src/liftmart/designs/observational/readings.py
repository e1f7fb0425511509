"""The refusal where a purchase may be a fee, and the two readings give different answers."""

from liftmart.doubts import Doubt
from liftmart.inference.estimate import Estimate
from liftmart.text import rounded_number


def of_purchase(against_all: Estimate | None, found: Estimate) -> list[Doubt]:
    """For a purchase that is nearly always alone in its order."""
    if not against_all:
        return []
    return [
        Doubt(
            code="fee_or_purchase",
            message="This is nearly always bought on its own, like a fee, so its buyers may not"
            " have"
            f" been shopping. If they were, the effect is {rounded_number(found.value)}; if not,"
            f" {rounded_number(against_all.value)}.",
            remedy='For a fee or a subscription, give the action "comparison": "all". For goods'
            " that"
            ' people buy on an ordinary visit, give it "comparison": "active".',
            could_move_by=abs(against_all.value - found.value),
            refuses=True,
        )
    ]
