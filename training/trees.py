"""Fits the boosted trees, and writes them in the form that the ranker reads."""

import re
from typing import Any

import lightgbm
import numpy as np
from rows import Floats, Rows

# Monotonic constraints. Without them the trees learn noise, such as that a better match is worse.
RISING = re.compile(
    r".*(_bm25.*|_coverage|_rarest|_explained|_precision|_lead)|names_in_.*|files_named.*|local_.*|weakness_.*"
    r"|words_(security.*|flaw|defence|credit)|id_in_message|shares_ticket|entry_.*|ticket_number_anywhere"
    r"|newly_added|said_and_done|suspicion|naming|overall|standing|prior|timeliness|in_window"
    r"|named_among_few|merged_in_private|exact|topic_files|compounds_.*|author_fixes_flaws"
    r"|.*_phrase_length|learned_.*|described_nearby|noted_next|references_in_message|security_ticket|product_known"
)
FALLING = re.compile(
    r".*_rank|commits_(to|from)_security_note|named_changes_since|.*_after_.*|years_from_id|stranded|release_size|names_other_advisory"
    r"|words_(upkeep|release)|cosmetic|reverted|before_introduced|superficial|names_only_rival_ids|says_other_weakness"
    r"|.*_missed|id_taken_by_other|names_only_rival_ghsa|is_root|days_from_stated_date"
)

# Chosen by cross-validation over repositories. All but the first are LightGBM's.
SETTINGS: dict[str, Any] = {
    "linear_penalty": 10.0,
    "num_iterations": 380,
    "learning_rate": 0.065,
    "max_delta_step": 1.5,
    "num_leaves": 16,
    "max_depth": 6,
    "feature_fraction": 0.25,
    "min_sum_hessian_in_leaf": 3.0,
    "lambda_l2": 30.0,
    "max_bin": 63,
    "seed": 1,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def fit(rows: Rows, settings: dict[str, Any]) -> lightgbm.Booster:
    def objective(scores: Floats, _: lightgbm.Dataset) -> tuple[Floats, Floats]:
        return rows.gradients(scores + rows.start)

    directions = [1 if RISING.fullmatch(name) else -1 if FALLING.fullmatch(name) else 0 for name in rows.features]
    settings = {"objective": objective, "monotone_constraints": directions} | settings
    return lightgbm.train(settings, lightgbm.Dataset(rows.values, rows.right))


def predict(trees: lightgbm.Booster, rows: Rows) -> Floats:
    return np.asarray(trees.predict(rows.values, raw_score=True, num_threads=1), dtype=np.float64)


def flatten(trees: lightgbm.Booster) -> list[list[list[float]]]:
    """Each node as [feature, threshold, right child, value], depth first."""

    def nodes(node: dict[str, Any], at: int) -> list[list[float]]:
        if "leaf_value" in node:
            return [[0, 0, 0, round(node["leaf_value"], 4)]]
        left = nodes(node["left_child"], at + 1)
        right = at + 1 + len(left)
        threshold, mean = float(f"{node['threshold']:.6g}"), round(node["internal_value"], 4)
        own = [node["split_feature"], threshold, right, mean]
        return [own, *left, *nodes(node["right_child"], right)]

    return [nodes(tree["tree_structure"], 0) for tree in trees.dump_model()["tree_info"]]
