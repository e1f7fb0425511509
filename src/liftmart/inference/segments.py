"""The rows of the mart of effects by segment."""

from collections.abc import Iterator

from liftmart.findings import Finding, Row
from liftmart.inference.cautions import ONE_UNIT_SHARE
from liftmart.inference.estimate import Estimate
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Segment, Study

PARTS = ("segments", "cohorts", "curve", "dose_response")


def part_row(study: Study, found: Estimate | None, shift: float = 0.0) -> Row | None:
    """The effect in a part of the study, unless that would describe only a few customers."""
    if found is None:
        return None
    fewest = (
        found.fewest_units
        if study.is_pooled
        else min(found.n_treated, found.n_control or found.n_treated)
    )
    if fewest < MIN_DESCRIBED_CUSTOMERS:
        return None
    status = {"status": "ok"}
    if found.variance_floored or found.largest_share > ONE_UNIT_SHARE:
        status = {"status": "caution", "status_reason": "It rests on few customers."}
    return found.moved(shift).row() | status


def segment_rows(
    study: Study, segment: Segment, by_level: list[Estimate | None], shift: float = 0.0
) -> Iterator[Row]:
    for level, found in zip(segment.levels, by_level, strict=True):
        if row := part_row(study, found, shift):
            yield {"segment": segment.name, "segment_value": level} | row


def inherit_cautions(findings: list[Finding]) -> None:
    """What puts a result in doubt does the same for its parts."""
    reasons = {
        (one.action, one.outcome): one.values["status_reason"]
        for one in findings
        if one.values.get("is_headline") and one.values["status"] == "caution"
    }
    for one in findings:
        if one.kind in PARTS and (reason := reasons.get((one.action, one.outcome))):
            own = one.values.get("status_reason") or ""
            one.values.update(status="caution", status_reason=f"{own} {reason}".strip())
