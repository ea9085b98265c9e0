"""Importing the categorical splits of scikit-learn 1.10."""

import numpy as np
import pandas as pd
import pytest
from import_support import assert_same_predictions, fit_source
from sklearn import ensemble, tree
from support import select_xy

import weald

pytestmark = pytest.mark.skipif(
    "categorical_features" not in ensemble.RandomForestRegressor().get_params(),
    reason="requires scikit-learn 1.10",
)


# scikit-learn 1.10.0 issues this warning when it fits a forest on a frame with categories.
@pytest.mark.filterwarnings("ignore:X does not have valid feature names, but")
@pytest.mark.parametrize(
    "source_class",
    [
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        tree.DecisionTreeRegressor,
        tree.ExtraTreeRegressor,
    ],
)
def test_categorical_splits(source_class, mixed_data, tmp_path):
    X, y = select_xy(source_class(), mixed_data)
    rng = np.random.default_rng(0)
    X = X.assign(
        colour=X["colour"].fillna(np.nan),
        code=rng.integers(0, 70, 300) * 1.5,
        flag=rng.random(300) < 0.5,
    )
    source = fit_source(
        source_class,
        X,
        rng.permutation(y),
        categorical_features=["colour", "store", "code", "flag"],
    )
    weald.from_sklearn(source).save(tmp_path / "model.weald")
    model = weald.load(tmp_path / "model.weald")
    rows = X.apply(rng.permutation).astype(X.dtypes)
    assert_same_predictions(model, source, rows)
    with pytest.warns(weald.UnseenCategoryWarning):
        assert_same_predictions(model, source, rows.assign(code=rows["code"] * 2))


def test_unsupported_categories_are_rejected_by_name():
    X, y = pd.DataFrame({"job": pd.Series(["a", None] * 10, dtype=object)}), np.arange(20)
    source = tree.DecisionTreeRegressor(categorical_features=[0])
    with pytest.raises(weald.DataError, match="feature 'job' has the category None"):
        weald.from_sklearn(source.fit(X, y))
    X = y[:, np.newaxis] % 3
    with pytest.raises(weald.DataError, match="categorical_features, which cannot be imported"):
        weald.from_sklearn(ensemble.BaggingRegressor(source).fit(X, y))
    forest = fit_source(ensemble.RandomForestRegressor, X, y, categorical_features=[0])
    with pytest.raises(weald.DataError, match="import the forest"):
        weald.from_sklearn(forest.estimators_[0])
