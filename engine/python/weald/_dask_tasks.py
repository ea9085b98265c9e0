"""The tasks of a fit that run on Dask workers."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from distributed import Worker, get_worker

from weald import _core
from weald._ensemble import Ensemble
from weald._targets import Rows
from weald._types import Array, Data, OutOfBagResult

# Fractions of a worker's memory limit. Dask pauses a worker at `_PAUSE_FRACTION`.
_PAUSE_FRACTION = 0.8
_MIN_BUDGET_FRACTION = 1 / 4
_MAX_BUDGET_FRACTION = 2 / 3

_worker_locks: WeakKeyDictionary[Worker, threading.Lock] = WeakKeyDictionary()


@dataclass(frozen=True)
class PinnedData:
    """One worker's reference to the dataset, or to the path of a prepared file.

    Dask's active memory manager drops all but one replica of a key. Each worker's PinnedData has a
    distinct key, so Dask does not drop it. The size of a PinnedData excludes the dataset, which
    Dask already counts under the key of `source`.
    """

    source: _core.Dataset | str


def pin_data(source: _core.Dataset | str) -> PinnedData:
    return PinnedData(source)


def prepare_dataset(
    estimator: Ensemble, X: Data, row_data: Rows, thread_count: int | None = None
) -> _core.Dataset:
    """Encodes the training data. `thread_count` defaults to that of the current worker."""
    inputs = estimator._make_inputs(
        X, row_data, estimator._get_option_values()["categorical_features"]
    )
    if thread_count is None:
        thread_count = get_worker().state.nthreads
    return _core.Dataset.prepare(inputs, thread_count)


def train_shard(estimator: Ensemble, pinned_data: PinnedData, tree_range: range) -> _core.Forest:
    with _open_dataset(pinned_data) as dataset:
        overrides = {"first_tree": tree_range.start, "trees": len(tree_range), "oob": False}
        options = _make_options(estimator, overrides)
        if _core.needs_oob_postprocessing(options):  # score_shards fits it to all trees.
            options.set_value("calibration", None)
            options.set_value("decision_threshold", None)
        _limit_memory(options, pinned_data)
        return dataset.train_forest(options)


def score_shards(
    estimator: Ensemble,
    pinned_data: PinnedData,
    previous_votes: Array | None,
    *shards: _core.Forest,
) -> Array | tuple[OutOfBagResult, _core.Postprocessing]:
    """Adds the votes of consecutive `shards`, and returns the updated votes.

    After the last tree, returns the out-of-bag result and the postprocessing instead.
    """
    with _open_dataset(pinned_data) as dataset:
        options = _make_options(estimator, {})
        # Write every element, because _limit_memory would not count the lazily allocated pages of
        # np.zeros.
        votes = np.empty(dataset.get_vote_buffer_size(options), np.uint8)
        votes[:] = 0 if previous_votes is None else previous_votes
        _limit_memory(options, pinned_data)
        return dataset.add_out_of_bag_votes(_core.merge_forests(shards), options, votes) or votes


@contextmanager
def _open_dataset(pinned_data: PinnedData) -> Iterator[_core.Dataset]:
    # Run one task per worker at a time, because a task uses all threads and free memory of its
    # worker. Dask may otherwise start a second task there, from a lost worker or a concurrent fit.
    with _worker_locks.setdefault(get_worker(), threading.Lock()):
        yield (
            _core.Dataset.load(pinned_data.source)
            if isinstance(pinned_data.source, str)
            else pinned_data.source
        )


def _make_options(estimator: Ensemble, overrides: dict[str, Any]) -> _core.Options:
    options = estimator._make_options(estimator._get_option_values() | overrides)
    options.set_value("threads", get_worker().state.nthreads)
    return options


def _limit_memory(options: _core.Options, pinned_data: PinnedData) -> None:
    """Caps the option `memory`, which includes the dataset, at this worker's free memory."""
    worker = get_worker()
    if not (memory_limit := worker.memory_manager.memory_limit):
        return
    used_bytes = worker.monitor.get_process_memory() - sys.getsizeof(pinned_data.source)
    budget_fraction = np.clip(
        _PAUSE_FRACTION - used_bytes / memory_limit, _MIN_BUDGET_FRACTION, _MAX_BUDGET_FRACTION
    )
    budget_bytes, requested_memory = (
        int(budget_fraction * memory_limit),
        options.get_value("memory"),
    )
    if not (isinstance(requested_memory, int) and 0 < requested_memory < budget_bytes):
        options.set_value("memory", budget_bytes)
