"""Fits and findings as the rows that a run stores, and back."""

import json
from collections.abc import Iterable, Sequence

import pyarrow as pa

from liftmart.arrays import Stored
from liftmart.designs.design import Design, Summary
from liftmart.engines.spark.frames import Dataset, local_rows
from liftmart.findings import Finding
from liftmart.heterogeneity.customer_models import CustomerModel
from liftmart.inference.adjustment import Unmatched
from liftmart.learning.models import Fits, SharedFits

CUSTOMER_MODEL, UNMATCHED = "customer_model", "unmatched"
FITS_SCHEMA = "part int, fitted string"
FINDINGS_SCHEMA = "kind string, action string, outcome string, finding string"


def fits_rows(fits: Fits) -> pa.Table:
    parts = [part.model_dump_json() for part in (fits.shared, *fits.comparisons)]
    return local_rows(enumerate(parts), FITS_SCHEMA)


def read_fits(rows: Dataset, design: Design) -> Fits:
    shared, *comparisons = rows.arrow("part", "fitted").sort_by("part")["fitted"].to_pylist()
    return Fits(
        shared=SharedFits.model_validate_json(shared),
        comparisons=list(map(design.comparison_fits.model_validate_json, comparisons)),
    )


def findings_rows(findings: Iterable[Finding], **kept: Sequence[Stored]) -> pa.Table:
    """`kept` are models to store beside the findings, by their kinds."""
    rows = [(f.kind, f.action, f.outcome, f.as_json()) for f in findings]
    rows += [(kind, None, None, one.model_dump_json()) for kind in kept for one in kept[kind]]
    return local_rows(rows, FINDINGS_SCHEMA)


def summary_rows(summary: Summary) -> pa.Table:
    kept = {CUSTOMER_MODEL: summary.customer_models, UNMATCHED: summary.unmatched}
    return findings_rows(summary.findings, **kept)


def read_customer_models(findings: Dataset) -> Summary:
    """What a summary has beside its findings."""
    models, unmatched = (
        findings.where(kind=kind).records("finding") for kind in (CUSTOMER_MODEL, UNMATCHED)
    )
    return Summary(
        [],
        [CustomerModel.model_validate_json(row["finding"]) for row in models],
        [Unmatched.model_validate_json(row["finding"]) for row in unmatched],
    )


def read_estimates(findings: Dataset) -> list[Finding]:
    rows = findings.where(kind="estimates").records("action", "outcome", "finding")
    return [Finding("estimates", r["action"], r["outcome"], json.loads(r["finding"])) for r in rows]
