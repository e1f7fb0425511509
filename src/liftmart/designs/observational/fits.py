"""What the observational design keeps of each comparison, beside its models."""

from collections.abc import Sequence
from typing import cast

from liftmart.arrays import Stored
from liftmart.designs.observational.pace import Pace
from liftmart.learning.anchors import Anchor
from liftmart.learning.models import ComparisonFits, Fits
from liftmart.learning.suspects import Reading


class SecondLook(Stored):
    """Anchors and readings are by outcome."""

    anchors: dict[int, list[Anchor]] = {}
    pace: Pace | None = None
    readings: dict[int, Reading] = {}


class ObservationalFits(ComparisonFits):
    second_look: SecondLook = SecondLook()


def comparisons_of(fits: Fits) -> Sequence[ObservationalFits]:
    return cast(Sequence[ObservationalFits], fits.comparisons)
