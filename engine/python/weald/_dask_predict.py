"""Predicts on a Dask cluster. Every input of a task survives the loss of a worker."""

import sys
from collections import Counter, deque
from functools import cached_property
from typing import Any
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

import dask
import dask.array
import numpy as np
from dask.sizeof import sizeof
from distributed import Client, Future, wait
from scipy.sparse import issparse

from weald import _core
from weald._dask_cluster import TASKS_PER_WORKER, get_memory_limit, get_shard_size, submit_task
from weald._types import Array, Data

# Dask spills to disk above this fraction of a worker's memory limit.
_MAX_MODEL_FRACTION = 0.6
# The scheduler relays shards and batches, and holds several copies of each in transit.
_MAX_MESSAGE_BYTES = 2**25
_PENDING_TASKS_PER_THREAD = 2


class SerializedShard:
    """A serialized shard. Unlike a forest, Dask transfers and spills it without copying."""

    def __init__(self, shard_id: UUID, model_bytes: Array) -> None:
        self._id = shard_id
        # Copy `model_bytes` to align them, and to avoid keeping the received message alive.
        self._bytes = model_bytes.copy()

    @cached_property
    def forest(self) -> _core.Forest:
        return _core.Forest.from_buffer(self._bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_shard, (self._id, self._bytes)

    def __sizeof__(self) -> int:
        return self._bytes.nbytes


_live_shards: WeakValueDictionary[UUID, SerializedShard] = WeakValueDictionary()


def restore_shard(shard_id: UUID, model_bytes: Array) -> SerializedShard:
    """Returns this process's SerializedShard for `shard_id`, and creates it if none exists.

    After Dask drops a replica, the task that stored the shard may still refer to it. Creating a
    second instance would then double the memory usage.
    """
    if (shard := _live_shards.get(shard_id)) is None:
        shard = _live_shards[shard_id] = SerializedShard(shard_id, model_bytes)
    return shard


def predict_on_cluster(client: Client, estimator: Any, method_name: str, X: Data) -> Any:
    forest = estimator._get_forest()
    empty_result = _make_empty_result(estimator, method_name)
    memory_limit = get_memory_limit(client)
    message_bytes = min(get_shard_size(memory_limit), _MAX_MESSAGE_BYTES)
    shards = forest.split_for_prediction(message_bytes)
    if (model_size := sum(map(sys.getsizeof, shards))) > _MAX_MODEL_FRACTION * memory_limit:
        raise _core.MemoryLimitError(
            f"the model needs {model_size / 2**20:.0f} MiB on each worker, which exceeds "
            f"{_MAX_MODEL_FRACTION:.0%} of the lowest worker memory_limit, "
            f"{memory_limit / 2**20:.0f} MiB; raise that, or call the estimator's own {method_name}"
        )
    model_futures = [_upload(client, estimator._copy_without_model())]
    for shard in shards:
        serialized = SerializedShard(uuid4(), np.frombuffer(shard.to_bytes(), np.uint8))
        model_futures.append(_upload(client, serialized))
    if dask.is_dask_collection(X):
        return _predict_lazily(model_futures, method_name, X, empty_result)
    try:
        return _predict_in_batches(
            client, model_futures, method_name, X, empty_result, message_bytes
        )
    finally:
        for future in model_futures:
            future.release()


def _upload(client: Client, value: object) -> Future:
    future = submit_task(client, store_model_part, value)
    # Upload sequentially, or the scheduler would send all parts to a worker in a single message.
    wait(future)
    return future


def _predict_lazily(
    model_futures: list[Future], method_name: str, X: Data, empty_result: Any
) -> Any:
    if isinstance(X, dask.array.Array):
        X = X.rechunk({1: -1})
        batches, row_counts = X.to_delayed().ravel(), X.chunks[0]
    else:
        batches, row_counts = X.to_delayed(), [np.nan] * X.npartitions
    delayed_parts = [dask.delayed(future) for future in model_futures]
    results = [dask.delayed(predict_batch)(method_name, batch, *delayed_parts) for batch in batches]
    return dask.array.concatenate(
        [
            dask.array.from_delayed(result, (row_count, *empty_result.shape[1:]), meta=empty_result)
            for result, row_count in zip(results, row_counts, strict=True)
        ]
    )


def _predict_in_batches(
    client: Client,
    model_futures: list[Future],
    method_name: str,
    X: Data,
    empty_result: Any,
    max_batch_bytes: int,
) -> Any:
    """Predicts X in batches, and limits how many batches and results are on the cluster at once."""
    row_count = np.shape(X)[0]
    thread_counts = client.nthreads()
    # One slot per pending task. Workers are assigned explicitly, because Dask would schedule so few
    # tasks all on one worker that already has the model.
    worker_slots: list[str | None] = list(Counter(thread_counts).elements()) or [None]
    worker_slots *= _PENDING_TASKS_PER_THREAD
    row_bytes = sizeof(X) // max(1, row_count) + empty_result.itemsize * int(
        np.prod(empty_result.shape[1:])
    )
    max_row_count = max_batch_bytes // max(thread_counts.values(), default=1) // row_bytes
    task_count = TASKS_PER_WORKER * max(1, sum(thread_counts.values()))
    batch_row_count = max(1, min(-(-row_count // task_count), max_row_count))

    row_indexer: Any = X.tocsr() if issparse(X) else getattr(X, "iloc", X)
    pending_first_rows = deque(range(0, row_count, batch_row_count))
    results = [empty_result] * max(1, len(pending_first_rows))
    pending_tasks: dict[Future, tuple[int, str | None]] = {}
    while pending_first_rows or pending_tasks:
        while pending_first_rows and worker_slots:
            first_row, worker = pending_first_rows.popleft(), worker_slots.pop()
            arguments = (
                method_name,
                row_indexer[first_row : first_row + batch_row_count],
                *model_futures,
            )
            pending_tasks[submit_task(client, predict_batch, *arguments, worker=worker)] = (
                first_row,
                worker,
            )
        for future in wait(list(pending_tasks), return_when="FIRST_COMPLETED").done:
            first_row, worker = pending_tasks.pop(future)
            results[first_row // batch_row_count] = _get_batch_result(future, first_row)
            future.release()
            worker_slots.append(worker)
    return np.concatenate(results)


def _get_batch_result(future: Future, first_row: int) -> Any:
    """Returns the batch's result. Offsets the row index of a DataError by `first_row`."""
    try:
        return future.result()
    except _core.DataError as error:
        if (row := error.row) is not None:
            error.row = first_row + row
            error.args = (str(error).replace(f"row {row}", f"row {error.row}", 1),)
        raise


def _make_empty_result(estimator: Any, method_name: str) -> Any:
    """Returns the result of `method_name` for zero rows, an input that the estimator rejects."""
    shape = (0,) if estimator.n_outputs_ == 1 else (0, estimator.n_outputs_)
    if method_name == "predict_proba":
        return np.empty((0, np.sum(estimator.n_classes_)))
    return (
        estimator._decode_labels(np.empty(shape, int))
        if estimator._is_classifier
        else np.empty(shape)
    )


def store_model_part(value: object) -> object:
    return value


def predict_batch(method_name: str, X: Data, template: Any, *shards: SerializedShard) -> Any:
    if np.shape(X)[0] == 0:
        return _make_empty_result(template, method_name)
    estimator = template._copy_without_model()
    estimator._forest = _core.merge_forests([shard.forest for shard in shards])
    # Dask runs a task on each of the worker's threads.
    estimator.n_jobs = 1
    results = getattr(estimator, method_name)(X)
    return np.hstack(results) if isinstance(results, list) else results
