"""Runs a function once another package is imported, without importing that package."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

ModuleCallback = Callable[[ModuleType], object]


def call_after_import(module_name: str, callback: ModuleCallback) -> None:
    """Calls `callback` with the module: now if it is imported, or else when it is."""
    if sys.modules.get(module_name) is not None:
        # import_module waits for another thread that is still executing the module.
        callback(import_module(module_name))
    else:
        sys.meta_path.insert(0, _CallbackFinder(module_name, callback))


class _CallbackFinder:
    def __init__(self, module_name: str, callback: ModuleCallback) -> None:
        self._module_name = module_name
        self._callback = callback

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == self._module_name else None
        if spec is not None:
            spec.loader = _CallbackLoader(spec.loader, self._callback)  # type: ignore[assignment]
        return spec


class _CallbackLoader:
    def __init__(self, loader: Any, callback: ModuleCallback) -> None:
        self._loader = loader
        self._callback = callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        # The module keeps its own loader, from which tracebacks and `inspect` read the source.
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._callback(module)
