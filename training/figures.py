"""Calibration and accuracy of scores for repositories that the model did not see."""

from dataclasses import asdict, dataclass

import numpy as np
from export import Export
from linear import squashed
from rows import Flags, Floats, Numbers
from scipy.optimize import minimize  # type: ignore[import-untyped]

# `found` is for answers that a user may act on without reading the diff.
FOUND = 0.85
NOT_FOUND = 0.1
# As in crates/ranking/src/pull_requests.rs and scoring.rs.
SPREAD = 0.05
POOLED = 0.9
# Features of the best candidate that indicate how reliable its share (its softmax probability) is.
TRUST = ["on_main_line", "anywhere_coverage", "suspicion_rank", "may_be_unfixed"]
WITHOUT_FIX = ("absent", "stale", "stranger")


def logit(probability: Floats) -> Floats:
    clipped = np.clip(probability, 1e-9, 1 - 1e-4)
    odds: Floats = np.log(clipped / (1 - clipped))
    return odds


def pooled(export: Export, shares: Floats, listed: Flags) -> Floats:
    """Returns the shares after shortlisted candidates that make the same change have pooled theirs in the best one."""
    shares, gave, rows = shares.copy(), ~listed, export.rows
    for row in rows.ranked(shares)[0]:
        if not gave[row]:
            gave[row] = True
            for copy in (rows.firsts[rows.query[row]] + at for at in export.candidates[row]["stands_for"]):
                moved = 0 if gave[copy] else POOLED * shares[copy]
                shares[row], shares[copy], gave[copy] = shares[row] + moved, shares[copy] - moved, True
    return shares


def as_shown(export: Export, shares: Floats) -> tuple[Floats, Flags]:
    """Returns each row's share after pull requests are folded into merges, and whether the commit shown is right."""
    merges = np.array([candidate["merge"] for candidate in export.candidates])
    groups = np.unique(export.rows.query << 32 | merges, return_inverse=True)[1]
    total, best = np.bincount(groups, shares), np.zeros(groups.max() + 1)
    np.maximum.at(best, groups, shares)
    folded = (total - best > SPREAD * total)[groups]
    right_merge = np.array([candidate["right_merge"] for candidate in export.candidates])
    return np.where(folded, total[groups] * (shares == best[groups]), shares), export.rows.right | folded & right_merge


@dataclass(frozen=True)
class Calibration:
    own: float
    margin: float
    bias: float
    ceiling: float
    trust: list[tuple[str, float]]


class Outcome:
    """For each query: the best row, the rank of the first right row, and the calibrated confidence."""

    def __init__(self, export: Export, scores: Floats, listed: Flags) -> None:
        self.export, rows = export, export.rows
        self.losses = rows.losses(scores)
        self.shares, right = as_shown(export, pooled(export, rows.shares(scores) * export.discounts, listed))
        order, rank = rows.ranked(self.shares)
        self.best: Numbers = order[rows.firsts]
        self.hit = right[self.best]
        best_right = np.zeros(len(self.best))
        np.maximum.at(best_right, rows.query, self.shares * right)
        ahead = rows.total((self.shares > best_right[rows.query]) * rows.stands_for)
        self.rank = np.where(best_right > 0, 1 + ahead, np.inf)

        share = np.clip(self.shares[self.best], 1e-9, 1 - 1e-4)
        second = np.maximum(rows.total(self.shares * (rank == 1)), 1e-4 * share)
        trust = squashed(rows.values[self.best][:, [rows.features.index(name) for name in TRUST]])
        self.inputs = np.column_stack([logit(share), np.log(share / second), np.ones(len(share)), trust])
        fit = fit_capped(self.inputs, self.hit, rows.weights)
        own, margin, bias, *weights, ceiling = (round(float(value), 4) for value in fit)
        self.calibration = Calibration(own, margin, bias, ceiling, list(zip(TRUST, weights, strict=True)))
        self.confidence: Floats = capped(self.inputs, fit)

    def verdicts(self) -> dict[str, object]:
        return {"calibration": asdict(self.calibration), "found": FOUND, "not_found": NOT_FOUND}

    def line(self, task: str, among: Flags | bool = True) -> str:
        own = (self.export.tasks == task) & among
        rank, confidence, hit = self.rank[own], self.confidence[own], self.hit[own]
        found = confidence >= FOUND
        if task in WITHOUT_FIX:
            figures = {"wrongly_found": (found & ~hit).mean(), "not_found": (confidence < NOT_FOUND).mean()}
        else:
            bins = np.minimum(confidence * 5, 4).astype(int)
            figures = {f"right@{k}": (rank <= k).mean() for k in (1, 10, 100)} | {
                "found": found.mean(),
                "found_right": hit[found].sum() / max(found.sum(), 1),
                "calibration_error": np.abs(np.bincount(bins, confidence - hit)).sum() / len(hit),
            }
        shown = " ".join(f"{name}={100 * value:.1f}" for name, value in figures.items())
        return f"{task:9} queries={own.sum()} {shown} loss={self.losses[own].mean():.3f}"


def capped(inputs: Floats, fit: Floats) -> Floats:
    """A logistic curve scaled to a ceiling, the last value of `fit`, because even a clear case may be mislabelled."""
    probabilities: Floats = fit[-1] / (1 + np.exp(-inputs @ fit[:-1]))
    return probabilities


def fit_capped(inputs: Floats, hit: Flags, weights: Floats) -> Floats:
    def cost(fit: Floats) -> float:
        predicted = capped(inputs, fit)
        return float(fit[:-1] @ fit[:-1] / 2 - weights @ np.log(np.where(hit, predicted, 1 - predicted) + 1e-12))

    bounds = [(-10.0, 10.0)] * inputs.shape[1] + [(0.5, 1.0)]
    return np.asarray(minimize(cost, np.append(np.zeros(inputs.shape[1]), 0.9), bounds=bounds).x)
