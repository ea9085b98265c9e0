"""Schedules a fit on a Dask cluster, in shards of consecutive trees.

The client downloads each finished shard, and the votes after each out-of-bag scoring task, so
completed results survive a worker failure and no task depends on a chain of earlier tasks.
"""

import sys
import time
from bisect import insort
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from distributed import Client, Future, wait

from weald import _core
from weald._dask_cluster import TASKS_PER_WORKER, get_memory_limit, get_shard_size, submit_task
from weald._dask_tasks import pin_data, score_shards, train_shard
from weald._ensemble import Ensemble
from weald._types import Array, OutOfBagResult

# Polling interval for the worker list while no task finishes.
_POLL_SECONDS = 0.5
# Maximum number of consecutive dataset uploads without a finished shard.
_MAX_UPLOAD_COUNT = 3
_FINAL_STATUSES = ("finished", "error", "cancelled")

_ScoringResult = tuple[OutOfBagResult, _core.Postprocessing]


class _Task(NamedTuple):
    worker: str
    tree_range: range
    is_scoring: bool


@dataclass
class _Shard:
    forest: _core.Forest
    size_bytes: int
    worker: str
    # The future of the worker's copy of `forest`. It is released once the shard is scored.
    future: Future | None

    def release(self) -> None:
        # Release explicitly: a timeout in `wait` leaves reference cycles that hold the future.
        if self.future is not None:
            self.future.release()
        self.future = None


