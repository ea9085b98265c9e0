"""Proximities and outlier scores against brute force from `apply`."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from scipy.sparse import csr_matrix
from sklearn.datasets import make_classification
from support import WEALD_COMMAND

import weald

X, Y = make_classification(600, 6, n_informative=4, n_classes=3, random_state=0)
FORESTS = {
    "classifier": lambda: weald.RandomForestClassifier(20, random_state=0).fit(X, Y),
    "shallow": lambda: weald.RandomForestClassifier(9, max_depth=3, random_state=0).fit(X, Y),
    "regressor": lambda: weald.BaggingRegressor(n_estimators=20, random_state=0).fit(
        X, X[:, 0] * X[:, 1]
    ),
    "isolation": lambda: weald.IsolationForest(n_estimators=20, random_state=0).fit(X),
    "imported": lambda: weald.from_sklearn(
        sklearn.ensemble.RandomForestClassifier(5, random_state=0).fit(X, Y)
    ),
}


def compare_leaves(forest, rows, other_rows):
    trees = forest.estimators_
    return np.mean([tree.apply(rows)[:, None] == tree.apply(other_rows) for tree in trees], axis=0)


def keep_largest(proximities, count):
    ranks = np.argsort(np.argsort(-proximities, axis=1, kind="stable"), axis=1)
    return np.where(ranks < count, proximities, 0)


@pytest.fixture(scope="module", params=FORESTS)
def forest(request):
    return FORESTS[request.param]()


def test_proximities_equal_brute_force(forest):
    expected = compare_leaves(forest, X, X)
    full = forest.compute_proximities(X)
    assert isinstance(full, csr_matrix)
    assert full.has_canonical_format
    assert full.nnz == np.count_nonzero(expected)
    assert np.array_equal(full.toarray(), expected)
    nearest = forest.compute_proximities(X, n_neighbors=7)
    assert np.array_equal(nearest.toarray(), keep_largest(expected, 7))
    nearest = forest.compute_proximities(csr_matrix(X[:50]), X[50:], np.int64(3))
    assert np.array_equal(nearest.toarray(), keep_largest(expected[:50, 50:], 3))


@pytest.mark.parametrize("labels", [None, np.array(["a", "b", "c"])[Y]])
def test_outlier_scores_equal_brute_force(forest, labels):
    classes = np.zeros(len(X)) if labels is None else Y
    proximities = compare_leaves(forest, X, X) * (classes[:, None] == classes)
    raw_scores = pd.Series(len(X) / (proximities**2).sum(axis=1))
    deviations = raw_scores - raw_scores.groupby(classes).transform("median")
    expected = deviations / (1.4826 * deviations.abs().groupby(classes).transform("median"))
    assert forest.compute_outlier_scores(X, labels) == pytest.approx(expected.to_numpy())


def test_outlier_scores_are_finite_if_most_rows_are_equal():
    forest = FORESTS["classifier"]()
    scores = forest.compute_outlier_scores(X[[0, 0, 0, 1, 2]], [5, 5, 5, 5, 9])
    assert scores == pytest.approx([0, 0, 0, 4 / 1.2533, 0])


def test_rejects_invalid_arguments():
    forest = FORESTS["shallow"]()
    with pytest.raises(weald.OptionError, match="n_neighbors must be at least 1"):
        forest.compute_proximities(X, n_neighbors=0)
    with pytest.raises(weald.DataError, match="labels"):
        forest.compute_outlier_scores(X, Y[:5])
    with pytest.raises(weald.MemoryLimitError, match="n_neighbors"):
        forest.set_params(memory="1G").compute_proximities(np.tile(X, (50, 1)))


def test_command_equals_python(tmp_path):
    def run_neighbors(arguments):
        command = [*WEALD_COMMAND, "neighbors", "model.weald", *arguments.split()]
        output = subprocess.check_output(command, cwd=tmp_path, text=True)
        return pd.read_csv(io.StringIO(output))

    frame = pd.DataFrame(X.round(3), columns=list("abcdef"))
    forest = weald.RandomForestClassifier(20, random_state=0).fit(frame, Y)
    forest.save(tmp_path / "model.weald")
    frame.assign(label=Y).to_csv(tmp_path / "all.csv", index=False)
    frame[:3].to_csv(tmp_path / "three.csv", index=False)

    result = run_neighbors("all.csv --outlier-score --label label")
    assert result.outlier_score.to_numpy() == pytest.approx(forest.compute_outlier_scores(frame, Y))
    result = run_neighbors("all.csv --reference three.csv -k 4")
    proximities = compare_leaves(forest, frame, frame[:3])
    order = np.argsort(-proximities, axis=1, kind="stable")
    expected = np.take_along_axis(proximities, order, axis=1)
    assert result.filter(like="proximity_").to_numpy() == pytest.approx(expected)
    assert np.array_equal(result.filter(like="neighbor_"), np.where(expected > 0, order + 1, 0))

    with pytest.raises(subprocess.CalledProcessError):
        run_neighbors("all.csv --reference three.csv -o three.csv")
    assert pd.read_csv(tmp_path / "three.csv").equals(frame[:3])


def test_outlier_scores_reject_unique_labels():
    forest = weald.RandomForestRegressor(5, random_state=0).fit(X, X[:, 0])
    with pytest.raises(weald.DataError, match="every row has a different label"):
        forest.compute_outlier_scores(X, np.arange(len(X)) / 7)


def test_label_may_be_a_categorical_feature(run_command, tmp_path):
    frame = pd.DataFrame({"a": X[:, 0].round(3), "site": np.where(X[:, 1] > 0, "east", "west")})
    forest = weald.RandomForestClassifier(20, random_state=0).fit(frame, Y)
    forest.save(tmp_path / "model.weald")
    frame.to_csv(tmp_path / "in.csv", index=False)
    run_command("neighbors model.weald in.csv --outlier-score --label site -o out.csv")
    scores = pd.read_csv(tmp_path / "out.csv").outlier_score.to_numpy()
    assert scores == pytest.approx(forest.compute_outlier_scores(frame, frame.site))
