"""scikit-learn's plot_tree, export_text and export_graphviz on Weald's trees."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.inspection import partial_dependence
from sklearn.tree import export_graphviz, export_text, plot_tree
from support import ENSEMBLE_CLASSES, get_sklearn_class, make_estimator, select_xy

import weald


def plot_labels(tree, **options):
    axes = FigureCanvasAgg(Figure()).figure.subplots()
    return [annotation.get_text() for annotation in plot_tree(tree, ax=axes, **options)]


def get_root_conditions(tree):
    """Returns the right side of the root's `<=` in the output of each exporter."""
    return [
        re.search(r"<= (.*)", export_text(tree))[1],
        re.search(r"<= (.*)", plot_labels(tree)[0])[1],
        re.search(r"<= (.*?)\\n", export_graphviz(tree))[1],
    ]


@pytest.mark.parametrize("tree_class", [weald.DecisionTreeClassifier, weald.DecisionTreeRegressor])
def test_output_equals_that_of_sklearns_tree(tree_class, numeric_data):
    X, classes, targets = numeric_data
    y = np.array(list("abc"))[classes] if tree_class._is_classifier else targets
    # Weights make equal gains improbable.
    weights = np.random.default_rng(0).uniform(1, 2, 200)
    actual, expected = (
        model_class(max_depth=2).fit(X, y, weights)
        for model_class in (tree_class, get_sklearn_class(tree_class))
    )
    # scikit-learn's impurity of a pure node can be slightly negative, and print as -0.0.
    np.abs(expected.tree_.impurity, out=expected.tree_.impurity)
    assert export_text(actual, show_weights=True) == export_text(expected, show_weights=True)
    assert plot_labels(actual, filled=True) == plot_labels(expected, filled=True)
    # The node indices differ.
    actual_graph, expected_graph = (
        re.sub(r"(?m)^\d+( -> \d+)?", "", export_graphviz(tree, filled=True))
        for tree in (actual, expected)
    )
    assert actual_graph == expected_graph


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_every_ensembles_trees_are_drawn(estimator_class, mixed_data):
    X, y = select_xy(estimator_class(), mixed_data)
    tree = make_estimator(estimator_class).fit(X[:40], y[:40]).estimators_[1]
    names = list(X.columns)
    for output in (
        export_text(tree, feature_names=names, max_depth=40),
        export_graphviz(tree, feature_names=names, filled=True),
        "".join(plot_labels(tree, feature_names=names, filled=True)),
    ):
        assert output.count("<=") == tree.get_n_leaves() - 1
        assert f"{names[tree.tree_.feature[0]]} <= " in output and "nan" not in output


@pytest.mark.parametrize("category_count", [4, 40])
@pytest.mark.parametrize("missing_target", [0, 1])
def test_categorical_split_lists_the_left_categories(category_count, missing_target):
    values = [f"c{i}" for i in range(category_count)] + [None]
    X = pd.DataFrame({"code": pd.Categorical(values * 5)})
    y = [*np.arange(category_count) % 2, missing_target] * 5
    tree = weald.DecisionTreeClassifier(max_depth=1).fit(X, y)
    expected = {value for value, leaf in zip(values, tree.apply(X), strict=False) if leaf == 1}
    for condition in get_root_conditions(tree):
        assert ast.literal_eval(condition.replace("missing", "None")) == expected


def test_special_characters_in_categories_are_escaped():
    X = pd.DataFrame({"code": pd.Categorical(['$a"^$', '$b"^$'], ordered=True)})
    tree = weald.DecisionTreeClassifier().fit(X, [0, 1])
    assert get_root_conditions(tree) == ["""'$a"^$'""", *[r"""'\$a\"^\$'"""] * 2]


@pytest.mark.parametrize(
    ("column", "text_condition", "plot_condition"),
    [
        (pd.Categorical([30, 10, 20], [30, 10, 20], ordered=True), "'10'", "'10'"),
        (
            pd.to_datetime([0, 1, 2], unit="s", origin="2024-01-31"),
            "2024-01-31T00:00:01.500000Z",
            None,
        ),
        (pd.to_timedelta([0, 1, 3], unit="h"), "7200.00 s", "7200.0 s"),
    ],
)
def test_ordinal_and_time_splits_show_their_values(column, text_condition, plot_condition):
    tree = weald.DecisionTreeClassifier().fit(pd.DataFrame({"x": column}), [0, 0, 1])
    assert get_root_conditions(tree) == [text_condition, *[plot_condition or text_condition] * 2]
    assert type(tree.tree_.threshold) is np.ndarray


def test_sentinel_is_shown_where_it_goes_against_the_comparison(run_command, tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n" + "1,a\n2,b\n-999,b\n999,b\n" * 3)
    run_command("train data.csv --target y --missing=-999,999 --bootstrap=false -o model.weald")
    conditions = get_root_conditions(weald.load(tmp_path / "model.weald")[0])
    assert conditions == [f"{text} (-999 counts as greater)" for text in ("1.50", "1.5", "1.5")]


def test_partial_dependence_of_a_tree_takes_categories(mixed_data):
    X, _, y = mixed_data
    tree = weald.DecisionTreeRegressor().fit(X, y)
    average = partial_dependence(tree, X, ["store"], categorical_features=["store"]).average[0]
    assert list(average - average.min()) == pytest.approx([3, 0, 3, 0])


def test_exporters_still_reject_other_estimators(numeric_data):
    forest = make_estimator(weald.RandomForestRegressor).fit(*numeric_data[::2])
    with pytest.raises(ValueError, match="'decision_tree' parameter"):
        sklearn.tree.export_text(forest)
