import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.stats import CensoredData, ecdf
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from support import WEALD_COMMAND, serialize_model

import weald


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    event_times = np.ceil(20 * rng.exponential(np.exp(-X[:, 0])))
    censoring_times = rng.integers(1, 60, len(X))
    y = np.empty(len(X), [("died", bool), ("days", float)])
    y["died"], y["days"] = event_times <= censoring_times, np.minimum(event_times, censoring_times)
    return X, y


def make_forest(**parameters):
    return weald.RandomSurvivalForest(**{"n_estimators": 30, "random_state": 0} | parameters)


def count_concordant_pairs(y, risks):
    events, times = y["died"], y["days"]
    is_outlasted = (times[:, None] < times) | ((times[:, None] == times) & ~events)
    return ((np.sign(risks[:, None] - risks) + 1) / 2)[events[:, None] & is_outlasted].mean()


def test_single_leaf_is_kaplan_meier(data):
    X, y = data
    forest = make_forest(bootstrap=False, min_samples_split=1000).fit(X, y)
    expected = ecdf(CensoredData.right_censored(y["days"], ~y["died"])).sf
    assert forest.unique_times_.tolist() == expected.quantiles.tolist()
    curve = forest.predict_survival_function(X[:1])[0]
    assert curve.y == pytest.approx(expected.probabilities)
    times = [7.5, 0, 0.5, 1, 1000]
    assert curve(times) == pytest.approx(expected.evaluate(times))
    assert forest.predict_survival_function(X[:1], times=times)[0] == pytest.approx(curve(times))
    assert curve(3) == forest.predict_survival_function(X[:1], return_array=True)[0, 2]
    with pytest.raises(ValueError, match="at least 0"):
        curve(-1)


def test_scores_are_concordance(data):
    X, y = data
    forest = make_forest(oob_score=True).fit(X, y)
    hazards = forest.predict_cumulative_hazard_function(X, return_array=True)
    assert forest.predict(X) == pytest.approx(hazards[:, forest.is_event_time_].sum(axis=1))
    assert forest.score(X, y) == pytest.approx(count_concordant_pairs(y, forest.predict(X)))
    assert forest.oob_score_ == pytest.approx(count_concordant_pairs(y, forest.oob_prediction_))
    assert forest.oob_metrics_["concordance_index"] == forest.oob_score_
    assert forest.oob_score_ > count_concordant_pairs(y, X[:, 0]) - 0.05
    custom_score = make_forest(oob_score=count_concordant_pairs).fit(X, y).oob_score_
    assert custom_score == pytest.approx(forest.oob_score_)
    assert cross_val_score(forest, X, y, cv=2).mean() == pytest.approx(forest.oob_score_, abs=0.05)
    assert forest.oob_permutation_importance(X, y).importances_mean.argmax() == 0
    with pytest.raises(weald.DataError, match="no comparable pair"):
        forest.score(X[~y["died"]], y[~y["died"]])


def test_target_formats_give_one_model(data):
    X, y = data
    expected = serialize_model(make_forest().fit(X, y))
    for events in (y["died"], y["died"].astype(int), np.where(y["died"], "Yes", "No")):
        frame = pd.DataFrame({"died": events, "days": y["days"].astype(int)})
        assert serialize_model(make_forest().fit(X, frame)) == expected
    for invalid_y, message in [
        (y["days"], "2 fields"),
        (y[["days", "died"]], "event indicator first"),
        (np.column_stack([y["died"] + 1, y["days"]]), "codes 1 and 2"),
        (pd.DataFrame({"status": "dead", "days": y["days"]}), "'dead'"),
    ]:
        with pytest.raises(weald.DataError, match=message):
            make_forest().fit(X, invalid_y)


def test_pickles_files_shards_and_command_agree(data, tmp_path):
    X, y = data
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(c=np.where(X[:, 2] > 0, "u", "v"))
    frame.loc[::7, "a"] = np.nan
    forest = make_forest().fit(frame, y)
    expected = forest.predict_survival_function(frame, return_array=True)
    forest.save(tmp_path / "python.weald")
    frame.assign(days=y["days"], died=y["died"]).to_csv(tmp_path / "in.csv", index=False)
    arguments = "train in.csv --target days --event died --trees 30 -o command.weald"
    subprocess.run(WEALD_COMMAND + arguments.split(), cwd=tmp_path, check=True, capture_output=True)
    shards = [make_forest(n_estimators=15, first_tree=first).fit(frame, y) for first in (0, 15)]
    for copy in (
        pickle.loads(pickle.dumps(forest)),
        weald.load(tmp_path / "python.weald"),
        weald.load(tmp_path / "command.weald"),
        clone(weald.load(tmp_path / "python.weald")).fit(frame, y),
        weald.merge(shards),
        shards[0].set_params(warm_start=True, n_estimators=30).fit(frame, y),
    ):
        assert np.array_equal(copy.predict_survival_function(frame, return_array=True), expected)


def test_low_memory_keeps_only_risks(data):
    X, y = data
    forest = make_forest(low_memory=True).fit(X, y)
    assert np.array_equal(forest.predict(X), make_forest().fit(X, y).predict(X))
    assert not hasattr(forest, "unique_times_")
    with pytest.raises(weald.OptionError, match="low_memory"):
        forest.predict_survival_function(X)


def test_other_features_use_the_risk_score(data, tmp_path):
    X, y = data
    forest = make_forest(oob_score=True).fit(X, y)
    risks = forest.predict(X)
    assert forest.shap_values(X).sum(axis=1) + forest.expected_value_ == pytest.approx(risks)
    assert np.mean([tree.predict(X) for tree in forest], axis=0) == pytest.approx(risks)
    tuned = weald.tune(forest, {"min_samples_leaf": [10, 140]}, X, y)
    assert tuned.best_params_ == {"min_samples_leaf": 10}
    assert tuned.results_[0]["concordance_index"] == tuned.best_estimator_.oob_score_
    with pytest.raises(weald.DataError, match="survival forest"):
        forest.to_sklearn()
    onnxruntime = pytest.importorskip("onnxruntime")
    forest.to_onnx(tmp_path / "model.onnx", np.float64)
    [exported] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"features": X})
    assert exported[:, 0] == pytest.approx(risks, rel=1e-5)


def test_curves_take_durations_in_any_unit(data):
    X, y = data
    frame = pd.DataFrame({"died": y["died"], "time": pd.to_timedelta(y["days"], unit="D")})
    forest = make_forest().fit(X, frame)
    expected = make_forest().fit(X, y).predict_survival_function(X[:1], times=[30])[0]
    curve = forest.predict_survival_function(X[:1])[0]
    for times in (
        pd.to_timedelta([30], unit="D"),
        np.array([30], "m8[D]"),
        [pd.Timedelta(days=30)],
    ):
        assert forest.predict_survival_function(X[:1], times=times)[0] == pytest.approx(expected)
        assert curve(times) == pytest.approx(expected)
