"""The first stage of the ranker: a linear model, and boosted trees that correct it."""

from dataclasses import dataclass, replace
from typing import Any

import lightgbm
import trees
from linear import Linear
from rows import Floats, Rows

# The trees start from this fraction of the linear score. From zero, their first steps overshoot on the rare fixes.
LINEAR_SHARE = 0.6


@dataclass(frozen=True)
class Stage:
    features: list[str]
    boosted: lightgbm.Booster
    linear: Linear

    @staticmethod
    def fit(rows: Rows, settings: dict[str, Any]) -> "Stage":
        for_trees = dict(settings)
        linear = Linear.fit(rows, for_trees.pop("linear_penalty"))
        started = replace(rows, start=rows.start + LINEAR_SHARE * linear.predict(rows))
        return Stage(rows.features, trees.fit(started, for_trees), linear)

    def predict(self, rows: Rows) -> Floats:
        return rows.start + LINEAR_SHARE * self.linear.predict(rows) + trees.predict(self.boosted, rows)

    def fields(self, start: float) -> dict[str, object]:
        """The weights are scaled here, so that the ranker only has to add the parts."""
        return {
            "features": self.features,
            "bias": round(start + LINEAR_SHARE * self.linear.bias, 4),
            "weights": [float(f"{LINEAR_SHARE * weight:.4g}") for weight in self.linear.weights],
            "trees": trees.flatten(self.boosted),
        }
