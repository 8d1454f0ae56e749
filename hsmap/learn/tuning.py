"""Fitting a scikit-learn estimator with the settings that do best in the training fold's own folds."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from hsmap.features.components import principal_axes
from hsmap.learn.export import export
from hsmap.learn.folds import inner_folds
from hsmap.learn.scaling import Scaling
from hsmap.learn.training import Training
from hsmap.model.forms import Linear, chained
from hsmap.model.model import Member

MOST_AXES = 128
MOST_ROWS = 600  # that are enough to tune on
Grid = Mapping[str, Sequence[Any]]


class Problem:
    """A training fold as an estimator sees it. `space` is one of:

    raw: as it is, for trees.
    scaled: features of unit total variance, and a target of unit variance.
    axes: the same, turned to the principal axes that hold the share `kept` of the variance.
    """

    def __init__(self, training: Training, space: str = "raw", kept: float = 1.0) -> None:
        self.training, self.before, self.after = training, list[Linear](), list[Linear]()
        self.x, self.noisy, self.y = training.features.view("all"), training.noisy.view("all"), training.target
        if space == "raw":
            return
        scaling, spread = Scaling(self.x), self.y.std() or 1.0
        axes = np.eye(self.x.shape[1])
        if space == "axes":
            squares, directions = principal_axes(scaling(self.x))
            axes = directions[: min(1 + np.searchsorted(np.cumsum(squares), kept * squares.sum()), MOST_AXES)].T
        self.before, self.after = [scaling.then(axes)], [Linear(np.array([[spread]]), np.array([self.y.mean()]))]
        self.x, self.noisy, self.y = (
            self.before[0](self.x),
            self.before[0](self.noisy),
            (self.y - self.y.mean()) / spread,
        )

    def best(self, build: Callable[..., Any], grid: Grid) -> dict[str, Any]:
        """The settings with the least held-out error, counting that from pixel noise. `--param` fixes any."""
        axes = {name: [self.training.params[name]] if name in self.training.params else grid[name] for name in grid}
        options = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        if len(options) == 1:
            return options[0]
        rows = np.sort(np.random.default_rng(self.training.seed).permutation(len(self.y))[:MOST_ROWS])
        x, y, folds = self.x[rows], self.y[rows], inner_folds(self.training.groups[rows], self.training.seed)

        def error(settings: dict[str, Any]) -> float:
            total = 0.0
            for train, test in folds:
                fitted = build(**settings).fit(x[train], y[train])
                total += np.sum((fitted.predict(x[test]) - y[test]) ** 2) / len(y)
            if len(self.noisy):
                total += np.mean((fitted.predict(self.noisy) - fitted.predict(self.x)[self.training.noisy_rows]) ** 2)
            return total if np.isfinite(total) else np.inf

        return min(options, key=error)

    def members(self, estimator: Any) -> list[Member]:
        """The estimator, fitted, as a model of the features and the target in their own units."""
        return [Member("all", chained(*self.before, export(estimator.fit(self.x, self.y), self.x), *self.after))]

    def tuned(self, build: Callable[..., Any], **grid: Sequence[Any]) -> list[Member]:
        return self.members(build(**self.best(build, grid)))
