"""What the metastore says of a table or a view."""

from dataclasses import dataclass

from pyspark.sql import SparkSession

HEADING = "# Detailed Table Information"
ICEBERG_VIEW = "table_type=ICEBERG-VIEW"  # it can't be altered, but is replaced in one step
OF_ONE_VERSION = (
    "Table",
    "Owner",
    "Created Time",
    "Last Access",
    "Created By",
    "Location",
    "Statistics",
)


@dataclass(frozen=True)
class Description:
    columns: list[tuple[str, ...]]  # with their comments, and then those that it is partitioned by
    details: dict[str, str]

    @classmethod
    def of(cls, spark: SparkSession, relation: str) -> Description:
        rows = [tuple(row) for row in spark.sql(f"describe table extended {relation}").collect()]
        end = next((i for i, row in enumerate(rows) if row[0] == HEADING), len(rows))
        return cls(rows[:end], {name: value for name, value, _ in rows[end:]})

    @property
    def location(self) -> str | None:
        return None if self.is_view else self.details.get("Location")

    @property
    def is_view(self) -> bool:
        return self.details.get("Type") == "VIEW"

    @property
    def file_format(self) -> str:
        return self.details.get("Provider", "").lower()

    @property
    def is_partitioned(self) -> bool:
        return any(column[0] == "# Partition Information" for column in self.columns)

    def is_like(self, other: Description) -> bool:
        """Whether they differ only in their names and their files."""
        blank = dict.fromkeys(OF_ONE_VERSION, "")
        return (self.columns, self.details | blank) == (other.columns, other.details | blank)
