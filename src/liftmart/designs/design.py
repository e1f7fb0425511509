"""What a study design is. The pipeline does the rest, in the same way for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from liftmart.arrays import Array
from liftmart.findings import Finding
from liftmart.heterogeneity.customer_models import CustomerModel
from liftmart.inference.adjustment import Unmatched
from liftmart.learning.fitting import Trainer
from liftmart.learning.models import ComparisonFits, Fits
from liftmart.passes.block import Block
from liftmart.passes.steps import Blocks, Progress
from liftmart.passes.study import Study
from liftmart.tables.layout import Layout
from liftmart.tables.table import Table


@dataclass(frozen=True)
class Summary:
    findings: list[Finding]
    customer_models: Sequence[CustomerModel] = ()
    unmatched: Sequence[Unmatched] = ()
    left_out: Sequence[str] = ()  # the columns that turned out to be no features


class Design(Protocol):
    @property
    def headline(self) -> str:
        """The method whose estimates go in the mart att."""

    @property
    def comparison_fits(self) -> type[ComparisonFits]:
        """What it stores for each comparison."""

    @property
    def describes_customers(self) -> bool:
        """Whether it gives an effect for each, and lists those who were trimmed."""

    def plan(self, table: Table, spec: Any) -> Layout:
        """Checks the spec against the table, and says how its columns become blocks."""

    def fit(self, trainer: Trainer) -> Fits: ...

    def predict(self, block: Block, study: Study, fits: Fits) -> dict[str, Array]: ...

    def estimate(self, blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
        """From blocks with their predictions, a row of `estimates` for each action and outcome."""
