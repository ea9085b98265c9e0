"""Chooses an ensemble's parameters by out-of-bag scores, with no cross-validation folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import neg
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from weald import _core
from weald._bagging import Bagging
from weald._docstrings import document_class, document_function
from weald._ensemble import Ensemble, ProgressPrinter
from weald._errors import make_option_error
from weald._options import resolve_seed
from weald._targets import read_row_data
from weald._types import Data, OutOfBagResult, TrainingInputs
from weald._views import make_unfitted_tree

Grid = Mapping[str, Sequence[Any]]
# The parameters and scores of each trial, best first, the name of the score that ranks them, and
# the best forest with its OOB result.
_SearchResult = tuple[list[dict[str, Any]], str, _core.Forest, OutOfBagResult | None]

# For each scikit-learn scorer: the engine metric with the same ranking, and the function that
# converts its value to the scorer's.
_METRIC_ALIASES: dict[str | None, tuple[str | None, Callable[[float], float]]] = {
    "accuracy": ("error", lambda error: 1 - error),
    "neg_brier_score": ("brier_score", neg),
    "neg_log_loss": ("log_loss", neg),
    "neg_mean_absolute_error": ("mae", neg),
    "neg_mean_squared_error": ("rmse", lambda rmse: -(rmse**2)),
    "neg_root_mean_squared_error": ("rmse", neg),
    "roc_auc_ovr": ("roc_auc", float),
}


@document_class
@dataclass(frozen=True)
class TuneResult:
    """The result of `weald.tune`.

    Examples
    --------
    {iris}
    >>> forest = weald.RandomForestClassifier(random_state=0)
    >>> result = weald.tune(forest, {"min_samples_leaf": [1, 40]}, X, y)
    >>> [(trial["rank"], trial["params"]) for trial in result.results_]
    [(1, {'min_samples_leaf': 1}), (2, {'min_samples_leaf': 40})]
    """

    best_params_: dict[str, Any]
    best_estimator_: Any
    results_: list[dict[str, Any]]
    best_score_: float


@document_function
def tune(
    estimator: Ensemble,
    grid: Grid | Sequence[Grid] | None,
    X: Data,
    y: Data,
    groups: Data = None,
    *,
    sample_weight: Data = None,
    scoring: str | None = None,
) -> TuneResult:
    """Choose an ensemble's parameters by out-of-bag scores, without cross-validation.

    The default search varies `splitter`, `max_features`, `min_samples_split` and the sampling of
    rows, except where they have a non-default value. It keeps the estimator's parameters unless a
    candidate is significantly better, and calibrates a classifier.

    Returns
    -------
    result : TuneResult
        The best parameters, the best fitted estimator, and the scores of all candidates.

    Examples
    --------
    {diabetes}
    >>> forest = weald.RandomForestRegressor(random_state=0)
    >>> weald.tune(forest, {"min_samples_leaf": [1, 10]}, X, y).best_params_
    {'min_samples_leaf': 10}
    >>> best_forest = weald.tune(forest, None, X, y).best_estimator_  # The default search.
    """
    if not isinstance(estimator, Ensemble):
        raise TypeError(f"only Weald's ensembles can be tuned out of bag, not {estimator!r}")
    if not isinstance(scoring, str | None):
        raise make_option_error("scoring", f"must be a metric name or None, not {scoring!r}")
    base_estimator = clone(estimator)
    if isinstance(base_estimator, Bagging) and base_estimator.estimator is None:
        base_estimator.estimator = make_unfitted_tree(
            base_estimator._is_classifier, {"exact": False}
        )
    row_data = read_row_data(y, sample_weight, groups)
    metric_name, convert_score = _METRIC_ALIASES.get(scoring, (scoring, float))
    with base_estimator._translate_option_errors():
        inputs = base_estimator._make_inputs(
            X, row_data, base_estimator._get_option_values()["categorical_features"]
        )
        progress_printer = ProgressPrinter() if base_estimator.verbose else None
        trials, score_name, forest, oob = (
            _run_default_search(base_estimator, inputs, metric_name, progress_printer)
            if grid is None
            else _search_grid(base_estimator, grid, inputs, metric_name, progress_printer)
        )
        best_params = dict(trials[0]["params"])
        best_estimator = clone(base_estimator).set_params(**clone(best_params, safe=False))
        best_estimator._set_fit_result(forest, oob, row_data)
    if isinstance(estimator, Bagging) and estimator.estimator is None:
        # `estimator.set_params(**best_params_)` needs a base tree for the `estimator__*` keys.
        best_params.setdefault("estimator", clone(best_estimator.estimator))
    results = [{"rank": rank} | trial for rank, trial in enumerate(trials, 1)]
    best_score = convert_score(results[0][score_name])
    return TuneResult(best_params, best_estimator, results, best_score)


def _search_grid(
    base_estimator: Ensemble,
    grid: Grid | Sequence[Grid],
    inputs: TrainingInputs,
    metric_name: str | None,
    progress_printer: ProgressPrinter | None,
) -> _SearchResult:
    # All candidates share one seed, so that they are evaluated on the same bags.
    seed = resolve_seed(base_estimator.random_state)
    combinations = ParameterGrid(grid)
    if len(combinations) > _core.MAX_CANDIDATE_COUNT:
        raise _core.OptionError(
            f"grid has {len(combinations)} combinations; the maximum is {_core.MAX_CANDIDATE_COUNT}"
        )
    candidate_options = []
    for parameters in combinations:
        if any(name.endswith("categorical_features") for name in parameters):
            raise make_option_error(
                "categorical_features", "cannot vary: the data is prepared once"
            )
        candidate = clone(base_estimator).set_params(**clone(parameters, safe=False))
        option_values = candidate._get_option_values() | (
            {} if "random_state" in parameters else {"seed": seed}
        )
        candidate_options.append(candidate._make_options(option_values))
    trials, forest, oob = _core.search_grid(
        inputs, candidate_options, metric_name, progress_printer
    )
    results = [{"params": combinations[index]} | scores for index, scores in trials]
    return results, _core.resolve_metric_name(forest, candidate_options, metric_name), forest, oob


def _run_default_search(
    base_estimator: Ensemble,
    inputs: TrainingInputs,
    metric_name: str | None,
    progress_printer: ProgressPrinter | None,
) -> _SearchResult:
    base_options = base_estimator._make_options(base_estimator._get_option_values())
    (trials, forest, oob), candidates, tree_counts = _core.run_default_search(
        inputs, base_options, metric_name, progress_printer
    )
    parameter_names = base_estimator._get_parameter_names_by_option()
    base_parameters = base_estimator.get_params()

    def convert_to_parameters(option_values: dict[str, Any]) -> dict[str, Any]:
        # An unchanged option keeps the estimator's spelling, such as 1.0 for all features.
        parameters = {}
        for option, value in option_values.items():
            name = parameter_names.get(option, option)
            is_unchanged = value == base_options.get_value(option)
            parameters[name] = base_parameters[name] if is_unchanged else value
        return parameters

    results = [
        {"params": convert_to_parameters(candidates[index]), "scored_trees": tree_counts[index]}
        | scores
        for index, scores in trials
    ]
    return results, _core.resolve_metric_name(forest, [base_options], metric_name), forest, oob
