"""The designs, by the names that specs give them."""

from liftmart.designs.design import Design
from liftmart.designs.difference_in_differences import DifferenceInDifferences
from liftmart.designs.dose import Dose
from liftmart.designs.experiment import Experiment
from liftmart.designs.instrument import Instrument
from liftmart.designs.observational import Observational
from liftmart.designs.side_by_side import SideBySide
from liftmart.passes.study import Study

DESIGNS: dict[str, Design] = {
    "observational": Observational(),
    "experiment": Experiment(),
    "difference_in_differences": DifferenceInDifferences(),
    "instrument": Instrument(),
    "dose": Dose(),
}


def design_of(study: Study) -> Design:
    return SideBySide(study) if study.with_differences else DESIGNS[study.design]
