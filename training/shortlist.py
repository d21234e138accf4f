"""The second stage's rows: the first stage's best candidates, with the features from their diffs."""

from dataclasses import replace

import numpy as np
from associations import FEATURES, Pairs
from export import FOR_CALIBRATION, Export
from rows import Floats

LENGTH = 16
# The two stages err in different ways, so their mean is better than either.
SECOND_SHARE = 0.6
# The second stage's scores start here.
START = -4.0


class Shortlist:
    def __init__(self, export: Export, first_scores: Floats) -> None:
        """The scores come from models that had not seen the repository, as they will for users."""
        pool, self.first_scores = export.rows, first_scores
        rank = pool.ranked(np.where(export.read, first_scores + np.log(export.discounts), -np.inf))[1]
        self.listed = export.read & (rank < LENGTH)
        rows = pool.narrowed(self.listed, first_scores)
        candidates = [export.candidates[row] for row in np.flatnonzero(self.listed)]
        self.pairs = Pairs.of(rows, export.queries, candidates, export.folds)
        # The exported values of these features come from the built-in model, which may have seen the case.
        rows = rows.with_columns(export.read_features, export.read_values[self.listed[export.read]])
        rows = rows.without({*FEATURES, *FOR_CALIBRATION})
        rows = rows.with_columns(FEATURES, self.pairs.cross_validate(rows, export.folds))
        self.with_first_scores, self.rows = rows, replace(rows, start=np.full(len(rows.start), START))

    def in_pool(self, second_scores: Floats) -> Floats:
        """The scores of all rows, given the second stage's for the shortlist."""
        merged = self.first_scores.copy()
        merged[self.listed] += SECOND_SHARE * (second_scores - merged[self.listed])
        return merged
