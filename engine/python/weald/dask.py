"""Fits and predicts on a Dask cluster, with the same results as on a single machine."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import dask
import numpy as np
from distributed import Client, Future
from sklearn.base import clone

from weald import _core
from weald._base import Estimator
from weald._dask_cluster import annotate_killed_worker_error, submit_task
from weald._dask_fit import ShardedFit
from weald._dask_predict import predict_on_cluster
from weald._dask_tasks import prepare_dataset
from weald._docstrings import document_function
from weald._ensemble import Ensemble
from weald._errors import make_option_error
from weald._options import resolve_seed
from weald._survival import RandomSurvivalForest
from weald._targets import Output, Rows, get_class_labels, read_row_data
from weald._types import Data

__all__ = ["fit", "predict", "predict_proba"]

EnsembleT = TypeVar("EnsembleT", bound=Ensemble)


@document_function
def fit(
    client: Client,
    estimator: EnsembleT,
    X: Data,
    y: Data = None,
    sample_weight: Data = None,
    groups: Data = None,
) -> EnsembleT:
    """Fit an ensemble, with its trees distributed across the workers.

    Returns
    -------
    estimator : ensemble
        The argument, with the same model and attributes as after `estimator.fit`.

    Examples
    --------
    {iris_cluster}
    >>> len(weald.dask.fit(client, weald.RandomForestClassifier(20), X, y))
    20
    >>> client.close()
    """
    if not isinstance(estimator, Ensemble):
        raise TypeError(f"only Weald's ensembles can be fitted on a cluster, not {estimator!r}")
    if estimator.warm_start:
        raise make_option_error(
            "warm_start", "is not supported on a cluster; use first_tree and merge"
        )
    unfitted_estimator = clone(estimator).set_params(
        random_state=resolve_seed(estimator.random_state)
    )
    with estimator._translate_option_errors(), annotate_killed_worker_error():
        unfitted_estimator._make_options(unfitted_estimator._get_option_values())
        row_data, upload_data = _read_inputs(
            client, unfitted_estimator, X, y, sample_weight, groups
        )
        forest, oob = ShardedFit(client, unfitted_estimator, upload_data).run()
    estimator._set_fit_result(forest, oob, row_data)
    if isinstance(X, str | os.PathLike):
        estimator._bagged = None
    return estimator


def _read_inputs(
    client: Client, unfitted_estimator: Ensemble, X: Data, *row_arguments: Data
) -> tuple[Rows, Callable[[], Future | str]]:
    """Returns the per-row data, and a function that returns the dataset's future or path."""
    if isinstance(X, str | os.PathLike):
        if any(value is not None for value in row_arguments):
            raise _core.OptionError("a prepared file contains its own targets, weights and groups")
        path = os.path.realpath(X)
        return _read_prepared_row_data(_core.Dataset.load(path), unfitted_estimator), lambda: path
    row_data = read_row_data(
        *(client.compute(value, sync=True) if _is_lazy(value) else value for value in row_arguments)
    )
    if _is_lazy(X):
        return row_data, lambda: submit_task(
            client, prepare_dataset, unfitted_estimator, client.compute(X), row_data
        )
    data = prepare_dataset(unfitted_estimator, X, row_data, unfitted_estimator._get_thread_count())
    return row_data, lambda: client.scatter(data, hash=False)


def _is_lazy(value: Data) -> bool:
    return bool(dask.is_dask_collection(value))


def _read_prepared_row_data(data: _core.Dataset, unfitted_estimator: Ensemble) -> Rows:
    if data.schema.is_survival or isinstance(unfitted_estimator, RandomSurvivalForest):
        raise _core.OptionError(
            "a survival forest cannot be fitted from a prepared file on a cluster; pass X and y"
        )
    if data.schema.is_classification != unfitted_estimator._is_classifier:
        task = "classification" if data.schema.is_classification else "regression"
        raise _core.DataError(
            f"the file is prepared for {task}, which {unfitted_estimator!r} does not support"
        )
    columns = list(data.get_targets().reshape(-1, len(data.schema.outputs)).T)
    if unfitted_estimator._is_classifier:
        pairs = zip(get_class_labels(data.schema), columns, strict=True)
        columns = [classes[class_indices.astype(np.intp)] for classes, class_indices in pairs]
    weights = data.get_weights()
    return Rows([Output("", column) for column in columns], weights if len(weights) else None, None)


@document_function
def predict(client: Client, estimator: Estimator, X: Data) -> Any:
    """Run `estimator.predict` on the workers.

    Returns
    -------
    predictions : ndarray or Dask array, of shape (n_rows,) or (n_rows, n_outputs)
        A lazy Dask array if X is a Dask array or frame.

    Examples
    --------
    {iris_cluster}
    >>> forest = weald.RandomForestClassifier(random_state=0).fit(X, y)
    >>> weald.dask.predict(client, forest, X[[0, 50, 100]])
    array([0, 1, 2])
    >>> client.close()
    """
    with annotate_killed_worker_error():
        return predict_on_cluster(client, estimator, "predict", X)


@document_function
def predict_proba(client: Client, estimator: Estimator, X: Data) -> Any:
    """Run `estimator.predict_proba` on the workers.

    Returns
    -------
    probabilities : ndarray or Dask array, of shape (n_rows, n_classes)
        A lazy Dask array if X is a Dask array or frame. The classes of several outputs are
        concatenated along axis 1.

    Examples
    --------
    {iris_cluster}
    >>> forest = weald.RandomForestClassifier(random_state=0).fit(X, y)
    >>> weald.dask.predict_proba(client, forest, X[:1])
    array([[1., 0., 0.]])
    >>> client.close()
    """
    with annotate_killed_worker_error():
        return predict_on_cluster(client, estimator, "predict_proba", X)
