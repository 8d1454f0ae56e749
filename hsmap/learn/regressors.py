"""The models that `--model` names. This table imports none of them, as scikit-learn is slow to load."""

from typing import NamedTuple


class Regressor(NamedTuple):
    function: str  # "module:name" of a function from a Training to its members
    params: tuple[str, ...]  # the settings that --param can fix


REGRESSORS = {
    "auto": Regressor("hsmap.learn.auto:fit_auto", ("alpha",)),
    "linear": Regressor("hsmap.learn.linear:fit_linear", ()),
    "pls": Regressor("hsmap.learn.linear:fit_pls", ("components",)),
    "ridge": Regressor("hsmap.learn.linear:fit_ridge", ("alpha",)),
    "forest": Regressor("hsmap.learn.forest:fit_forest", ("trees", "leaf")),
}
