"""Fitting the models of scikit-learn and the boosting libraries."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from hsmap.errors import HsmapError
from hsmap.learn.adaboost_rt import AdaBoostRT
from hsmap.learn.regressors import KEYWORDS, SVR, Tuned
from hsmap.learn.training import Training
from hsmap.learn.tuning import Problem
from hsmap.model.forms import DEEPEST_TREE
from hsmap.model.model import Member

FOREST_SIZES = (100, 200, 500, 1000, 2000)
GPR_ROWS, GPR_ROWS_TO_TUNE = 2000, 300
NETWORK_VARIANCE = 0.9999


def own(estimator: Any, training: Training) -> list[Member]:
    """A user's own regressor, on the features as they are."""
    problem = Problem(training)
    problem.x = problem.x.astype(float)
    return problem.members(clone(estimator, safe=False))


def at_defaults(library: str, seed: int) -> Any:
    """A library's class at its own defaults, on standardised features."""
    return make_pipeline(StandardScaler(), _built(library, seed))


def tuned(entry: Tuned, training: Training) -> list[Member]:
    build = partial(_built, entry.library, training.seed, **entry.fixed)
    return Problem(training, entry.space).tuned(build, **entry.grid)


def _built(library: str, seed: int, **settings: Any) -> Any:
    """An estimator that is seeded, silent, and leaves the threads to hsmap's workers."""
    estimator = library_class(library)(**{KEYWORDS.get(name, name): value for name, value in settings.items()})
    quiet = {"verbose": -1} if library.startswith("lightgbm") else {}
    usual = {key: value for key, value in {"random_state": seed, "n_jobs": 1}.items() if key in estimator.get_params()}
    return estimator.set_params(**usual, **quiet)


def library_class(name: str) -> Any:
    try:
        return resolve_name(name)
    except (ImportError, OSError):
        library = name.partition(":")[0]
        raise HsmapError(f'The model {library} needs its library. Install hsmap with the extra "[boosters]".') from None


def lasso(training: Training) -> list[Member]:
    problem = Problem(training, "scaled")
    strongest = np.abs(problem.y @ problem.x).max() / len(problem.y) + 1e-12
    return problem.tuned(linear_model.LassoLars, alpha=strongest * np.logspace(0, -3.5, 8))


def adaboost_svr(training: Training) -> list[Member]:
    problem, svr = Problem(training, SVR.space), partial(_built, SVR.library, training.seed, **SVR.fixed)
    base = svr(**problem.best(svr, SVR.grid))
    return problem.tuned(
        lambda learners: ensemble.AdaBoostRegressor(base, n_estimators=learners, random_state=training.seed),
        learners=[20],
    )


def gpr(training: Training) -> list[Member]:
    """The kernel's scales have the greatest likelihood. Where pixels are noisy, more smoothing is tried."""
    problem = Problem(training, "axes")
    kernel = ConstantKernel(1, (1e-2, 1e4)) * RBF(2, (1e-2, 1e3)) + WhiteKernel(0.1, (1e-6, 10))
    rows = np.random.default_rng(training.seed).permutation(len(problem.y))
    some = rows[:GPR_ROWS_TO_TUNE]
    kernel = GaussianProcessRegressor(kernel).fit(problem.x[some], problem.y[some]).kernel_

    def build(alpha: float) -> Any:
        return GaussianProcessRegressor(kernel, alpha=alpha, optimizer=None)

    settings = problem.best(build, {"alpha": (1e-10, 0.01, 0.1, 1, 10) if len(problem.noisy) else [1e-10]})
    problem.x, problem.y = problem.x[rows[:GPR_ROWS]], problem.y[rows[:GPR_ROWS]]
    return problem.members(build(**settings))


def _network(problem: Problem) -> Any:
    def build(units: int, alpha: float, activation: str) -> Any:
        seed = problem.training.seed
        return MLPRegressor(
            hidden_layer_sizes=(units,),
            activation=activation,
            alpha=alpha,
            solver="lbfgs",
            max_iter=150,
            random_state=seed,
        )

    return build(**problem.best(build, {"units": [14], "alpha": (0.003, 0.1, 3), "activation": ["tanh"]}))


def mlp(training: Training) -> list[Member]:
    problem = Problem(training, "axes", NETWORK_VARIANCE)
    return problem.members(_network(problem))


def adaboost_rt(training: Training) -> list[Member]:
    problem = Problem(training, "axes", NETWORK_VARIANCE)
    base = TransformedTargetRegressor(_network(problem), transformer=StandardScaler(), check_inverse=False)
    problem.y, problem.after = training.target, []  # its errors are relative to the target itself

    def build(learners: int, threshold: float | None) -> Any:
        return AdaBoostRT(base, learners, threshold, random_state=training.seed)

    return problem.tuned(build, learners=[10], threshold=[None])


def _forest(kind: Any, training: Training) -> list[Member]:
    """Unless their number is fixed, trees are added until their own scatter is 2% of the error."""
    problem, leaf = Problem(training), training.params.get("leaf", 1)
    trees = training.params.get("trees", FOREST_SIZES[0])
    forest = kind(trees, min_samples_leaf=leaf, max_depth=DEEPEST_TREE, warm_start=True, random_state=training.seed)
    if "trees" not in training.params and forest.bootstrap:
        forest.set_params(oob_score=True).fit(problem.x, problem.y)
        error = np.mean((forest.oob_prediction_ - problem.y) ** 2)
        scatter = np.var([one.predict(problem.x[:200]) for one in forest.estimators_], axis=0).mean()
        enough = next((size for size in FOREST_SIZES if scatter / size <= 0.02 * error), FOREST_SIZES[-1])
        forest.set_params(oob_score=False, n_estimators=enough)
    return problem.members(forest)


def forest(training: Training) -> list[Member]:
    return _forest(ensemble.RandomForestRegressor, training)


def extra_trees(training: Training) -> list[Member]:
    return _forest(ensemble.ExtraTreesRegressor, training)


def adaboost(training: Training) -> list[Member]:
    def build(trees: int, depth: int, rate: float) -> Any:
        base = DecisionTreeRegressor(max_depth=depth, max_features=0.33)
        return ensemble.AdaBoostRegressor(base, n_estimators=trees, learning_rate=rate, random_state=training.seed)

    return Problem(training).tuned(build, trees=[50], depth=[4], rate=[1.0])
