"""Candidates as rows of features, and the listwise likelihood over them.

Each query is one softmax over its rows and what lies outside them: "none of these", and any candidate without a row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Numbers = NDArray[np.int64]
Values = NDArray[np.float32]


@dataclass(frozen=True)
class Rows:
    features: list[str]
    values: Values
    # For each row: its query, whether it is the fix, how many candidates it stands for, and its starting score.
    query: Numbers
    right: Flags
    stands_for: Floats
    start: Floats
    # For each query: how much it counts, the odds outside its rows, and the part of those that is the right answer.
    weights: Floats
    outside: Floats
    outside_right: Floats

    def keep(self, kept: Flags) -> "Rows":
        """Selects some whole queries, given by their rows."""
        used, query = np.unique(self.query[kept], return_inverse=True)
        by_row = (self.values[kept], query, self.right[kept], self.stands_for[kept], self.start[kept])
        return Rows(self.features, *by_row, self.weights[used], self.outside[used], self.outside_right[used])

    def narrowed(self, kept: Flags, scores: Floats) -> "Rows":
        """Returns the kept rows with these starting scores. The odds of the other rows join the outside odds."""
        left = np.exp(scores) * self.stands_for * ~kept
        outside, outside_right = self.outside + self.total(left), self.outside_right + self.total(left * self.right)
        by_row = (self.values[kept], self.query[kept], self.right[kept], self.stands_for[kept], scores[kept])
        return Rows(self.features, *by_row, self.weights, outside, outside_right)

    def with_columns(self, names: list[str], values: Values | Floats) -> "Rows":
        joined = np.column_stack([self.values, values.astype(np.float32)])
        return replace(self, features=self.features + names, values=joined)

    def without(self, names: set[str]) -> "Rows":
        kept = [at for at, name in enumerate(self.features) if name not in names]
        return replace(self, features=[self.features[at] for at in kept], values=self.values[:, kept])

    @cached_property
    def firsts(self) -> Numbers:
        """Each query's first row."""
        return np.searchsorted(self.query, np.arange(len(self.weights)))

    def ranked(self, scores: Floats) -> tuple[Numbers, Numbers]:
        """The rows by query and then best first, and each row's rank in its query, from 0."""
        order = np.lexsort((-scores, self.query))
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - self.firsts[self.query]
        return order, rank

    def total(self, by_row: Floats | Flags) -> Floats:
        return np.bincount(self.query, by_row, len(self.weights)).astype(np.float64)

    def shares(self, scores: Floats) -> Floats:
        odds = np.exp(scores)
        shares: Floats = odds / (self.outside + self.total(odds * self.stands_for))[self.query]
        return shares

    def losses(self, scores: Floats) -> Floats:
        """Returns each query's loss: the negative log of the total probability of its right answers."""
        odds = np.exp(scores) * self.stands_for
        losses: Floats = np.log(
            (self.outside + self.total(odds)) / (self.outside_right + self.total(odds * self.right))
        )
        return losses

    def gradients(self, scores: Floats) -> tuple[Floats, Floats]:
        odds = np.exp(scores) * self.stands_for
        share = odds / (self.outside + self.total(odds))[self.query]
        wanted = odds * self.right / (self.outside_right + self.total(odds * self.right))[self.query]
        weight = self.weights[self.query]
        return weight * (share - wanted), weight * np.maximum(share * (1 - share), 1e-9)


def cross_validate(rows: Rows, folds: Numbers, fit: Callable[[Rows], Callable[[Rows], Floats]]) -> Floats:
    """Returns each row's score from a model trained without its fold. `folds` has one entry for each query."""
    scores = np.zeros(len(rows.query))
    for fold in np.unique(folds):
        held_out = folds[rows.query] == fold
        scores[held_out] = fit(rows.keep(~held_out))(rows.keep(held_out))
    return scores
