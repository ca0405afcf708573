"""The prices of a model."""

import numpy as np
import pytest

from fcs_hpc.terms.fitting import Family
from fcs_hpc.terms.form import line
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.priors import Prior
from tests.terms.common import LEVELS, fitted, rows_of


def test_mostly_zero_counts_do_not_make_a_term_noisier_than_it_is():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    bursts = np.where(np.abs(X[:, 0]) > 1.5, 5, 1)
    counts = bursts * rng.poisson(0.1 / bursts) * 1.0
    family = Family("poisson", is_sized=True, mean_count=counts.mean())
    rows = rows_of(X, rng.integers(LEVELS, size=5000), counts / counts.mean(), family)
    fit, prior = fitted(rows, (line(0),)), Prior(rows, Limits(12, 25))
    inflation = fit.solution.sandwiches[1] / fit.solution.variances[1] / rows.dispersion(fit)
    assert rows.mass < 0.6 * rows.count and inflation > 1.2
    plain = prior.of_terms(fit.terms, 1.0) - prior.of_terms(fit.terms, 0.0)
    noisy = prior.cost(fit, 1.0) - prior.cost(fit, 0.0) - plain
    assert noisy < inflation - 1 and noisy == pytest.approx(inflation - 1, rel=0.05)
