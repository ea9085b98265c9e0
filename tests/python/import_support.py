"""Fits scikit-learn's estimators, and compares imported models with them."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from support import predict_scores


def fit_source(source_class, X, y, sample_weight=None, **parameters):
    defaults = {"n_estimators": 5} if issubclass(source_class, ensemble.BaseEnsemble) else {}
    source = source_class(**{"random_state": 0, **defaults, **parameters})
    return source.fit(X, y, sample_weight=sample_weight)


def list_source_trees(source):
    """Returns each tree, and the columns of X that it takes."""
    trees = getattr(source, "estimators_", [source])
    all_features = [np.arange(source.n_features_in_)] * len(trees)
    return list(zip(trees, getattr(source, "estimators_features_", all_features), strict=True))


def make_boundary_rows(source, X):
    """Returns float64 rows at and beside each threshold and the nearest float32 rounding ties."""
    rows = []
    for fitted_tree, features in list_source_trees(source):
        nodes = fitted_tree.tree_
        visits = fitted_tree.decision_path(X[:, features]).toarray()
        for node in np.flatnonzero((nodes.children_left > 0) & np.isfinite(nodes.threshold))[:20]:
            nearest = np.float32(nodes.threshold[node])
            neighbors = np.nextafter(nearest, np.float32([-np.inf, np.inf])).astype(np.float64)
            values = np.array([nodes.threshold[node], *neighbors, *(neighbors + nearest) / 2])
            values = np.r_[values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)]
            rows.append(np.tile(X[visits[:, node].argmax()], (len(values), 1)))
            rows[-1][:, features[nodes.feature[node]]] = values
    return np.concatenate([X, *rows])


def assert_same_predictions(model, source, X):
    actual, expected = predict_scores(model, X), predict_scores(source, X)
    if isinstance(expected, list):
        actual, expected = np.hstack(actual), np.hstack(expected)
    assert actual.shape == expected.shape
    assert_allclose(actual, expected, rtol=1e-12, atol=1e-11)
    if hasattr(source, "apply"):
        assert_array_equal(model.apply(X), source.apply(X), strict=True)
    else:
        leaves = [t.apply(X[:, features]) for t, features in list_source_trees(source)]
        assert_array_equal(model.apply(X), np.column_stack(leaves))
