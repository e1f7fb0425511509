"""An event study with both the default design and a difference in differences."""

from dataclasses import replace

from liftmart.designs.design import Summary
from liftmart.designs.difference_in_differences import from_logs
from liftmart.designs.difference_in_differences.evidence import METHOD
from liftmart.designs.observational import Observational, summary
from liftmart.learning.models import Fits
from liftmart.passes.steps import Blocks, Progress
from liftmart.passes.study import Study


class SideBySide(Observational):
    """The design that the spec names has the headline and its evidence."""

    def __init__(self, study: Study) -> None:
        self.describes_customers = study.design != METHOD
        self.headline = Observational.headline if self.describes_customers else METHOD

    def estimate(self, blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
        usual = summary.summarise(blocks, study, fits, progress)
        estimates = [one for one in usual.findings if one.kind == "estimates"]
        rivals = {
            (one.action, one.outcome): one.values.get("estimate")
            for one in estimates
            if one.values["method"] == Observational.headline
        }
        progress("comparing before with after")
        differences = from_logs.findings(blocks, study, fits.shared.profile, rivals)
        if self.headline == METHOD:
            for one in estimates:
                one.values["design"] = "observational"
            return Summary([*estimates, *differences])
        beside = [one for one in differences if one.kind in ("estimates", "trend_checks")]
        return replace(usual, findings=[*usual.findings, *beside])
