"""Fits a survival forest to simulated machine lifetimes, whose true curves are known."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import weald

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trees", type=int, default=300)
parser.add_argument("--picture", default="survival.png")
arguments = parser.parse_args()


def get_weibull_parameters(machines: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Load shortens life. Model A lasts longer than B, and its lifetime varies less."""
    scale = machines["model"].map({"A": 60, "B": 30}) * np.exp(-machines["load"])
    return scale, machines["model"].map({"A": 3.0, "B": 1.5})


rng = np.random.default_rng(0)
row_count = 5000
X = pd.DataFrame(
    {
        "load": rng.uniform(0, 1, row_count).round(2),
        "model": rng.choice(["A", "B"], row_count),
        "humidity": rng.uniform(20, 80, row_count).round(),
    }
)
scale, shape = get_weibull_parameters(X)
lifetime = scale * rng.weibull(shape)
# A machine that still runs when observation ends is censored.
observed_months = rng.uniform(6, 72, row_count)
y = pd.DataFrame(
    {
        "failed": lifetime <= observed_months,
        "months": np.minimum(lifetime, observed_months).round(1),
    }
)

forest = weald.RandomSurvivalForest(
    arguments.trees, min_samples_leaf=40, max_features=2, oob_score=True, random_state=0
).fit(X, y)
print(f"Censored: {1 - y['failed'].mean():.0%}. Concordance out of bag: {forest.oob_score_:.3f}")

figure, (curve_axes, importance_axes) = plt.subplots(
    1, 2, figsize=(10, 3.5), width_ratios=[2, 1], layout="constrained"
)
machines = pd.DataFrame({"load": [0.2, 0.8, 0.2, 0.8], "model": list("AABB"), "humidity": 50.0})
months = np.linspace(0, 60, 121)
predicted = forest.predict_survival_function(machines, times=months)
scale, shape = get_weibull_parameters(machines)
true = np.exp(-((months / scale.to_numpy()[:, None]) ** shape.to_numpy()[:, None]))
print(f"Mean error of the survival curves: {np.abs(predicted - true).mean():.3f}")
for index, machine in machines.iterrows():
    label = f"Model {machine['model']}, load {machine['load']}"
    [line] = curve_axes.step(months, predicted[index], where="post", label=label)
    curve_axes.plot(months, true[index], ":", color=line.get_color())
curve_axes.set(title="Predicted survival, and the truth (dotted)", xlabel="Months", ylim=(0, 1.02))
curve_axes.legend()
importance_axes.barh(X.columns, forest.oob_permutation_importance(X, y).importances_mean)
importance_axes.set(title="Permutation importance", xlabel="Decrease in concordance")
figure.savefig(arguments.picture)
