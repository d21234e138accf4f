"""Trains the ranker on the rows of crates/ranking/examples/export_rows. docs/eval.md has the method."""

import argparse
import hashlib
import json
from pathlib import Path

import links
import network
import numpy as np
import shortlist
import trees
from export import FOR_CALIBRATION, START, TASK_WEIGHTS, Export
from figures import Outcome
from network import Network
from rows import cross_validate
from stage import Stage


def write_answers(outcome: Outcome, path: Path) -> None:
    with path.open("w") as file:
        for number, query in enumerate(outcome.export.queries):
            answer = {name: query[name] for name in ("task", "id", "repository")} | {
                "commit": outcome.export.candidates[outcome.best[number]]["commit"],
                "confidence": round(float(outcome.confidence[number]), 3),
                "rank": round(outcome.rank[number]) if np.isfinite(outcome.rank[number]) else None,
            }
            print(json.dumps(answer), file=file)


def write_model(fields: dict[str, object], associations: str, folder: Path) -> None:
    version = hashlib.sha256((json.dumps(fields) + associations).encode()).hexdigest()[:12]
    (folder / "model.json").write_text(json.dumps({"version": version, **fields}, separators=(",", ":")) + "\n")
    (folder / "associations.txt").write_text(associations)


def report(title: str, outcome: Outcome) -> None:
    print(title, *map(outcome.line, TASK_WEIGHTS), sep="\n  ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="the exporter's output folder")
    parser.add_argument("--model", type=Path, help="write model.json and associations.txt into this folder")
    parser.add_argument("--answers", type=Path, help="write each query's cross-validated answer here")
    parser.add_argument("--first", type=json.loads, default={}, help="settings of the first stage to change, as JSON")
    parser.add_argument("--second", type=json.loads, default={}, help="the same for the second stage")
    parser.add_argument("--without", nargs="+", default=[], help="features or families that the second stage lacks")
    options = parser.parse_args()
    first, second = trees.SETTINGS | options.first, network.SETTINGS | options.second

    export = Export.load(options.rows)
    pool = export.rows.without(FOR_CALIBRATION)
    read = shortlist.Shortlist(export, cross_validate(pool, export.folds, lambda own: Stage.fit(own, first).predict))
    report("first stage", Outcome(export, read.first_scores, np.zeros_like(read.listed)))
    rows = read.rows.without({name for name, family in export.families.items() if {name, family} & {*options.without}})
    scores = cross_validate(rows, export.folds, lambda own: Network.fit(own, second).predict)
    outcome = Outcome(export, read.in_pool(scores), read.listed)
    report("both stages", outcome)
    if options.answers:
        write_answers(outcome, options.answers)
    if options.model:
        fields: dict[str, object] = {
            "shortlist": shortlist.LENGTH,
            "second_share": shortlist.SECOND_SHARE,
            **outcome.verdicts(),
            "link": links.fit(export, outcome.shares),
            "first": Stage.fit(pool, first).fields(START),
            "second": Network.fit(rows, second).fields(shortlist.START),
        }
        write_model(fields, read.pairs.table(read.with_first_scores), options.model)


if __name__ == "__main__":
    main()
