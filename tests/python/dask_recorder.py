"""A worker plugin that records Weald's Dask tasks, and kills workers when a given task starts."""

import json
import os
import signal
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path

import numpy as np
from distributed import WorkerPlugin, get_client

from weald import _dask_predict, _dask_tasks


def list_trained_trees(estimator, data, tree_indices):
    return list(tree_indices)


def list_scored_trees(estimator, data, votes, *shards):
    first_tree_index = shards[0].options.get_value("first_tree")
    return list(
        range(first_tree_index, first_tree_index + sum(shard.tree_count for shard in shards))
    )


def list_predicted_rows(method, X, *model):
    """Returns the row indices of a batch, which the first column of X must contain."""
    return np.asarray(X)[:, 0].astype(int).tolist()


RECORDED_TASKS = {
    "train_shard": (_dask_tasks, list_trained_trees),
    "score_shards": (_dask_tasks, list_scored_trees),
    "predict_batch": (_dask_predict, list_predicted_rows),
}


@dataclass
class TaskRecorder(WorkerPlugin):
    """Kills `kill_target` when `trigger_task` first starts on the tree or row `trigger_index`.

    `kill_target` is "self", "all", or "dataset_owner" for the worker with the only replica of the
    dataset. A file named "disabled" in `directory` disables the plugin.
    """

    directory: Path
    process_ids: dict[str, int]
    trigger_task: str = ""
    trigger_index: int = 0
    kill_target: str = "self"
    originals: dict = field(default_factory=dict)

    name = "task-recorder"

    def setup(self, worker):
        for name, (module, list_indices) in RECORDED_TASKS.items():
            self.originals[name] = getattr(module, name)
            setattr(module, name, self.wrap_task(self.originals[name], list_indices))

    def teardown(self, worker):
        for name, (module, _) in RECORDED_TASKS.items():
            setattr(module, name, self.originals[name])

    def wrap_task(self, function, list_indices):
        @wraps(function)
        def run_task(*arguments):
            if (self.directory / "disabled").exists():
                return function(*arguments)
            indices = list_indices(*arguments)
            with (self.directory / "tasks").open("ab", buffering=0) as log:
                log.write(json.dumps([function.__name__, os.getpid(), indices]).encode() + b"\n")
            is_trigger = function.__name__ == self.trigger_task and self.trigger_index in indices
            if is_trigger and not (self.directory / "killed").exists():
                self.kill_workers()
            return function(*arguments)

        return run_task

    def kill_workers(self):
        killed_ids = list(self.process_ids.values()) if self.kill_target == "all" else [os.getpid()]
        if self.kill_target == "dataset_owner":
            client = get_client()
            client.amm.run_once()
            replicas = client.who_has()
            (owner_addresses,) = (
                replicas[key] for key in replicas if "dataset" in str(key).lower()
            )
            killed_ids = [self.process_ids[owner_addresses[0]]]
        (self.directory / "killed").write_text(json.dumps(killed_ids))
        for process_id in sorted(killed_ids, key=lambda process_id: process_id == os.getpid()):
            os.kill(process_id, signal.SIGKILL)

    def get_killed_process_ids(self):
        return set(json.loads((self.directory / "killed").read_text()))

    def get_process_ids_by_index(self, task):
        """Maps each tree or row index to the ids of the processes that started `task`, in order."""
        process_ids_by_index = {}
        for line in (self.directory / "tasks").read_text().splitlines():
            name, process_id, indices = json.loads(line)
            for index in indices if name == task else []:
                process_ids_by_index.setdefault(index, []).append(process_id)
        return process_ids_by_index
