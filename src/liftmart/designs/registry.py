"""The designs, by the names that specs give them."""

from liftmart.designs.design import Design
from liftmart.designs.experiment import Experiment
from liftmart.designs.observational import Observational

DESIGNS: dict[str, Design] = {"observational": Observational(), "experiment": Experiment()}
