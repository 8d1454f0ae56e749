"""The models that `--model` names. This table imports none of them, as scikit-learn is slow to load."""

from typing import NamedTuple


class Regressor(NamedTuple):
    function: str  # "module:name" in this package, of a function from a Training to its members
    params: str = ""  # the settings that --param can fix
    library: str | None = None  # the class that `default-<name>` runs untuned, as the CHESS study did


REGRESSORS = {
    "auto": Regressor("auto:auto", "alpha"),
    "linear": Regressor("linear:linear", "", "sklearn.linear_model:LinearRegression"),
    "pls": Regressor("linear:pls", "components"),
    "ridge": Regressor("linear:ridge", "alpha", "sklearn.linear_model:Ridge"),
    "lasso": Regressor("estimators:lasso", "alpha", "sklearn.linear_model:Lasso"),
    "sgd": Regressor("estimators:sgd", "alpha", "sklearn.linear_model:SGDRegressor"),
    "kernel-ridge": Regressor("auto:kernel_ridge", "alpha gamma", "sklearn.kernel_ridge:KernelRidge"),
    "gpr": Regressor("estimators:gpr", "alpha"),
    "svr": Regressor("estimators:svr", "c gamma epsilon", "sklearn.svm:SVR"),
    "nusvr": Regressor("estimators:nusvr", "c gamma nu", "sklearn.svm:NuSVR"),
    "linear-svr": Regressor("estimators:linear_svr", "c epsilon", "sklearn.svm:LinearSVR"),
    "tree": Regressor("estimators:tree", "leaf", "sklearn.tree:DecisionTreeRegressor"),
    "forest": Regressor("estimators:forest", "trees leaf", "sklearn.ensemble:RandomForestRegressor"),
    "extra-trees": Regressor("estimators:extra_trees", "trees leaf", "sklearn.ensemble:ExtraTreesRegressor"),
    "gradient-boosting": Regressor(
        "estimators:gradient_boosting", "trees depth rate", "sklearn.ensemble:GradientBoostingRegressor"
    ),
    "adaboost": Regressor("estimators:adaboost", "trees depth rate", "sklearn.ensemble:AdaBoostRegressor"),
    "xgboost": Regressor("estimators:xgboost", "trees depth rate", "xgboost:XGBRegressor"),
    "lightgbm": Regressor("estimators:lightgbm", "trees depth rate", "lightgbm:LGBMRegressor"),
    "mlp": Regressor("estimators:mlp", "units alpha activation"),
    "adaboost-svr": Regressor("estimators:adaboost_svr", "learners c gamma epsilon"),
    "adaboost-rt": Regressor("estimators:adaboost_rt", "learners threshold units alpha activation"),
}
COUNTS = ("components", "trees", "leaf", "depth", "units", "learners")
ACTIVATIONS = ("tanh", "relu", "logistic")
