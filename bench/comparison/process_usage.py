"""Measures the time and the peak resident memory of a process."""

import ctypes
import gc
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: float


def read_memory_field(pid: int, name: str) -> int:
    """Returns the field `name` of /proc/PID/status, such as VmHWM, in bytes."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{name}:")[2].split()[0]) * 1024


def reset_peak_memory(pid: int) -> int:
    """Sets VmHWM to the current resident size, and returns that size in bytes."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return read_memory_field(pid, "VmRSS")


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_command(
    arguments: Iterable[object], directory: Path | None = None, captures_output: bool = True
) -> tuple[subprocess.CompletedProcess[str], Usage]:
    """Runs a command in `directory`. The returned `peak_bytes` includes mapped files."""
    # ru_maxrss is inherited across fork and exec, so a small intermediate process reads it.
    with tempfile.NamedTemporaryFile("r") as usage_file:
        # GNU time rounds CPU time to 10 ms; getrusage does not.
        cpu_start_seconds = get_child_cpu_seconds()
        process = subprocess.run(
            [
                "/usr/bin/time",
                "--quiet",
                "-f",
                "%e %M",
                "-o",
                usage_file.name,
                *map(str, arguments),
            ],
            cwd=directory,
            stdout=subprocess.PIPE if captures_output else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
        cpu_seconds = get_child_cpu_seconds() - cpu_start_seconds
        wall_seconds, peak_kibibytes = map(float, usage_file.read().split())
    return process, Usage(wall_seconds, cpu_seconds, peak_kibibytes * 1024)


def measure_command(arguments: Iterable[object]) -> Usage:
    """Runs a command and discards its output. Raises RuntimeError if it fails."""
    process, usage = run_command(arguments, captures_output=False)
    if process.returncode != 0:
        command = " ".join(process.args)
        raise RuntimeError(f"{command}: exit status {process.returncode}\n{process.stderr}")
    return usage


def measure_call(function: Callable[[], object]) -> Usage:
    """Calls `function` in this process. `peak_bytes` excludes the initial resident size."""
    # Freeze existing objects and trim the heap, so that neither garbage collection nor reuse of
    # freed pages affects the result.
    gc.freeze()
    ctypes.CDLL(None).malloc_trim(0)
    start_bytes = reset_peak_memory(os.getpid())
    wall_start_seconds, cpu_start_seconds = time.perf_counter(), time.process_time()
    function()
    return Usage(
        time.perf_counter() - wall_start_seconds,
        time.process_time() - cpu_start_seconds,
        read_memory_field(os.getpid(), "VmHWM") - start_bytes,
    )
