"""What the dbt Python models do for one run of an attribute, and how analyses read its scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.attributes.families import Family
from liftmart.attributes.fitting import fit_attribute
from liftmart.attributes.models import AttributeModel
from liftmart.attributes.on_spark import SCORES_SCHEMA, KnownLabels, Vectors
from liftmart.attributes.token_sets import VECTORS_SCHEMA
from liftmart.attributes.tokens import TokenSource
from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import Dataset, Output, local_rows, struct
from liftmart.engines.spark.table import SparkTable
from liftmart.errors import SpecError
from liftmart.findings import Finding
from liftmart.progress import report
from liftmart.spec.attributes import AttributeSpec
from liftmart.warehouse.input_states import check_unchanged, read_input
from liftmart.warehouse.run import Run, read_runs
from liftmart.warehouse.steps.stored import findings_rows
from liftmart.warehouse.upkeep import token_vectors

FAMILIES_SCHEMA = "family string, vectors_id string, n_customers bigint"
MODEL = "model"


@dataclass(frozen=True)
class AttributeRun:
    schema: str
    plan: Dataset  # this run's row, or none where only a model's columns are wanted

    @cached_property
    def _runs(self) -> list[Run]:
        return read_runs(self.plan)

    @property
    def _spec(self) -> AttributeSpec:
        return AttributeSpec.model_validate_json(self._runs[0]["spec"])

    @property
    def _families(self) -> list[Family]:
        """Everyone first."""
        return [Family(**family) for run in self._runs for family in run["families"]]

    @cached_property
    def _stored(self) -> RunTable:
        return token_vectors(Catalog(self.plan.spark, self.schema))

    def _vectors_of(self, family: Family) -> DataFrame:
        rows = self._stored.catalog.read(self._stored.name)
        return rows.where(F.col("vectors_id") == family.vectors_id).drop("vectors_id")

    def _vectors(self) -> Vectors:
        if {family.vectors_id for family in self._families} - self._stored.partitions():
            RunTable(self._stored.catalog, "liftmart_token_families").drop(
                {self._runs[0]["run_id"]}
            )
            raise SpecError("its token vectors are gone. The next build makes them again.")
        everyone, *families = map(self._vectors_of, self._families)
        return Vectors(everyone, families)

    def labels(self) -> list[KnownLabels]:
        run = self._runs[0]
        tables = (read_input(self.plan.spark, run["states"], name) for name in run["relations"])
        named = zip(self._spec.label_tables, tables, strict=False)
        return [KnownLabels(SparkTable(table), labels.column) for labels, table in named]

    def families(self, staged: Mapping[str, Dataset]) -> Output:
        """Stores the vectors that no earlier run has."""
        self._stored.ensure(struct(VECTORS_SCHEMA))
        rows = []
        for family in self._families:
            if family.vectors_id not in self._stored.partitions():
                report(f"building the token vectors of {family.name or 'the customers'}")
                source = TokenSource(
                    {name: rows.frame for name, rows in staged.items()},
                    self._spec.as_of,
                    self._spec.lookback_days,
                )
                check = partial(check_unchanged, self.plan.spark, self._runs[0]["states"])
                self._stored.add(family.vectors_id, source.vectors(family), check)
            rows.append((family.name, family.vectors_id, self._vectors_of(family).count()))
        return local_rows(rows, FAMILIES_SCHEMA)

    def fits(self, families: Dataset) -> Output:
        findings: list[Finding] = []
        models = []
        if self._runs:
            spec, vectors, labels = self._spec, self._vectors(), self.labels()
            values = labels[0].values()
            labelled, *trusted = (
                vectors.labelled(known, values, key)
                for known, key in zip(labels, ("labels", "trusted_labels"), strict=False)
            )
            sizes = {row["family"]: row["n_customers"] for row in families.records()}
            coverage = [sizes[name] / sizes[""] for name in spec.tokens]
            model, findings = fit_attribute(
                spec, values, labelled, next(iter(trusted), None), coverage, report
            )
            models.append(model)
        return findings_rows(findings, **{MODEL: models})

    def predictions(self, fits: Dataset) -> Output:
        if not self._runs:
            return local_rows([], SCORES_SCHEMA)
        report("scoring every customer")
        return self._vectors().scores(_model(fits))


def _model(fits: Dataset) -> AttributeModel:
    (stored,) = fits.where(kind=MODEL).records("finding")
    return AttributeModel.model_validate_json(stored["finding"])


def _scores(catalog: Catalog, run_id: str) -> tuple[DataFrame, list[str]]:
    """A run's predictions, and the values that their chances are for."""
    scores, fits = (
        RunTable(catalog, f"liftmart_attribute_{name}").rows(run_id)
        for name in ("predictions", "fits")
    )
    return scores.frame, _model(fits).values


def sampled_chances(catalog: Catalog, run_id: str, size: int) -> DataFrame:
    """Under each value's name, so that two versions are compared value by value."""
    scores, values = _scores(catalog, run_id)
    named = F.map_from_arrays(F.lit([f"{value} score" for value in values]), "chances")
    sample = scores.orderBy(F.xxhash64("customer_id")).limit(size)
    return sample.select(F.explode(named.cast("map<string, double>")).alias("feature", "value"))


def predicted_columns(catalog: Catalog, name: str, run_id: str) -> DataFrame:
    """customer_id, the label under the attribute's name, and the chance of each value but one."""
    if run_id not in RunTable(catalog, "liftmart_attribute_predictions").partitions():
        raise SpecError(f"the attribute {name!r} could not be predicted.")
    scores, values = _scores(catalog, run_id)
    chances = [F.col("chances")[i].alias(f"{name}={value} score") for i, value in enumerate(values)]
    return scores.select(
        "customer_id", F.coalesce("label", F.lit("(unlabelled)")).alias(name), *chances[1:]
    )
