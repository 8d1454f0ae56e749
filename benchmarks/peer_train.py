"""A PLSR search nested in ten folds, as a scikit-learn user would script it: peer_train.py TABLE.csv"""

import sys

import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

table = pd.read_csv(sys.argv[1])
spectra, target = table.loc[:, "400":].to_numpy(), table["ccc"].to_numpy()
search = GridSearchCV(PLSRegression(), {"n_components": range(1, 21)}, scoring="neg_mean_squared_error")
cross_val_predict(search, spectra, target, cv=KFold(10, shuffle=True, random_state=0), n_jobs=2)
search.fit(spectra, target)
