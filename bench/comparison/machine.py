"""Describes the hardware and the software versions of a benchmark run."""

import os
import platform
import re
import shutil
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

SCRIPT_DIRECTORY = Path(__file__).resolve().parent


def get_hardware() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu_info = {
        key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)
    }
    cpu_flags = cpu_info.get("flags", cpu_info.get("Features", "")).split()
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "CPU": cpu_info.get("model name", platform.machine()),
        "family": cpu_info.get("cpu family", ""),
        "SIMD": next((flag for flag in ("avx512f", "avx2", "asimd") if flag in cpu_flags), ""),
        "usable CPUs": str(len(os.sched_getaffinity(0))),
        "memory": f"{memory_bytes / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.machine()}",
    }


def get_command_output(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def get_versions() -> dict[str, str]:
    """Returns the versions of the installed libraries."""
    lines = [
        line
        for path in sorted(SCRIPT_DIRECTORY.glob("requirements*.txt"))
        for line in path.read_text().splitlines()
    ]
    versions = {"Python": platform.python_version()}
    for name in ["weald", *(re.split(r"\[|==", line)[0] for line in lines if "==" in line)]:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    versions["ranger"] = get_command_output(
        "Rscript", "-e", 'cat(format(packageVersion("ranger")))'
    )
    versions["checkout"] = get_command_output(
        "git", "-C", str(SCRIPT_DIRECTORY), "describe", "--always", "--dirty"
    )
    return {name: version for name, version in versions.items() if version}
