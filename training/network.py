"""The second stage: a network with one hidden layer, over the features of both stages."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from linear import UNKNOWN, squashed
from rows import Flags, Floats, Numbers, Rows, Values

# Chosen by cross-validation over repositories. The dropouts are drawn once for each query.
SETTINGS: dict[str, Any] = {
    "units": 48,
    "epochs": 10,
    "batch": 32,
    "rate": 3e-3,
    "decay": 0.7,
    "input_dropout": 0.25,
    "unit_dropout": 0.25,
    "seed": 1,
}
# As in crates/ranking/src/network.rs.
WEIGHT_UNIT = 1e-3
USUAL = 0.7
FURTHEST = 12.0


@dataclass(frozen=True)
class Inputs:
    """Each feature in three forms: its distance from the mean, how unusual that is, and whether it is unknown."""

    mean: Values
    spread: Values
    may_be_unknown: Flags

    @staticmethod
    def fit(rows: Rows) -> "Inputs":
        values = squashed(rows.values)
        mean, spread = values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64) + 0.1
        unknown = np.abs(rows.values) >= UNKNOWN
        # Features that are unknown together need one flag.
        firsts = {np.packbits(unknown[:, at]).tobytes(): at for at in np.flatnonzero(unknown.any(axis=0))}
        flagged = np.isin(np.arange(len(mean)), list(firsts.values()))
        return Inputs(mean.round(3).astype(np.float32), spread.round(3).astype(np.float32), flagged)

    def of(self, rows: Rows) -> Values:
        values = np.clip((squashed(rows.values) - self.mean) / self.spread, -FURTHEST, FURTHEST)
        unknown = np.abs(rows.values[:, self.may_be_unknown]) >= UNKNOWN
        return np.column_stack([values, np.maximum(np.abs(values) - USUAL, 0), unknown]).astype(np.float32)


@dataclass(frozen=True)
class Network:
    features: list[str]
    inputs: Inputs
    # Weights by input and unit, then values by unit. The first unit is linear, and the others are ReLUs.
    weights: Values
    biases: Values
    outputs: Values

    @staticmethod
    def fit(rows: Rows, settings: dict[str, Any]) -> "Network":
        """Trains by Adam with weight decay. Returns a running mean of the weights, which is steadier than the last."""
        random, inputs = np.random.default_rng(settings["seed"]), Inputs.fit(rows)
        table, units = inputs.of(rows), settings["units"] + 1
        weights = random.normal(0, 0.5 / table.shape[1] ** 0.5, (table.shape[1], units)).astype(np.float32)
        outputs = random.normal(0, 0.1, units).astype(np.float32)
        weights[:, 0], outputs[0] = 0, 1
        current = Network(rows.features, inputs, weights, np.zeros(units, np.float32), outputs)
        parts = [current.weights, current.biases, current.outputs]
        means, slopes, squares = ([np.zeros_like(part) for part in parts] for _ in range(3))
        count = len(rows.weights) // settings["batch"]
        epochs = [np.array_split(random.permutation(len(rows.weights)), count) for _ in range(settings["epochs"])]
        for step, queries in enumerate((batch for epoch in epochs for batch in epoch), 1):
            gradients = current.gradients(*batch_of(rows, table, queries), settings, random)
            rate = settings["rate"] * min(step / 50, 1) * (1 - 0.8 * step / (count * len(epochs)))
            weights *= 1 - rate * settings["decay"]
            for part, gradient, mean, slope, square in zip(parts, gradients, means, slopes, squares, strict=True):
                slope += 0.1 * (gradient - slope)
                square += 0.01 * (gradient * gradient - square)
                part -= rate * slope / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
                mean += min(1, 4 / step) * (part - mean)
        stored = np.round(means[0] / WEIGHT_UNIT) * WEIGHT_UNIT
        return Network(rows.features, inputs, stored.astype(np.float32), means[1], means[2])

    def gradients(
        self, batch: Rows, table: Values, settings: dict[str, Any], random: np.random.Generator
    ) -> list[Values]:
        def dropout(width: int, share: float) -> Values:
            kept = random.random((len(batch.weights), width), dtype=np.float32) > share
            return (kept / np.float32(1 - share)).astype(np.float32)[batch.query]

        table = table * dropout(table.shape[1], settings["input_dropout"])
        units = table @ self.weights + self.biases
        passed = (units > 0) * dropout(units.shape[1], settings["unit_dropout"])
        passed[:, 0] = 1
        scores = np.clip((units * passed) @ self.outputs + batch.start, -30, 30)
        by_row = (batch.gradients(scores)[0] / len(batch.weights)).astype(np.float32)
        by_unit, by_output = by_row[:, None] * self.outputs * passed, by_row @ (units * passed)
        by_output[0] = 0
        return [table.T @ by_unit, by_unit.sum(axis=0), by_output.astype(np.float32)]

    def predict(self, rows: Rows) -> Floats:
        units = self.inputs.of(rows) @ self.weights + self.biases
        units[:, 1:] = np.maximum(units[:, 1:], 0)
        scores: Floats = rows.start + units @ self.outputs
        return scores

    def fields(self, start: float) -> dict[str, object]:
        count, whole = len(self.features), np.round(self.weights / WEIGHT_UNIT).astype(int).tolist()
        flags = iter(whole[2 * count :])
        inputs = [
            {
                "feature": name,
                "mean": round(float(self.inputs.mean[at]), 3),
                "spread": round(float(self.inputs.spread[at]), 3),
                "value": whole[at],
                "unusual": whole[count + at],
                "unknown": next(flags) if self.inputs.may_be_unknown[at] else [],
            }
            for at, name in enumerate(self.features)
        ]
        biases, outputs = ([round(float(value), 4) for value in part] for part in (self.biases, self.outputs))
        return {"start": start, "biases": biases, "outputs": outputs, "inputs": inputs}


def batch_of(rows: Rows, table: Values, queries: Numbers) -> tuple[Rows, Values]:
    """Returns the rows of these queries, without their features, and their slice of the table."""
    sizes = np.append(rows.firsts, len(rows.query))[queries + 1] - rows.firsts[queries]
    query = np.repeat(np.arange(len(queries)), sizes)
    own = np.arange(len(query)) + (rows.firsts[queries] - np.cumsum(sizes) + sizes)[query]
    by_row = (rows.values[own, :0], query, rows.right[own], rows.stands_for[own], rows.start[own])
    return Rows([], *by_row, rows.weights[queries], rows.outside[queries], rows.outside_right[queries]), table[own]
