"""Fits and findings as the rows that a run stores, and back."""

from collections.abc import Iterable, Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from liftmart.arrays import Stored
from liftmart.designs.design import Design, Summary
from liftmart.engines.spark.frames import local_frame
from liftmart.findings import Finding
from liftmart.heterogeneity.customer_models import CustomerModel
from liftmart.inference.adjustment import Unmatched
from liftmart.learning.models import Fits, SharedFits

CUSTOMER_MODEL, UNMATCHED = "customer_model", "unmatched"
FITS_SCHEMA = "part int, fitted string"
FINDINGS_SCHEMA = "kind string, action string, outcome string, finding string"


def fits_frame(spark: SparkSession, fits: Fits) -> DataFrame:
    parts = [part.model_dump_json() for part in (fits.shared, *fits.comparisons)]
    return local_frame(spark, enumerate(parts), FITS_SCHEMA)


def read_fits(frame: DataFrame, design: Design) -> Fits:
    shared, *comparisons = (
        frame.select("part", "fitted").toArrow().sort_by("part")["fitted"].to_pylist()
    )
    return Fits(
        shared=SharedFits.model_validate_json(shared),
        comparisons=list(map(design.comparison_fits.model_validate_json, comparisons)),
    )


def findings_frame(
    spark: SparkSession, findings: Iterable[Finding], **kept: Sequence[Stored]
) -> DataFrame:
    """`kept` are models to store beside the findings, by their kinds."""
    rows = [(f.kind, f.action, f.outcome, f.as_json()) for f in findings]
    rows += [(kind, None, None, one.model_dump_json()) for kind in kept for one in kept[kind]]
    return local_frame(spark, rows, FINDINGS_SCHEMA)


def summary_frame(spark: SparkSession, summary: Summary) -> DataFrame:
    kept = {CUSTOMER_MODEL: summary.customer_models, UNMATCHED: summary.unmatched}
    return findings_frame(spark, summary.findings, **kept)


def read_customer_models(findings: DataFrame) -> Summary:
    """What a summary has beside its findings."""
    kept = findings.where(F.col("kind").isin(CUSTOMER_MODEL, UNMATCHED))
    rows = kept.select("kind", "finding").collect()
    return Summary(
        [],
        [CustomerModel.model_validate_json(text) for kind, text in rows if kind == CUSTOMER_MODEL],
        [Unmatched.model_validate_json(text) for kind, text in rows if kind == UNMATCHED],
    )
