"""Learns which words of a commit go with which words of an advisory: a weight for each pair that many fixes share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rows import Flags, Floats, Numbers, Rows
from scipy import sparse  # type: ignore[import-untyped]
from scipy.optimize import minimize  # type: ignore[import-untyped]

# A pair must occur in the fixes of this many repositories, so that no single project's jargon is learned.
MIN_REPOSITORIES = 6
PENALTY = 15.0
# In hundredths. Pairs with a lower weight are left out of the table.
MIN_WEIGHT = 3
# The cue that every advisory has.
ANY = "*"
FEATURES = ["learned_fix_words", "learned_associations"]


def matrix(bags: list[list[tuple[str, float]]], names: dict[str, int]) -> sparse.csr_array:
    """Returns a matrix with a row for each bag of weighted names. New names are added to `names`."""
    columns = [names.setdefault(name, len(names)) for bag in bags for name, _ in bag]
    strengths = [strength for bag in bags for _, strength in bag]
    return sparse.csr_array((strengths, columns, np.cumsum([0, *map(len, bags)])), dtype=np.float32)


def words_of(candidate: dict[str, Any]) -> list[tuple[str, float]]:
    """Returns the candidate's words, weighted as in crates/ranking/src/reading/associations.rs."""
    parts = {part: text.split() for part, text in candidate["words"].items()}
    return [(f"{part}:{word}", 2 / (len(words) + 4) ** 0.5) for part, words in parts.items() for word in words]


@dataclass(frozen=True)
class Pairs:
    cues: list[str]
    words: list[str]
    # For each pair: its cue and word, and by fold how many repositories have it in a fix.
    cue: Numbers
    word: Numbers
    support: Numbers
    # For each row, the strength of each pair.
    strengths: sparse.csr_array

    @staticmethod
    def of(rows: Rows, queries: list[dict[str, Any]], candidates: list[dict[str, Any]], folds: Numbers) -> "Pairs":
        cue_numbers: dict[str, int] = {}
        word_numbers: dict[str, int] = {}
        cues = matrix([query["cues"] for query in queries], cue_numbers)
        words = matrix([words_of(candidate) for candidate in candidates], word_numbers)
        repositories = np.unique([query["repository"] for query in queries], return_inverse=True)[1]
        by_fold = [sparse.csr_array((len(cue_numbers), len(word_numbers)), dtype=np.float32) for _ in np.unique(folds)]
        for repository in np.unique(repositories[rows.query[rows.right]]):
            fixes = np.flatnonzero(rows.right & (repositories[rows.query] == repository))
            by_fold[folds[rows.query[fixes[0]]]] += (cues[rows.query[fixes]].T @ words[fixes]).sign()
        cue, word = (sum(by_fold[1:], by_fold[0]) >= MIN_REPOSITORIES).nonzero()
        numbers = sparse.csr_array((np.arange(1, len(cue) + 1), (cue, word)), by_fold[0].shape, dtype=np.int32)

        def crossed(query: int, start: int, end: int) -> sparse.csr_array:
            own, first = cues[[query]], numbers[cues[[query]].indices].tocoo()
            shape = (len(word_numbers), len(cue))
            return words[start:end] @ sparse.csr_array((own.data[first.row], (first.col, first.data - 1)), shape)

        ends = np.append(rows.firsts[1:], len(rows.query))
        strengths = sparse.vstack([crossed(*span) for span in zip(range(len(ends)), rows.firsts, ends, strict=True)])
        support = np.array([counts[cue, word] for counts in by_fold], dtype=np.int64)
        return Pairs(list(cue_numbers), list(word_numbers), cue, word, support, strengths.tocsr())

    def fit(self, rows: Rows, kept: Flags, known: Flags) -> Floats:
        """Fits weights for the `known` pairs on the `kept` rows, as corrections to their starting scores."""
        strengths, rows = self.strengths[kept], rows.keep(kept)

        def cost(weights: Floats) -> tuple[float, Floats]:
            scores = np.clip(strengths @ weights.astype(np.float32) + rows.start, -40, 40)
            slope = (rows.gradients(scores)[0].astype(np.float32) @ strengths) * known
            loss = float(rows.weights @ rows.losses(scores) + PENALTY * weights @ weights)
            return loss, slope + 2 * PENALTY * weights

        weights = minimize(cost, np.zeros(len(known)), jac=True, method="L-BFGS-B", options={"maxiter": 20}).x
        hundredths: Floats = np.round(100 * weights)
        return hundredths * (np.abs(hundredths) >= MIN_WEIGHT) / 100

    def cross_validate(self, rows: Rows, folds: Numbers) -> Floats:
        """Returns each row's two features, from weights and pairs that were learned without its fold."""
        values, general = np.zeros((len(rows.query), 2)), self.cue == self.cues.index(ANY)
        for fold in np.unique(folds):
            held_out = folds[rows.query] == fold
            weights = self.fit(rows, ~held_out, self.support.sum(axis=0) - self.support[fold] >= MIN_REPOSITORIES)
            values[held_out] = self.strengths[held_out] @ np.column_stack([weights * general, weights * ~general])
        return values

    def table(self, rows: Rows) -> str:
        weights = self.fit(rows, np.full(len(rows.query), True), np.full(len(self.cue), True))
        lines: dict[str, list[str]] = {}
        for pair in sorted(np.flatnonzero(weights), key=lambda pair: -weights[pair]):
            entry = f"{self.words[self.word[pair]]}={round(100 * weights[pair])}"
            lines.setdefault(self.cues[self.cue[pair]], []).append(entry)
        return "".join(f"{cue} {' '.join(entries)}\n" for cue, entries in sorted(lines.items()))
