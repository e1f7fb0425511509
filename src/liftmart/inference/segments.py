"""The rows of the mart of effects by segment."""

from collections.abc import Iterator

from liftmart.findings import Finding, Row
from liftmart.inference.cautions import ONE_UNIT_SHARE
from liftmart.inference.estimate import Estimate
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Segment


def segment_rows(
    segment: Segment, by_level: list[Estimate | None], shift: float = 0.0
) -> Iterator[Row]:
    for level, found in zip(segment.levels, by_level, strict=True):
        if found and min(found.n_treated, found.n_control) >= MIN_DESCRIBED_CUSTOMERS:
            status = {"status": "ok"}
            if found.variance_floored or found.largest_share > ONE_UNIT_SHARE:
                status = {"status": "caution", "status_reason": "It rests on few customers."}
            yield (
                {"segment": segment.name, "segment_value": level}
                | found.moved(shift).row()
                | status
            )


def inherit_cautions(findings: list[Finding]) -> None:
    """What puts a result in doubt does the same for its parts."""
    reasons = {
        (one.action, one.outcome): one.values["status_reason"]
        for one in findings
        if one.values.get("is_headline") and one.values["status"] == "caution"
    }
    for one in findings:
        if one.kind == "segments" and (reason := reasons.get((one.action, one.outcome))):
            own = one.values.get("status_reason") or ""
            one.values.update(status="caution", status_reason=f"{own} {reason}".strip())
