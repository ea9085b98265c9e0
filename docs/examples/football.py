"""Predicts the win probability of the team in possession, and tests on the last season."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import log_loss

import weald

FEATURES = [
    "yardline_100",
    "game_seconds_remaining",
    "score_differential",
    "posteam_spread",
    "posteam_timeouts_remaining",
    "defteam_timeouts_remaining",
    "receive_2h_ko",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("plays", help=f"CSV with season, game_id, home, label_win and {FEATURES}")
parser.add_argument("--trees", type=int, default=1000)
parser.add_argument("--picture", default="football.png")
arguments = parser.parse_args()

plays = pd.read_csv(arguments.plays)
is_last_season = plays["season"] == plays["season"].max()
train, test = plays[~is_last_season], plays[is_last_season]

# The plays of a game have the same label, so `groups` samples entire games into each bag.
forest = weald.RandomForestClassifier(
    arguments.trees,
    monotonic_cst=[int(name == "score_differential") for name in FEATURES],
    random_state=0,
)
grid = {"min_samples_leaf": [30, 100, 300], "max_features": [2, 4]}
tuned = weald.tune(forest, grid, train[FEATURES], train["label_win"], groups=train["game_id"])
print(f"Best: {tuned.best_params_}, log-loss out of bag {tuned.results_[0]['log_loss']:.4f}")
test = test.assign(win_probability=tuned.best_estimator_.predict_proba(test[FEATURES])[:, 1])
print(f"Log-loss on the last season: {log_loss(test['label_win'], test['win_probability']):.4f}")

figure, (calibration_axes, game_axes) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
CalibrationDisplay.from_predictions(
    test["label_win"], test["win_probability"], n_bins=20, name="Forest", ax=calibration_axes
)
calibration_axes.set(
    title="Calibration", xlabel="Predicted win probability", ylabel="Observed win rate"
)

test["home_probability"] = np.where(
    test["home"] == 1, test["win_probability"], 1 - test["win_probability"]
)
most_volatile_game = test.groupby("game_id")["home_probability"].std().idxmax()
game = test[test["game_id"] == most_volatile_game].sort_values(
    "game_seconds_remaining", ascending=False
)
game_axes.plot(60 - game["game_seconds_remaining"] / 60, game["home_probability"])
game_axes.set(
    title=f"Game {most_volatile_game}", xlabel="Minute", ylabel="Home win probability", ylim=(0, 1)
)
figure.savefig(arguments.picture)
