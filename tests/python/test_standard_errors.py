"""Standard errors against a brute-force jackknife, and against new training sets."""

import io
import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from scipy.special import softmax
from scipy.stats import lognorm, norm
from support import WEALD_COMMAND

import weald

pytestmark = pytest.mark.filterwarnings("ignore:.*too few for reliable standard errors")


def make_data(row_count, seed, group_size=1):
    """Rows of a group have similar features, and share most of their noise."""
    rng = np.random.default_rng(seed)
    groups = np.arange(row_count) // group_size
    X = rng.uniform(size=(row_count, 4))[groups] + rng.normal(0, 0.05, (row_count, 4))
    y = 3 * X[:, 0] + X[:, 1] + rng.normal(0, 0.7, row_count)[groups]
    return X, y + rng.normal(0, 0.3, row_count), groups


def compute_brute_force(forest, tree_predictions, unit_rows):
    """The formulas of the manual, for predictions of shape (n_trees, n_values)."""
    tree_count = len(tree_predictions)
    bags = forest.estimators_samples_
    scores = np.array([np.bincount(bag, minlength=1000)[unit_rows] for bag in bags], dtype=float)
    factor = 1
    if forest.bootstrap:
        oob_probability = np.exp(-scores.mean(axis=0))
        scores += ((scores > 0) - oob_probability * scores) / np.maximum(
            2 * oob_probability, 2 / np.e
        )
    else:
        factor = (1 - 1 / len(unit_rows)) / (1 - scores.mean()) ** 2
    scores -= scores.mean(axis=0)
    deviations = tree_predictions - tree_predictions.mean(axis=0)
    tree_variance = deviations.var(axis=0, ddof=1)
    squared_covariances = ((scores.T @ deviations) ** 2).sum(axis=0)
    bias = (scores**2).sum(axis=1) @ deviations**2 * tree_count / (tree_count - 1)
    variances = scores.var(axis=0, ddof=1)
    gram_square = ((scores**2).sum(axis=0) ** 2 - (scores**4).sum(axis=0)).sum()
    scale = gram_square / (tree_count * (tree_count - 1)) / variances.sum()
    estimates = (squared_covariances - bias) / (tree_count - 1) ** 2 / tree_variance / scale
    r = np.geomspace(5e-4, 1.05 * variances.max() / scale, 2000)[:, None]
    noise = 2 * variances.sum() / scale / (tree_count - 1) ** 2 + 4 * r * (1 + r) / tree_count
    log_prior = lognorm.logpdf(r, 1.2, scale=0.08) + np.log(r)
    posterior = softmax(log_prior + norm.logpdf(estimates, r, np.sqrt(noise)), axis=0)
    return (posterior * np.sqrt(tree_variance * (factor * scale * r + 1 / tree_count))).sum(axis=0)


@pytest.mark.parametrize(
    ("parameters", "group_size", "is_weighted"),
    [
        ({}, 1, False),
        ({}, 1, True),
        ({}, 5, True),
        ({"max_samples": 0.3}, 1, False),
        ({"max_samples": 0.5, "bootstrap": False}, 1, False),
        ({"max_samples": 0.5, "bootstrap": False}, 5, False),
    ],
)
def test_regression_equals_brute_force(parameters, group_size, is_weighted):
    X, y, groups = make_data(150, 0, group_size)
    forest = weald.RandomForestRegressor(201, random_state=0, **parameters).fit(
        X,
        np.column_stack([y, 1e9 - y**2]),
        sample_weight=0.5 + X[:, 3] ** 2 if is_weighted else None,
        groups=groups if group_size > 1 else None,
    )
    X_test = make_data(40, 1)[0]
    predictions = np.array([tree.predict(X_test).ravel() for tree in forest.estimators_])
    expected = compute_brute_force(forest, predictions, np.arange(0, 150, group_size))
    assert forest.predict_standard_error(X_test) == pytest.approx(expected.reshape(40, 2), rel=0.02)


@pytest.mark.parametrize("calibration", [None, "oob"])
@pytest.mark.parametrize("class_count", [2, 3])
def test_classification_equals_brute_force(class_count, calibration):
    X, y, _ = make_data(150, 0)
    forest = weald.RandomForestClassifier(
        200, min_samples_leaf=8, calibration=calibration, class_weight={0: 2}, random_state=0
    ).fit(X, pd.qcut(y, class_count, labels=False))
    votes = np.array([tree.predict_proba(X[:30]) for tree in forest.estimators_])
    if calibration:
        offset, exponent = forest.calibration_
        fractions = votes.mean(axis=0)
        perturbed = fractions + 1e-6 * (votes - fractions)
        votes = 1e6 * softmax(exponent * np.log(perturbed + offset), axis=2)
    expected = compute_brute_force(forest, votes.reshape(200, -1), np.arange(150))
    assert forest.predict_standard_error(X[:30]) == pytest.approx(
        expected.reshape(30, -1), rel=0.02
    )


