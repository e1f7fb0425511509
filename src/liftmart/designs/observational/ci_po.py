"""The paper's baseline: potential outcomes from a regression within each propensity bin.

Every bootstrap draw repeats the whole procedure, the propensity model included. It runs on a
bounded sample, so on very large data its interval is that of the sample.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.estimate import Estimate
from liftmart.learning.models import Fits
from liftmart.learning.refining import MAX_CONTROLS, MAX_TAKERS
from liftmart.learning.targets import usable_outcomes
from liftmart.passes.block import uniform
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Blocks
from liftmart.passes.study import Study
from liftmart.spec.model_keys import CiPo

MIN_BIN_CONTROLS = 5
PRIOR_ROWS = 5.0  # a bin's ridge penalty: enough to keep a small bin's regression solvable


@dataclass(frozen=True)
class _Draw:
    study: Study
    fits: Fits
    bins: int

    def __call__(self, sample: Sample, job: tuple[int, float, int]) -> tuple[Array, int, int]:
        """Each outcome's effect, and the takers and controls used. Draw 0 is the data itself."""
        from scipy.stats import poisson
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        comparison, penalty, draw = job
        expansion = self.fits.shared.profile.expansion
        copies = np.ones(len(sample.took), np.intp)
        if draw:
            copies = np.searchsorted(
                poisson.cdf(np.arange(12), 1), uniform(sample.group, 10**6 + draw)
            )
        rows = copies > 0
        took, weight, y = (
            sample.took[rows],
            copies[rows].astype(float),
            np.nan_to_num(sample.y[:, rows]),
        )
        effects = np.full(len(y), np.nan)
        if took.all() or not took.any():
            return effects, 0, 0
        z = sample.expanded(expansion.expand)[
            expansion.usable(self.study.n_visible(comparison), False)
        ]
        z = z[:, rows].astype(float)
        model = LogisticRegression(alpha=max(penalty * len(took), 1e-6))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            index = model.fit(z.T, took, weight).decision_function(z.T)
        edges = np.quantile(index[took], np.linspace(0, 1, self.bins + 1))
        bin_of = np.where(index < edges[0], -1, np.searchsorted(edges[1:-1], index))
        total, used = np.zeros(len(y)), np.zeros(len(took), bool)
        for number in range(self.bins):
            takers, controls = took & (bin_of == number), ~took & (bin_of == number)
            if controls.sum() >= MIN_BIN_CONTROLS:
                weighted = z[:, controls] * weight[controls]
                prior = np.diag([0.0] + [PRIOR_ROWS] * (len(z) - 1))
                slopes = np.linalg.solve(
                    weighted @ z[:, controls].T + prior, weighted @ y[:, controls].T
                )
                total += (y[:, takers] - slopes.T @ z[:, takers]) @ weight[takers]
                used |= takers | controls
        if (used & took).any():
            effects = total / weight[used & took].sum()
        return effects, int((used & took).sum()), int((used & ~took).sum())


def estimate_all(blocks: Blocks, study: Study, fits: Fits) -> dict[tuple[int, int], Estimate]:
    """By comparison and outcome. Nothing unless the spec asks for this method."""
    if not study.keys.ci_po:
        return {}
    keys = study.keys.ci_po if isinstance(study.keys.ci_po, CiPo) else CiPo()
    jobs = {
        fit.comparison: [
            (fit.comparison, fit.of("propensity").linear.penalty, draw)
            for draw in range(keys.bootstrap_draws + 1)
        ]
        for fit in fits.comparisons
        if study.comparisons[fit.comparison].headline
    }
    rates = sampling_rates(study, fits.shared.profile.arm_sizes, MAX_CONTROLS, MAX_TAKERS)
    work = _Draw(study, Fits(shared=fits.shared, comparisons=[]), keys.bins)
    done = dict(on_samples(blocks, study, rates, jobs, work))
    estimates = {}
    for comparison, (data, *draws) in jobs.items():
        effects, takers, controls = done[data]
        for outcome in usable_outcomes(study, comparison):
            again = np.array([done[draw][0][outcome] for draw in draws])
            again = again[np.isfinite(again)]
            error = float(again.std(ddof=1)) if len(again) > len(draws) / 2 else np.nan
            estimates[comparison, outcome] = Estimate(
                float(effects[outcome]), error, takers, controls
            )
    return estimates
