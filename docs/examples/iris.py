"""Bagging, a grid search and decision boundaries on two principal components of iris."""

import argparse

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import weald

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--picture", default="iris.png")
arguments = parser.parse_args()

X, y = load_iris(return_X_y=True)
X = make_pipeline(StandardScaler(), PCA(2)).fit_transform(X)

bagging = weald.BaggingClassifier(n_estimators=100, oob_score=True, random_state=0).fit(X, y)
print(f"100 bagged trees, out of bag: {bagging.oob_score_:.3f}")

grid = {
    "n_estimators": [10, 20, 30, 50],
    "max_depth": [1, 5, 10, 15, 20, None],
    "max_features": [0.5, "sqrt", "log2"],
}
search = GridSearchCV(weald.RandomForestClassifier(random_state=0), grid).fit(X, y)
print(
    f"Best cross-validation score over 5 folds: {search.best_score_:.3f} with {search.best_params_}"
)

models = {
    "One tree": weald.DecisionTreeClassifier(random_state=0).fit(X, y),
    "Bagging": bagging,
    "Tuned forest": search.best_estimator_,
    "SVM": SVC().fit(X, y),
    "Logistic regression": LogisticRegression().fit(X, y),
}
figure, all_axes = plt.subplots(1, 5, figsize=(13, 3), sharey=True, layout="constrained")
colors = ["#0072b2", "#e69f00", "#009e73"]
for axes, (name, model) in zip(all_axes, models.items(), strict=True):
    DecisionBoundaryDisplay.from_estimator(
        model, X, ax=axes, response_method="predict", multiclass_colors=colors, alpha=0.3
    )
    axes.scatter(*X.T, color=[colors[species] for species in y], s=10)
    axes.set(title=name, xlabel="First component")
all_axes[0].set(ylabel="Second component")
figure.savefig(arguments.picture)
