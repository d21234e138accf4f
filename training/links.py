"""Fits the confidence in a commit that the advisory links. The benchmark has no links, so they are simulated."""

import numpy as np
from export import Export
from figures import fit_capped, logit
from rows import Floats

# The assumed fraction of links that are wrong. The benchmark cannot measure it, because its labels are such links.
WRONG = 0.05


def fit(export: Export, shares: Floats) -> dict[str, float]:
    """A logistic curve over the linked commit's share and its best rival's.

    Each `advisory` query gets a link to its fix, and a link to each other candidate: the likelier ones, as the commit
    that brought the flaw in or a neighbouring fix would be, count more.
    """
    rows = export.rows
    rank = rows.ranked(shares)[1]
    asked = ((export.tasks == "advisory") & (rows.total(rows.right) > 0))[rows.query]
    is_fix = rows.right & (rows.ranked(np.where(rows.right, shares, -1))[1] == 0)
    lure = rows.stands_for * ~rows.right / (rank + 1)
    weights = np.where(is_fix, 1 - WRONG, WRONG * lure / np.maximum(rows.total(lure), 1e-9)[rows.query]) * asked
    best, second = (rows.total(shares * (rank == place))[rows.query] for place in (0, 1))
    inputs = np.column_stack([logit(shares), np.where(rank == 0, second, best), np.ones(len(shares))])[asked]
    curve = fit_capped(inputs, rows.right[asked], weights[asked])
    return dict(zip(("own", "rival", "bias", "ceiling"), (round(float(value), 4) for value in curve), strict=True))
