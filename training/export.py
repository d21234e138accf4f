"""Reads what crates/ranking/examples/export_rows writes."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rows import Flags, Floats, Numbers, Rows, Values

FOLDS = 3
# The weight of each kind of query, chosen to resemble the mix of requests that users make.
TASK_WEIGHTS = {
    "advisory": 1.0,
    "text": 1.0,
    "undated": 0.4,
    "fresh": 0.4,
    "absent": 0.35,
    "stale": 0.3,
    "stranger": 0.4,
}
# Every score starts here, so that a pool of some hundred candidates is at first about as likely as "none of these".
START = -5.0
# Features that neither stage may see.
FOR_CALIBRATION = {"may_be_unfixed"}


@dataclass(frozen=True)
class Export:
    queries: list[dict[str, Any]]
    tasks: NDArray[np.str_]
    # The fold of each query. All queries of a repository are in the same fold.
    folds: Numbers
    # The first stage's rows, and the exporter's metadata for each.
    rows: Rows
    candidates: list[dict[str, Any]]
    discounts: Floats
    # The rows whose diffs were read, and their second-stage features.
    read: Flags
    read_features: list[str]
    read_values: Values
    families: dict[str, str]

    @staticmethod
    def load(folder: Path) -> "Export":
        first, second = (dict(names) for names in json.loads((folder / "features.json").read_text()))
        paths = sorted(folder.glob("*.jsonl"))
        queries = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
        candidates = [candidate for query in queries for candidate in query["candidates"]]

        def floats(suffix: str, width: int) -> Values:
            return np.concatenate([np.fromfile(path.with_suffix(suffix), "<f4") for path in paths]).reshape(-1, width)

        def column(name: str) -> NDArray[Any]:
            return np.array([candidate[name] for candidate in candidates])

        sizes = Counter(query["repository"] for query in queries)
        fold_of = {name: place % FOLDS for place, (name, _) in enumerate(sizes.most_common())}
        query = np.repeat(np.arange(len(queries)), [len(query["candidates"]) for query in queries])
        rows = Rows(
            features=list(first),
            values=floats(".first", len(first)),
            query=query,
            right=column("right"),
            stands_for=column("weight"),
            start=np.full(len(query), START),
            weights=np.array([TASK_WEIGHTS[query["task"]] for query in queries]),
            outside=np.ones(len(queries)),
            outside_right=(np.bincount(query, column("right")) == 0).astype(np.float64),
        )
        return Export(
            queries=queries,
            tasks=np.array([query["task"] for query in queries]),
            folds=np.array([fold_of[query["repository"]] for query in queries]),
            rows=rows,
            candidates=candidates,
            discounts=column("discount"),
            read=np.array(["words" in candidate for candidate in candidates]),
            read_features=list(second),
            read_values=floats(".second", len(second)),
            families=first | second,
        )
