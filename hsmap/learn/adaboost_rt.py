"""AdaBoost.RT (Shrestha and Solomatine 2006), as a scikit-learn regressor."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted, validate_data


class AdaBoostRT(RegressorMixin, BaseEstimator):
    """Boosts `estimator` on the samples whose relative error exceeds `threshold`.

    With e the weight of the wrong samples, the right ones' weights are multiplied by beta = e^`power`, and
    the learner votes with ln(1 / beta). The default threshold is the first learner's median relative error.
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        threshold: float | None = None,
        power: float = 2,
        random_state: int = 0,
    ) -> None:
        self.estimator, self.n_estimators, self.threshold = estimator, n_estimators, threshold
        self.power, self.random_state = power, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> "AdaBoostRT":
        X, y = validate_data(self, X, y, y_numeric=True)
        random, weights = np.random.default_rng(self.random_state), np.full(len(y), 1 / len(y))
        size = np.maximum(np.abs(y), 0.01 * np.abs(y).mean() + 1e-300)  # a target of zero has no relative error
        base = DecisionTreeRegressor(max_depth=3) if self.estimator is None else self.estimator
        self.estimators_, votes, threshold = [], [], self.threshold
        for step in range(self.n_estimators):
            rows = random.choice(len(y), len(y), p=weights) if step else np.arange(len(y))
            seeds = {name: int(random.integers(2**31)) for name in base.get_params() if name.endswith("random_state")}
            self.estimators_.append(clone(base).set_params(**seeds).fit(X[rows], y[rows]))
            errors = np.abs(self.estimators_[-1].predict(X) - y) / size
            threshold = float(np.median(errors)) if threshold is None else threshold
            beta = np.clip(weights[errors > threshold].sum(), 1e-3, 1 - 1e-3) ** self.power
            votes.append(-np.log(beta))
            weights[errors <= threshold] *= beta
            weights /= weights.sum()
        self.estimator_weights_ = np.array(votes) / np.sum(votes)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return self.estimator_weights_ @ np.array([estimator.predict(X) for estimator in self.estimators_])
