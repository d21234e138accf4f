"""The second stage's rows: the first stage's best, with what reading them gave."""

import numpy as np
from associations import FEATURES, Pairs
from export import Export
from rows import Floats

LENGTH = 16


class Shortlist:
    def __init__(self, export: Export, first_scores: Floats) -> None:
        """The scores come from models that had not seen the repository, as they will for users."""
        pool, self.first_scores = export.rows, first_scores
        rank = pool.ranked(np.where(export.read, first_scores + np.log(export.discounts), -np.inf))[1]
        self.listed = export.read & (rank < LENGTH)
        best, second = (pool.total(first_scores * (self.listed & (rank == place)))[pool.query] for place in (0, 1))
        standing = {
            "first_score": first_scores,
            "first_share": pool.shares(first_scores),
            "first_margin": first_scores - np.where(rank == 0, second, best),
        }
        rows = pool.narrowed(self.listed, first_scores)
        candidates = [export.candidates[row] for row in np.flatnonzero(self.listed)]
        self.pairs = Pairs.of(rows, export.queries, candidates, export.folds)
        # The exporter's values of these are from the built-in model, which may have seen the case.
        rows = rows.with_columns(export.read_features, export.read_values[self.listed[export.read]])
        # With the first stage's features as well, the second only overfits.
        rows = rows.without({*standing, *FEATURES, *pool.features})
        rows = rows.with_columns(list(standing), np.column_stack(list(standing.values()))[self.listed])
        self.rows = rows.with_columns(FEATURES, self.pairs.cross_validate(rows, export.folds))

    def in_pool(self, scores: Floats) -> Floats:
        """The scores of all rows, given those of the shortlist."""
        merged = self.first_scores.copy()
        merged[self.listed] = scores
        return merged
