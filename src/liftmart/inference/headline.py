"""The rows of `estimates` for a design with one method, beside the naive comparison."""

from liftmart.doubts import Doubt, verdict
from liftmart.findings import Row
from liftmart.inference import cautions
from liftmart.inference.estimate import Estimate


def is_refused(doubts: list[Doubt]) -> bool:
    return any(doubt.refuses for doubt in doubts)


def estimate_rows(
    about: Row, found: Estimate | None, naive: Estimate | None, doubts: list[Doubt]
) -> list[Row]:
    """`about` has the method, and the arms' sizes for when there is no estimate."""
    about = {"comparison": "all", "can_be_totalled": False} | about
    if found is None or is_refused(doubts):
        refused = verdict(doubts if is_refused(doubts) else [cautions.NO_ERROR])
        return [about | refused, about | refused | {"method": "naive"}]
    own = [doubt for doubt in doubts if doubt.matters(found.value, found.std_error)]
    plain = naive.row() | verdict([cautions.NAIVE]) if naive else verdict([cautions.NO_ERROR])
    return [about | found.row() | verdict(own), about | plain | {"method": "naive"}]
