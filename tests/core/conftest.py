import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def confounded():
    """Features, takers and an outcome, on which the action adds 2."""

    def make(n=4000, seed=0, intercept=-1.0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(n, 5))
        took = (rng.random(n) < expit(intercept + 0.8 * x[:, 0] - 0.4 * x[:, 1])).astype(int)
        return x, took, 3 * x[:, 0] + x[:, 2] + 2 * took + rng.normal(size=n)

    return make
