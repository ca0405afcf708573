"""Logistic regression by Newton's method, in NumPy: scikit-learn takes longer to import than a
small run takes. It has the loss and the attributes of that library's `LogisticRegression`."""

from typing import Self

import numpy as np

from fcs_hpc.types import Floats, Target

MOST_STEPS, MOST_HALVINGS = 100, 30
TOLERANCE = 1e-13
"""Of the gain that a step promises, as a share of the loss."""
CELLS_AT_ONCE = 2**20


def softmax(scores: Floats) -> Floats:
    """One column of scores is the log-odds of the second of two classes."""
    return np.exp(_log_softmax(scores))


class NewtonLogistic:
    """Lowers C times the summed log-loss, plus half the squared coefficients."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C
        self._parameters: Floats | None = None

    def fit(self, columns: Floats, target: Target, sample_weight: Floats | None = None) -> Self:
        """A second call, with another C, starts from the first one's result."""
        self.classes_, codes = np.unique(target, return_inverse=True)
        weights = self.C * (np.ones(len(codes)) if sample_weight is None else sample_weight)
        design, rows = np.column_stack([columns, np.ones(len(codes))]), np.arange(len(codes))
        outputs = len(self.classes_) if len(self.classes_) > 2 else 1
        ridge = _ridge(outputs, design.shape[1])

        def loss_at(parameters: Floats) -> tuple[float, Floats]:
            logs, flat = _log_softmax(design @ parameters.T), parameters.ravel()
            return float(flat @ ridge @ flat / 2 - weights @ logs[rows, codes]), logs

        at = np.zeros((outputs, design.shape[1])) if self._parameters is None else self._parameters
        loss, logs = loss_at(at)
        for _ in range(MOST_STEPS):
            errors = np.exp(logs)
            hessian = _hessian(design, errors[:, -outputs:], weights) + ridge
            errors[rows, codes] -= 1
            gradient = ((errors[:, -outputs:].T * weights) @ design).ravel() + ridge @ at.ravel()
            step = np.linalg.solve(hessian, gradient).reshape(at.shape)
            if gradient @ step.ravel() <= TOLERANCE * loss:
                at = at - step
                break
            for _ in range(MOST_HALVINGS):
                if (tried := loss_at(at - step))[0] < loss:
                    break
                step /= 2
            else:
                break
            at, (loss, logs) = at - step, tried
        self._parameters, self.coef_, self.intercept_ = at, at[:, :-1], at[:, -1]
        return self

    def predict_proba(self, columns: Floats) -> Floats:
        return softmax(columns @ self.coef_.T + self.intercept_)

    def predict(self, columns: Floats) -> Target:
        return np.asarray(self.classes_[self.predict_proba(columns).argmax(axis=1)])


def _log_softmax(scores: Floats) -> Floats:
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    scores = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))


def _ridge(outputs: int, width: int) -> Floats:
    """The penalty's Hessian. Several intercepts have a free sum, which it holds at zero."""
    is_intercept = np.tile(np.arange(width) == width - 1, outputs)
    return np.diag(1.0 - is_intercept) + np.outer(is_intercept, is_intercept) * (outputs > 1)


def _hessian(design: Floats, shares: Floats, weights: Floats) -> Floats:
    """The sum over rows of w (diag(p) - p p') x (x x'), a Kronecker product."""
    if shares.shape[1] == 1:
        return (design.T * (weights * shares[:, 0] * (1 - shares[:, 0]))) @ design
    outputs, width = shares.shape[1], design.shape[1]
    hessian, diagonal = np.zeros((outputs * width,) * 2), np.zeros((outputs * width, width))
    step = max(1, CELLS_AT_ONCE // len(hessian))
    for rows in (slice(start, start + step) for start in range(0, len(design), step)):
        rooted = design[rows] * np.sqrt(weights[rows, None])
        products = (shares[rows, :, None] * rooted[:, None]).reshape(len(rooted), -1)
        hessian -= products.T @ products
        diagonal += products.T @ rooted
    for own in (slice(start, start + width) for start in range(0, len(hessian), width)):
        hessian[own, own] += diagonal[own]
    return hessian
