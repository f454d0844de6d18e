"""Training, and export to the JSON that citehop.ranking.fitted reads."""

import re
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
from common import FOLDS, Row, fold_of
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from citehop.ranking.fitted import Fitted

Learner = Callable[[np.ndarray, np.ndarray, list[str]], Row]


class Examples:
    """Groups of feature rows with their labels, one group for a question or for one state of its run."""

    def __init__(self, groups: list[Row], drop: str = "") -> None:
        self.groups = [group for group in groups if group["rows"]]
        names = {name for group in groups for row in group["rows"] for name in row}
        self.features = sorted(name for name in names if not (drop and re.search(drop, name)))
        self._x = np.array([[row.get(name, 0) for name in self.features] for g in groups for row in g["rows"]], float)
        self._y = np.array([label for group in groups for label in group["labels"]], int)

    def fit(self, learner: Learner, keep: Callable[[Row], bool]) -> Row:
        kept = np.repeat([keep(group) for group in self.groups], [len(group["rows"]) for group in self.groups])
        return {"features": self.features, **learner(self._x[kept], self._y[kept], self.features)}

    def cross_validated(self, learner: Learner) -> list[list[float]]:
        models = [Fitted(self.fit(learner, lambda row, fold=fold: fold_of(row) != fold)) for fold in range(FOLDS)]
        return [models[fold_of(group)].predict(group["rows"]) for group in self.groups]

    def calibrated(self, learner: Learner) -> Learner:
        """Rescaled so that the chance of each group's best row is right, as picking the best flatters it."""
        chances = self.cross_validated(learner)
        best = np.array([max(group) for group in chances])
        right = [group["labels"][int(np.argmax(c))] for group, c in zip(self.groups, chances, strict=True)]
        line = LogisticRegression(C=100).fit(np.log(best / (1 - best))[:, None], right)
        slope, shift = float(line.coef_[0, 0]), float(line.intercept_[0])

        def scale(tree: Any) -> Any:
            return [*tree[:2], scale(tree[2]), scale(tree[3])] if isinstance(tree, list) else round(tree * slope, 4)

        return lambda *data: {"bias": round(shift, 4), "trees": [scale(tree) for tree in learner(*data)["trees"]]}


def boosted(
    trees: int, leaves: int, rate: float = 0.06, monotone: dict[str, int] | None = None, smooth: bool = False
) -> Learner:
    """`monotone` gives the direction that a feature must act in, by the first word of its name.

    With `smooth`, thresholds are drawn at random, which overfits less where rows are few.
    """
    settings = {"objective": "binary", "num_leaves": leaves, "learning_rate": rate, "min_data_in_leaf": 25}
    settings |= {"feature_fraction": 0.5, "lambda_l2": 5, "max_depth": 6, "max_bin": 63, "extra_trees": smooth}
    settings |= {"seed": 0, "deterministic": True, "num_threads": 1, "verbose": -1}

    def export(node: Row) -> Any:
        if "leaf_value" in node:
            return round(node["leaf_value"], 4)
        # LightGBM parts negative values from zero at -1e-35. Rounded to zero, that would send zeros the wrong way.
        threshold = round(node["threshold"], 5) or (-1e-5 if node["threshold"] < 0 else 0.0)
        return [node["split_feature"], threshold, export(node["left_child"]), export(node["right_child"])]

    def learn(x: np.ndarray, y: np.ndarray, features: list[str]) -> Row:
        directions = [(monotone or {}).get(name.partition("_")[0], 0) for name in features]
        model = lightgbm.train(settings | {"monotone_constraints": directions}, lightgbm.Dataset(x, y), trees)
        return {"trees": [export(tree["tree_structure"]) for tree in model.dump_model()["tree_info"]]}

    return learn


def logistic(x: np.ndarray, y: np.ndarray, features: list[str]) -> Row:
    model = LogisticRegression(C=2, max_iter=1000).fit(x, y)
    linear = {name: round(float(weight), 4) for name, weight in zip(features, model.coef_[0], strict=True)}
    return {"bias": round(float(model.intercept_[0]), 4), "linear": linear}


def signed_logistic(signs: dict[str, int], penalty: float = 18) -> Learner:
    """A logistic fit on these features alone, where each may act only in its direction, or with 0, in either.

    Features that go together otherwise get weights that cancel, and fail on text where they come apart.
    """

    def learn(x: np.ndarray, y: np.ndarray, features: list[str]) -> Row:
        centre, spread = x.mean(0), x.std(0) + 1e-9
        x = np.column_stack([(x - centre) / spread, np.ones(len(x))])
        bounds = [{1: (0, None), -1: (None, 0), 0: (None, None), None: (0, 0)}[signs.get(name)] for name in features]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits = x @ weights
            error = (np.logaddexp(0, logits) - y * logits).sum() + penalty * weights @ weights / 2
            return error, x.T @ (1 / (1 + np.exp(-logits)) - y) + penalty * weights

        *weights, bias = minimize(loss, np.zeros(x.shape[1]), jac=True, bounds=[*bounds, (None, None)]).x
        weights = np.array(weights) / spread
        bias -= weights @ centre
        linear = {name: round(float(weight), 4) for name, weight in zip(features, weights, strict=True) if weight}
        return {"bias": round(float(bias), 4), "linear": linear}

    return learn
