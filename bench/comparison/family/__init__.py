"""One module for each kind of forest or analysis that `families.py` benchmarks.

A module defines `make_tables(settings: Settings) -> Iterator[str]`, which measures Weald beside its
baselines and yields Markdown tables. It imports a baseline inside the function that uses it.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    data_directory: Path | None
    repeat_count: int
    thread_count: int