class ShardedFit:
    """Schedules one fit. `upload_data` returns a dataset future or the path of a prepared file."""

    def __init__(
        self, client: Client, estimator: Ensemble, upload_data: Callable[[], Future | str]
    ) -> None:
        self._client = client
        self._estimator = estimator
        self._upload_data = upload_data
        self._upload_count = 0
        self._data: Future | str | None = None
        self._pin_futures: dict[str, Future] = {}

        self._tree_range = range(
            estimator.first_tree, estimator.first_tree + estimator.n_estimators
        )
        self._pending_ranges = [self._tree_range]  # In ascending order.
        self._running_tasks: dict[Future, _Task] = {}
        self._shards: dict[int, _Shard] = {}  # Keyed by first tree index.
        self._max_shard_bytes = get_shard_size(get_memory_limit(client))
        # The first shards have one tree each, to measure the size of a tree.
        self._max_trees_per_shard = 1

        self._options = estimator._make_options(estimator._get_option_values())
        self._needs_votes = bool(estimator.oob_score) or _core.needs_oob_postprocessing(
            self._options
        )
        # Votes are added in tree order, because the error curve and floating-point sums depend on
        # the order.
        self._next_unscored_tree = (
            self._tree_range.start if self._needs_votes else self._tree_range.stop
        )
        self._votes: Array | None = None
        self._scoring_result: _ScoringResult | None = None

    def run(self) -> tuple[_core.Forest, OutOfBagResult | None]:
        try:
            while (
                self._pending_ranges
                or self._running_tasks
                or self._next_unscored_tree < self._tree_range.stop
            ):
                self._submit_tasks()
                self._collect_results()
        finally:
            # Release all futures. A traceback would otherwise keep them, and the workers' copies of
            # their results, alive.
            futures = [shard.future for shard in self._shards.values()]
            for future in [*futures, *self._running_tasks, *self._pin_futures.values(), self._data]:
                if isinstance(future, Future):
                    future.release()
        forest = _core.merge_forests([shard.forest for shard in self._shards.values()])
        if self._scoring_result is None:
            return forest, None
        oob, postprocessing = self._scoring_result
        forest = _core.attach_postprocessing(forest, self._options, postprocessing)
        return forest, oob if self._estimator.oob_score else None

    def _submit_tasks(self) -> None:
        workers = sorted(self._client.nthreads())
        self._update_pins(workers)
        ready_workers = [
            worker for worker, pin in self._pin_futures.items() if pin.status == "finished"
        ]
        if self._pending_ranges == [self._tree_range] and len(ready_workers) < len(workers):
            # Delay training until every worker has the dataset, because sending it to another
            # worker needs the memory that training would use.
            return
        busy_workers = {task.worker for task in self._running_tasks.values()}
        idle_workers = [worker for worker in ready_workers if worker not in busy_workers]
        is_scoring = any(task.is_scoring for task in self._running_tasks.values())
        if (
            idle_workers
            and not is_scoring
            and (shard := self._shards.get(self._next_unscored_tree))
        ):
            self._submit_scoring(
                idle_workers.pop(
                    idle_workers.index(shard.worker) if shard.worker in idle_workers else 0
                )
            )
        for worker in idle_workers:
            if self._pending_ranges and self._get_backlog_bytes(worker) < self._max_shard_bytes:
                self._submit_training(worker, len(workers))

    def _update_pins(self, workers: list[str]) -> None:
        """Releases the futures of lost workers, and sends the dataset to new workers."""
        for shard in self._shards.values():
            if shard.worker not in workers:
                shard.release()
        for worker, pin in list(self._pin_futures.items()):
            if worker not in workers or pin.status == "cancelled":
                self._pin_futures.pop(worker).release()
            elif pin.status == "error":
                pin.result()
        finished_count = sum(pin.status == "finished" for pin in self._pin_futures.values())
        # Allow one concurrent transfer per replica, because each transfer serializes its own copy.
        transfer_count = max(1, finished_count) - (len(self._pin_futures) - finished_count)
        for worker in [w for w in workers if w not in self._pin_futures][: max(0, transfer_count)]:
            self._pin_futures[worker] = submit_task(
                self._client, pin_data, self._get_data(), worker=worker
            )

    def _get_data(self) -> Future | str:
        while self._data is None or getattr(self._data, "status", None) == "cancelled":
            self._upload_count += 1
            if self._upload_count > _MAX_UPLOAD_COUNT:
                raise CancelledError(
                    f"the training data was lost {_MAX_UPLOAD_COUNT} times in a row; "
                    "check the workers' logs and memory_limit"
                )
            try:
                self._data = self._upload_data()
            except OSError:  # The receiving worker was lost.
                if self._upload_count == _MAX_UPLOAD_COUNT:
                    raise
        return self._data

    def _get_backlog_bytes(self, worker: str) -> int:
        """Returns the total size in bytes of the unscored shards on `worker`.

        Shards after the first pending tree are excluded, because they cannot be scored until that
        tree is trained.
        """
        return sum(
            shard.size_bytes
            for first_tree, shard in self._shards.items()
            if shard.worker == worker
            and self._next_unscored_tree <= first_tree < self._pending_ranges[0].start
        )

    def _submit_training(self, worker: str, worker_count: int) -> None:
        balanced_tree_count = -(-len(self._tree_range) // (TASKS_PER_WORKER * worker_count))
        available_range = self._pending_ranges.pop(0)
        tree_range = available_range[: min(self._max_trees_per_shard, balanced_tree_count)]
        if remaining_range := available_range[len(tree_range) :]:
            self._pending_ranges.insert(0, remaining_range)
        arguments = self._estimator, self._pin_futures[worker], tree_range
        future = submit_task(self._client, train_shard, *arguments, worker=worker)
        self._running_tasks[future] = _Task(worker, tree_range, is_scoring=False)

    def _submit_scoring(self, worker: str) -> None:
        inputs: list[Future | _core.Forest] = []
        end_tree, size_bytes = self._next_unscored_tree, 0
        while size_bytes < self._max_shard_bytes and (shard := self._shards.get(end_tree)):
            is_on_worker = shard.future is not None and shard.future.status == "finished"
            inputs.append(shard.future if is_on_worker else shard.forest)
            end_tree, size_bytes = end_tree + shard.forest.tree_count, size_bytes + shard.size_bytes
        arguments = self._estimator, self._pin_futures[worker], self._votes, *inputs
        future = submit_task(self._client, score_shards, *arguments, worker=worker)
        self._running_tasks[future] = _Task(
            worker, range(self._next_unscored_tree, end_tree), is_scoring=True
        )

    def _collect_results(self) -> None:
        transfer_futures = [pin for pin in self._pin_futures.values() if pin.status != "finished"]
        if futures := [*self._running_tasks, *transfer_futures]:
            with suppress(TimeoutError, CancelledError):
                wait(futures, _POLL_SECONDS, return_when="FIRST_COMPLETED")
        elif not self._pin_futures:  # There is no worker.
            time.sleep(_POLL_SECONDS)
        for future in [
            future for future in self._running_tasks if future.status in _FINAL_STATUSES
        ]:
            task = self._running_tasks[future]
            try:
                result = future.result()
            except CancelledError:  # Dask reruns a lost task itself, unless its data is lost too.
                if task.is_scoring:
                    self._release_shards(task.tree_range)
                else:
                    insort(
                        self._pending_ranges,
                        task.tree_range,
                        key=lambda tree_range: tree_range.start,
                    )
            else:
                if task.is_scoring:
                    self._store_votes(task, result)
                    future.release()
                else:
                    self._store_shard(task, result, future)
            del self._running_tasks[future]

    def _store_shard(self, task: _Task, forest: _core.Forest, future: Future) -> None:
        size_bytes = sys.getsizeof(forest)
        shard = self._shards[task.tree_range.start] = _Shard(
            forest, size_bytes, task.worker, future
        )
        if not self._needs_votes:
            shard.release()
        self._max_trees_per_shard = max(
            1, self._max_shard_bytes * len(task.tree_range) // size_bytes
        )
        self._upload_count = 0

    def _store_votes(self, task: _Task, result: Array | _ScoringResult) -> None:
        self._votes, self._scoring_result = (
            (None, result) if isinstance(result, tuple) else (result, None)
        )
        self._next_unscored_tree = task.tree_range.stop
        self._release_shards(task.tree_range)

    def _release_shards(self, tree_range: range) -> None:
        for first_tree, shard in self._shards.items():
            if first_tree in tree_range:
                shard.release()
