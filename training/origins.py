#!/usr/bin/env python3
"""Fit the weights that pick the release in which a flaw came in.

  origins.py STARTS.jsonl [OTHER.jsonl]...

The files come from the example `export_starts`. The first is learned from, and scored by cross-validation; the others
are only scored. Paste the printed weights into `crates/fixset/src/trail/start.rs`.
"""

import json
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
FOLDS = 10
PENALTY = 0.01
STEPS = 600


@dataclass
class Case:
    fold: int
    features: Floats
    """One row for each start."""
    hits: Floats
    alarms: Floats
    affected: int

    @property
    def f1(self) -> Floats:
        return 2 * self.hits / (self.alarms + self.affected)


def read(path: Path) -> list[Case]:
    cases = []
    for line in map(json.loads, path.read_text().splitlines()):
        tags = [tag for tag, _ in line["trail"]["releases"]]
        affected, labelled = set(line["affected"]), {*line["affected"], *line["unaffected"]}
        starts = line["trail"]["starts"]
        flagged = [set(tags[: start["age"]]) for start in starts]
        cases.append(
            Case(
                zlib.crc32(line["fixes"][0].encode()) % FOLDS,
                np.array([start["features"] for start in starts]),
                np.array([len(own & affected) for own in flagged], dtype=float),
                np.array([len(own & labelled) for own in flagged], dtype=float),
                len(affected),
            )
        )
    return cases


def fit(cases: list[Case]) -> Floats:
    """A conditional logit. Where no start is exactly right, the best one stands in for it."""
    cases = [case for case in cases if len(case.hits) > 1]
    weights = np.zeros(cases[0].features.shape[1])
    for _ in range(STEPS):
        gradient = -PENALTY * weights
        for case in cases:
            scores = case.features @ weights
            chances = np.exp(scores - scores.max())
            best = case.f1 == case.f1.max()
            gradient += (best / best.sum() - chances / chances.sum()) @ case.features / len(cases)
        weights += gradient
    return weights


def figures(judged: list[tuple[Case, Floats]]) -> str:
    exact = reachable = hits = alarms = 0.0
    for case, weights in judged:
        if len(case.hits):
            pick = np.argmax(case.features @ weights)
            exact, reachable = exact + (case.f1[pick] == 1), reachable + (case.f1.max() == 1)
            hits, alarms = hits + case.hits[pick], alarms + case.alarms[pick]
    f1 = 200 * hits / (alarms + sum(case.affected for case, _ in judged))
    share = 100 / len(judged)
    return f"cases={len(judged)} exact={exact * share:.1f} f1={f1:.1f} reachable={reachable * share:.1f}"


def main() -> None:
    first, *others = map(Path, sys.argv[1:])
    cases = read(first)
    held_out = [fit([case for case in cases if case.fold != fold]) for fold in range(FOLDS)]
    print(first.name, "cross-validated", figures([(case, held_out[case.fold]) for case in cases]))
    weights = fit(cases)
    for path in others:
        print(path.name, figures([(case, weights) for case in read(path)]))
    print([round(float(weight), 2) for weight in weights])


if __name__ == "__main__":
    main()
