"""The description of a job for a worker process."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

# Distinguishes a worker's reports from the library's own output.
REPORT_PREFIX = "benchmark: "


@dataclass(frozen=True)
class LibraryConfig:
    """A library and its settings. `label` is the key of its runs in the results.

    `options` extend the problem's options; `problem_overrides` replace its other fields.
    """

    label: str
    engine: str
    thread_count: int
    options: dict[str, Any] = field(default_factory=dict)
    problem_overrides: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """Times a fit, and predicts the test rows. `measures_all_stages` adds saving and loading."""

    library_config: LibraryConfig
    directory: str
    seed: int
    measures_all_stages: bool

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Job":
        values = json.loads(text)
        return Job(**values | {"library_config": LibraryConfig(**values["library_config"])})
