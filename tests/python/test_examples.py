"""Runs the worked examples of docs/examples at a small size."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import log_loss

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    """Returns a function that runs an example and returns its standard output and globals."""
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)

    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        script_globals = runpy.run_path(str(EXAMPLES_DIRECTORY / f"{name}.py"))
        plt.close("all")
        assert plt.imread(f"{name}.png").std() > 0
        return capsys.readouterr().out, script_globals

    return run_script


def parse_numbers(pattern, output):
    return np.array(re.findall(pattern, output), dtype=float)


def test_iris(run_example):
    output, _ = run_example("iris")
    assert parse_numbers(r"out of bag: (\S+)", output) == pytest.approx([0.91], abs=0.02)
    assert parse_numbers(r"folds: (\S+)", output) > 0.87


@pytest.mark.filterwarnings("ignore:50 trees are too few")
def test_bagging(run_example):
    output, _ = run_example("bagging", "--trees", "50", "--repeats", "20")
    observed, expected = parse_numbers(r"unique fraction (\S+), in theory (\S+)", output).T
    assert observed == pytest.approx(expected, abs=0.02)
    assert len(observed) == 7
    for name in ("Bagging", "Forest"):
        [statistics] = parse_numbers(
            rf"{name}: bias² (\S+) to (\S+), variance (\S+) to (\S+)", output
        )
        assert statistics[1] == pytest.approx(statistics[0], rel=0.15)
        assert statistics[3] < statistics[2] / 5
        [[estimated, measured]] = parse_numbers(
            rf"{name}: squared standard error (\S+), variance (\S+)", output
        )
        assert measured == statistics[3]
        assert 0.5 < np.sqrt(estimated / measured) < 2  # With 50 trees, the prior dominates.


def test_anomalies(run_example):
    output, _ = run_example("anomalies")
    assert parse_numbers(r"ROC AUC: (\S+)", output) > 0.93
    [[flagged_count, noise_count]] = parse_numbers(r"Flagged (\d+) rows, of which (\d+)", output)
    assert flagged_count == 50
    assert noise_count >= 38


def test_survival(run_example):
    output, _ = run_example("survival", "--trees", "30")
    assert parse_numbers(r"out of bag: (\S+)", output) > 0.7
    assert parse_numbers(r"curves: (\S+)", output) < 0.04


def simulate_games(game_count=600, play_count=20):
    """The score margin is a random walk with drift `spread`, so the win probability is known."""
    rng = np.random.default_rng(0)
    spread = rng.normal(0, 5, (game_count, 1))
    steps = rng.normal(spread / play_count, 13 / play_count**0.5, (game_count, play_count))
    score_margin = steps.cumsum(axis=1) - steps
    remaining_fraction = np.broadcast_to(1 - np.arange(play_count) / play_count, score_margin.shape)
    possession_sign = rng.choice([1, -1], score_margin.shape)
    game_id = np.arange(game_count)[:, None]
    columns = {
        "game_id": game_id,
        "season": 2020 + game_id * 4 // game_count,
        "home": (possession_sign == 1) * 1,
        "game_seconds_remaining": 3600 * remaining_fraction,
        "score_differential": possession_sign * score_margin,
        "posteam_spread": possession_sign * spread,
        "yardline_100": rng.integers(1, 100, score_margin.shape),
        "posteam_timeouts_remaining": rng.integers(0, 4, score_margin.shape),
        "defteam_timeouts_remaining": rng.integers(0, 4, score_margin.shape),
        "receive_2h_ko": rng.integers(0, 2, score_margin.shape),
        "label_win": (possession_sign * steps.sum(axis=1, keepdims=True) > 0) * 1,
        "true_probability": norm.cdf(
            possession_sign
            * (score_margin + spread * remaining_fraction)
            / (13 * remaining_fraction**0.5)
        ),
    }
    return pd.DataFrame(
        {
            name: np.broadcast_to(values, score_margin.shape).ravel()
            for name, values in columns.items()
        }
    )


def test_football(run_example):
    simulate_games().to_csv("plays.csv", index=False)
    output, script_globals = run_example("football", "plays.csv", "--trees", "40")
    test_frame = script_globals["test"]
    optimal_loss = log_loss(test_frame["label_win"], test_frame["true_probability"])
    assert parse_numbers(r"last season: (\S+)", output) == pytest.approx([optimal_loss], abs=0.03)
    forest, features = (
        script_globals["tuned"].best_estimator_,
        test_frame[script_globals["FEATURES"]],
    )
    shifted_features = features.assign(score_differential=features["score_differential"] + 3)
    assert (forest.predict_proba(shifted_features)[:, 1] >= test_frame["win_probability"]).all()
