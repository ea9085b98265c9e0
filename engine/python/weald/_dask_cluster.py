"""Memory limits and task submission, shared by fitting and prediction on a Dask cluster."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, Scheduler

# Multiple tasks per worker balance the load, and limit the work repeated after a worker failure.
TASKS_PER_WORKER = 4
# A transfer needs about three times the payload size, and a worker holds several shards.
_SHARDS_PER_MEMORY_LIMIT = 32
_MAX_SHARD_BYTES = 2**30


def get_memory_limit(client: Client) -> int:
    """Returns the lowest memory limit of any worker in bytes, or sys.maxsize if none has one."""
    client.wait_for_workers(1)
    return int(client.run_on_scheduler(_get_min_memory_limit))


def _get_min_memory_limit(dask_scheduler: Scheduler) -> int:
    limits = (worker.memory_limit for worker in dask_scheduler.workers.values())
    return min(filter(None, limits), default=sys.maxsize)


def get_shard_size(memory_limit: int) -> int:
    """Returns the target size in bytes of the shards into which a forest is split for transfer."""
    return min(memory_limit // _SHARDS_PER_MEMORY_LIMIT, _MAX_SHARD_BYTES)


def submit_task(
    client: Client, function: Callable[..., Any], *arguments: Any, worker: str | None = None
) -> Future:
    """Submits a task that prefers `worker`.

    The scheduler stores the arguments, so unlike scattered data they survive the loss of a worker.
    """
    placement = {} if worker is None else {"workers": [worker], "allow_other_workers": True}
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        return client.submit(function, *arguments, pure=False, **placement)


@contextmanager
def annotate_killed_worker_error() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        error.add_note(
            "The usual cause is the workers' memory_limit. Raise it, or for fit pass the path of a "
            "file from `weald prepare`, which workers do not have to hold in memory."
        )
        raise
