import pickle
import sys

import sklearn.ensemble
import sklearn.tree
from sklearn.base import is_classifier

import weald

ENSEMBLE_CLASSES = [
    weald.RandomForestClassifier,
    weald.RandomForestRegressor,
    weald.ExtraTreesClassifier,
    weald.ExtraTreesRegressor,
    weald.BaggingClassifier,
    weald.BaggingRegressor,
]
ESTIMATOR_CLASSES = [*ENSEMBLE_CLASSES, weald.DecisionTreeClassifier, weald.DecisionTreeRegressor]
WEALD_COMMAND = [sys.executable, "-m", "weald"]


def get_sklearn_class(estimator_class):
    """Returns scikit-learn's class of the same name."""
    return getattr(
        sklearn.ensemble if estimator_class in ENSEMBLE_CLASSES else sklearn.tree,
        estimator_class.__name__,
    )


def make_estimator(estimator_class, **parameters):
    defaults = {"n_estimators": 5} if estimator_class in ENSEMBLE_CLASSES else {}
    return estimator_class(**{"random_state": 0, **defaults, **parameters})


def select_xy(model, data):
    """Returns X and the target for the task of `model`, from `numeric_data` or `mixed_data`."""
    X, classes, targets = data
    return X, classes if is_classifier(model) else targets


def predict_scores(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def serialize_model(model):
    return pickle.dumps(model._forest)
