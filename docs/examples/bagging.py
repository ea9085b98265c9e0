"""Plots the unique rows of a bag, the effect of averaging, and standard errors from the bags."""

import argparse
import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_friedman1

import weald

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trees", type=int, default=1000)
parser.add_argument("--repeats", type=int, default=100, help="number of training sets")
parser.add_argument("--picture", default="bagging.png")
arguments = parser.parse_args()
figure, ((bag_axes, bias_axes), (variance_axes, error_axes)) = plt.subplots(
    2, 2, figsize=(10, 7), layout="constrained"
)

sizes = np.array([5, 10, 30, 100, 1000, 10_000, 100_000])
unique_fractions = []
for size in sizes:
    # Small bags vary more, so more of them are sampled.
    model = weald.BaggingRegressor(
        n_estimators=max(arguments.trees // 5, 50 * arguments.trees // size), random_state=0
    )
    model.fit(np.zeros((size, 1)), np.zeros(size))
    unique_fractions.append(
        np.mean([len(np.unique(bag)) for bag in model.estimators_samples_]) / size
    )
    print(
        f"N = {size}: unique fraction {unique_fractions[-1]:.3f}, "
        f"in theory {1 - (1 - 1 / size) ** size:.3f}"
    )
curve_sizes = np.geomspace(5, 100_000)
bag_axes.semilogx(curve_sizes, 1 - (1 - 1 / curve_sizes) ** curve_sizes, label="1 - (1 - 1/N)^N")
bag_axes.semilogx(sizes, unique_fractions, "o", label="Weald's bags")
bag_axes.set(title="Fraction of unique rows in a bag", xlabel="Rows, N")
bag_axes.legend()

X_test, y_true = make_friedman1(500, noise=0, random_state=arguments.repeats)
training_sets = [make_friedman1(300, noise=1, random_state=i) for i in range(arguments.repeats)]
tree_counts = np.unique(np.geomspace(1, arguments.trees, 7).round().astype(int))
models = {
    "One tree": [weald.DecisionTreeRegressor()] * len(tree_counts),
    "Bagging": [weald.BaggingRegressor(n_estimators=count) for count in tree_counts],
    "Forest": [weald.RandomForestRegressor(count, max_features=1 / 3) for count in tree_counts],
}
for name, estimators in models.items():
    biases, variances = [], []
    for model in estimators:
        predictions = [
            model.set_params(random_state=seed).fit(X, y).predict(X_test)
            for seed, (X, y) in enumerate(training_sets)
        ]
        variances.append(np.var(predictions, axis=0, ddof=1).mean())
        # Subtract the variance of the sample mean, which would inflate the squared bias.
        mean_errors = np.mean(predictions, axis=0) - y_true
        biases.append(np.mean(mean_errors**2) - variances[-1] / len(predictions))
    print(f"{name}: bias² {biases[0]:.2f} to {biases[-1]:.2f},", end=" ")
    print(f"variance {variances[0]:.2f} to {variances[-1]:.2f}")
    bias_axes.semilogx(tree_counts, biases, label=name)
    variance_axes.semilogx(tree_counts, variances, label=name)
for axes, title in ((bias_axes, "Squared bias"), (variance_axes, "Variance")):
    axes.set(title=title, xlabel="Trees", ylim=(0, variance_axes.get_ylim()[1]))
    axes.legend()

# A standard error estimates, from the bags of one training set, the spread measured above.
# Averaging over the training sets removes the Monte Carlo noise that the warning reports.
warnings.filterwarnings("ignore", ".* trees are too few")
for name, color in (("Bagging", "C1"), ("Forest", "C2")):
    predictions, standard_errors = [], []
    for seed, (X, y) in enumerate(training_sets):
        model = models[name][-1].set_params(random_state=seed).fit(X, y)
        predictions.append(model.predict(X_test))
        standard_errors.append(model.predict_standard_error(X_test))
    measured = np.var(predictions, axis=0, ddof=1)
    estimated = np.mean(np.square(standard_errors), axis=0)
    print(f"{name}: squared standard error {estimated.mean():.2f}, variance {measured.mean():.2f}")
    error_axes.plot(np.sqrt(measured), np.sqrt(estimated), ".", color=color, alpha=0.5, label=name)
error_axes.axline((1, 1), slope=1, color="gray")
error_axes.set(
    title="Standard error of each test row", xlabel="Standard deviation over training sets"
)
error_axes.legend()
figure.savefig(arguments.picture)
