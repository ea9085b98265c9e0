"""Finds outliers around two clusters, and plots the anomaly scores and their threshold."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import roc_auc_score

import weald

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--picture", default="anomalies.png")
arguments = parser.parse_args()

rng = np.random.default_rng(0)
inliers = np.concatenate([rng.normal([2, 2], 0.5, (650, 2)), rng.normal([-2, -1], 0.3, (300, 2))])
X = np.concatenate([inliers, rng.uniform(-5, 5, (50, 2))])
is_noise = np.arange(len(X)) >= len(inliers)

forest = weald.IsolationForest(n_estimators=300, contamination=0.05, random_state=0).fit(X)
scores, threshold = -forest.score_samples(X), -forest.offset_
is_flagged = forest.predict(X) == -1
print(f"ROC AUC: {roc_auc_score(is_noise, scores):.3f}")
print(f"Flagged {is_flagged.sum()} rows, of which {(is_flagged & is_noise).sum()} are noise")

figure, (map_axes, score_axes) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
grid = np.stack(np.meshgrid(*[np.linspace(-5, 5, 200)] * 2), axis=-1)
grid_scores = -forest.score_samples(grid.reshape(-1, 2)).reshape(200, 200)
contours = map_axes.contourf(grid[..., 0], grid[..., 1], grid_scores, cmap="Greys", alpha=0.6)
map_axes.contour(grid[..., 0], grid[..., 1], grid_scores, [threshold], colors="k", linestyles="--")
figure.colorbar(contours, label="Anomaly score")
for label, rows in (("Clusters", ~is_noise), ("Uniform noise", is_noise)):
    map_axes.scatter(*X[rows].T, s=8, label=label)
    score_axes.hist(scores[rows], np.linspace(0.35, 0.8, 46), log=True, alpha=0.7, label=label)
map_axes.set(title="Scores, and the boundary of the inliers")
score_axes.axvline(threshold, color="k", linestyle="--", label="Threshold")
score_axes.set(title="Scores of the training rows", xlabel="Anomaly score", ylabel="Rows")
score_axes.legend()
figure.savefig(arguments.picture)
