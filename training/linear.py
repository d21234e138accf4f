"""The ranker's linear model. It captures exact evidence that is too rare for boosted trees to learn."""

from dataclasses import dataclass

import numpy as np
from rows import Floats, Rows, Values
from scipy.optimize import minimize  # type: ignore[import-untyped]

# The magnitude that marks a feature's value as unknown.
UNKNOWN = 1e6


def squashed(values: Values) -> Values:
    """As in crates/ranking/src/features/mod.rs: a signed logarithm, and 0 for what is not known."""
    size = np.abs(values)
    size[size >= UNKNOWN] = 0
    signed: Values = np.copysign(np.log1p(size, out=size), values, out=size)
    return signed


@dataclass(frozen=True)
class Linear:
    weights: Floats
    bias: float

    @staticmethod
    def fit(rows: Rows, penalty: float) -> "Linear":
        scaled = squashed(rows.values)
        mean, spread = scaled.mean(axis=0, dtype=np.float64), scaled[::5].std(axis=0, dtype=np.float64) + 0.02
        scaled -= mean.astype(np.float32)
        scaled /= spread.astype(np.float32)

        def cost(weights: Floats) -> tuple[float, Floats]:
            scores = np.clip(scaled @ weights[:-1].astype(np.float32) + 3 * weights[-1] + rows.start, -40, 40)
            by_row = rows.gradients(scores)[0]
            slope = np.append(by_row.astype(np.float32) @ scaled, 3 * by_row.sum())
            loss = float(rows.weights @ rows.losses(scores) + penalty * weights @ weights)
            return loss, slope + 2 * penalty * weights

        best = minimize(cost, np.zeros(len(mean) + 1), jac=True, method="L-BFGS-B", options={"maxiter": 70}).x
        weights = best[:-1] / spread
        return Linear(weights, float(3 * best[-1] - weights @ mean))

    def predict(self, rows: Rows) -> Floats:
        scores: Floats = (squashed(rows.values) @ self.weights.astype(np.float32)).astype(np.float64) + self.bias
        return scores
