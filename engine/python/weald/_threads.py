"""The engine's thread count, from n_jobs and from threadpoolctl."""

import numpy as np
import threadpoolctl

from weald import _core
from weald._errors import make_option_error


def get_thread_count(n_jobs: object) -> int:
    """Converts `n_jobs` to the engine option `threads`, where 0 selects the default count."""
    if n_jobs is None:
        return 0
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        reason = f"must be None or a nonzero integer, not {n_jobs!r}"
        raise make_option_error("n_jobs", reason)
    thread_count = int(n_jobs)
    if thread_count == -1:
        return 0
    return (
        thread_count
        if thread_count > 0
        else max(1, _core.get_default_thread_count() + 1 + thread_count)
    )


class _ThreadController(threadpoolctl.LibController):
    """Lets threadpool_limits set the default thread count."""

    user_api = internal_api = "weald"
    filename_prefixes = ("_core",)
    check_symbols = ("weald_get_default_thread_count",)

    def get_num_threads(self) -> int:
        return _core.get_default_thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        _core.set_default_thread_count(num_threads)

    def get_version(self) -> str:
        return _core.__version__


threadpoolctl.register(_ThreadController)
