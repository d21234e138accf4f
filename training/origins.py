#!/usr/bin/env python3
"""Fit the weights that pick the release that introduced a flaw.

  origins.py STARTS.jsonl...

The files come from the example `export_starts`. Each language is scored by cross-validation: over repositories, but
over fixes where a file has only one repository. Paste the printed weights into `crates/fixset/src/trail/start.rs`.
"""

import json
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize  # type: ignore[import-untyped]

Floats = NDArray[np.float64]
FOLDS = 10
PENALTY = 0.005


@dataclass
class Case:
    group: str
    fold: int
    ages: Floats
    features: Floats
    """One row for each candidate first affected release."""
    hits: Floats
    alarms: Floats
    affected: int

    @property
    def f1(self) -> Floats:
        return 2 * self.hits / (self.alarms + self.affected)


def read(path: Path) -> list[Case]:
    cases, lines = [], [json.loads(line) for line in path.read_text().splitlines()]
    is_one_project = len({line["repo"] for line in lines}) == 1
    for line in lines:
        tags = [tag for tag, _ in line["trail"]["releases"]]
        affected, labelled = set(line["affected"]), {*line["affected"], *line["unaffected"]}
        starts = line["trail"]["starts"]
        flagged = [set(tags[: start["age"]]) for start in starts]
        cases.append(
            Case(
                line["repo"] if is_one_project else line["language"] or "other",
                zlib.crc32((line["fixes"][0] if is_one_project else line["repo"]).encode()) % FOLDS,
                np.array([start["age"] for start in starts], dtype=float),
                np.array([start["features"] for start in starts]),
                np.array([len(own & affected) for own in flagged], dtype=float),
                np.array([len(own & labelled) for own in flagged], dtype=float),
                len(affected),
            )
        )
    return cases


def fit(cases: list[Case]) -> Floats:
    """Fits a conditional logit. If no candidate release is exactly right, the best one is taken as the label."""
    cases = [case for case in cases if len(case.hits) > 1]
    features = np.vstack([case.features for case in cases])
    owner = np.repeat(np.arange(len(cases)), [len(case.hits) for case in cases])
    best = np.concatenate([case.f1 == case.f1.max() for case in cases])
    wanted = best / np.bincount(owner, best)[owner]

    def cost(weights: Floats) -> tuple[float, Floats]:
        scores = features @ weights
        totals = np.bincount(owner, np.exp(scores))
        loss = (np.log(totals).sum() - wanted @ scores) / len(cases) + PENALTY * weights @ weights / 2
        return float(loss), (np.exp(scores) / totals[owner] - wanted) @ features / len(cases) + PENALTY * weights

    return np.asarray(minimize(cost, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)


def pick(case: Case, weights: Floats) -> int:
    """As in crates/fixset/src/trail/start.rs."""
    overlap = 2 * np.minimum.outer(case.ages, case.ages) / np.maximum(np.add.outer(case.ages, case.ages), 1)
    return int(np.argmax((np.eye(len(case.ages)) + overlap) @ np.exp(case.features @ weights)))


def figures(judged: list[tuple[Case, Floats]]) -> str:
    exact = reachable = hits = alarms = 0.0
    for case, weights in judged:
        if len(case.hits):
            picked = pick(case, weights)
            exact, reachable = exact + (case.f1[picked] == 1), reachable + (case.f1.max() == 1)
            hits, alarms = hits + case.hits[picked], alarms + case.alarms[picked]
    f1 = 200 * hits / (alarms + sum(case.affected for case, _ in judged))
    share = 100 / len(judged)
    return f"cases={len(judged)} exact={exact * share:.1f} f1={f1:.1f} reachable={reachable * share:.1f}"


def main() -> None:
    cases = [case for path in sys.argv[1:] for case in read(Path(path))]
    held_out = [fit([case for case in cases if case.fold != fold]) for fold in range(FOLDS)]
    for group in sorted({case.group for case in cases}):
        print(group, figures([(case, held_out[case.fold]) for case in cases if case.group == group]))
    print([round(float(weight), 2) for weight in fit(cases)])


if __name__ == "__main__":
    main()