@pytest.mark.parametrize("group_size", [1, 5])
@pytest.mark.parametrize("is_classifier", [False, True])
def test_matches_the_spread_over_training_sets(is_classifier, group_size):
    X_test = make_data(50, 100)[0]
    predictions, standard_errors = [], []
    for seed in range(20):
        X, y, groups = make_data(150, seed, group_size)
        make_forest = weald.RandomForestClassifier if is_classifier else weald.RandomForestRegressor
        forest = make_forest(500, random_state=seed, n_jobs=1)
        forest.fit(X, y > 2 if is_classifier else y, groups=groups)
        predictions.append((forest.predict_proba if is_classifier else forest.predict)(X_test))
        standard_errors.append(forest.predict_standard_error(X_test))
    assert 0.7 < np.mean(standard_errors) / np.std(predictions, axis=0, ddof=1).mean() < 1.25


def test_has_the_shape_of_the_prediction_and_is_zero_if_all_trees_agree():
    X, y, _ = make_data(60, 0)
    regressor = weald.BaggingRegressor(random_state=0).fit(X, np.full(60, 0.5))
    assert regressor.predict_standard_error(X).tolist() == [0] * 60
    classifier = weald.RandomForestClassifier(2).fit(X, np.column_stack([y > 2, y // 1]))
    errors = classifier.predict_standard_error(X)
    assert [part.shape for part in errors] == [part.shape for part in classifier.predict_proba(X)]
    assert np.isfinite(np.hstack(errors)).all()


def test_warns_about_too_few_trees():
    X, y, _ = make_data(100, 0)
    with pytest.warns(UserWarning, match=r"20 trees are too few.*about \d+ trees") as records:
        weald.RandomForestRegressor(20).fit(X, y).predict_standard_error(X)
    assert records[0].filename == __file__


@pytest.mark.parametrize(
    ("parameters", "names"),
    [
        ({}, []),
        ({}, ["sample_weight"]),
        ({}, ["groups"]),
        ({"class_weight": "balanced"}, ["y"]),
        ({"bootstrap": False, "max_samples": 0.5}, ["groups"]),
    ],
)
def test_loaded_model_asks_for_what_its_bags_depend_on(parameters, names, tmp_path):
    X, y, groups = make_data(100, 0, 5)
    arguments = {"y": y > 3, "sample_weight": 1 + X[:, 3] ** 2, "groups": groups}
    arguments = {name: arguments[name] for name in names}
    forest = weald.RandomForestClassifier(30, random_state=0, **parameters)
    forest.fit(X, **{"y": y > 3} | arguments).save(tmp_path / "model")
    expected = forest.predict_standard_error(X)
    loaded = weald.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_standard_error(X, **arguments), expected)
    unpickled = pickle.loads(pickle.dumps(forest))
    assert np.array_equal(unpickled.predict_standard_error(X, y=arguments.get("y")), expected)
    if names:
        with pytest.raises(weald.DataError, match="pass the y, sample_weight and groups"):
            loaded.predict_standard_error(X)


def test_loaded_model_with_quantiles_needs_no_inputs(tmp_path):
    X, y, groups = make_data(100, 0, 5)
    forest = weald.RandomForestRegressor(30, quantiles=True).fit(X, y, groups=groups)
    forest.save(tmp_path / "model")
    actual = weald.load(tmp_path / "model").predict_standard_error(X)
    assert np.array_equal(actual, forest.predict_standard_error(X))


def test_rejects_forests_without_different_bags():
    X, y, _ = make_data(50, 0)
    with pytest.raises(weald.OptionError, match="enable bootstrap"):
        weald.ExtraTreesRegressor(5).fit(X, y).predict_standard_error(X)
    imported = weald.from_sklearn(sklearn.ensemble.RandomForestRegressor(3).fit(X, y))
    with pytest.raises(weald.OptionError, match="standard errors: the model is imported"):
        imported.predict_standard_error(X)


def test_command_equals_python(tmp_path):
    def run_command(arguments):
        command = [*WEALD_COMMAND, *arguments.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    X, y, groups = make_data(100, 0, 5)
    frame = pd.DataFrame(X.round(3), columns=list("abcd"))
    frame.assign(y=np.where(y > 2, "high", "low"), site=groups).to_csv(
        tmp_path / "in.csv", index=False
    )
    run_command("train in.csv --target y --group site --trees 30 -o model.weald")
    predict = "predict model.weald in.csv --standard-error"
    assert "with --training-data" in run_command(predict).stderr
    result = run_command(f"{predict} --training-data in.csv")
    assert "warning: 30 trees are too few" in result.stderr
    columns = pd.read_csv(io.StringIO(result.stdout))[["standard_error_high", "standard_error_low"]]
    expected = weald.load(tmp_path / "model.weald").predict_standard_error(frame, groups=groups)
    assert columns.to_numpy() == pytest.approx(expected)
