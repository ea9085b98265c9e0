"""Random forests, extra trees, bagging and single trees, with scikit-learn's interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from weald._import_hooks import call_after_import

__all__ = [
    "BaggingClassifier",
    "BaggingRegressor",
    "DataError",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Error",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "FileError",
    "InputWarning",
    "IsolationForest",
    "MemoryLimitError",
    "OptionError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomSurvivalForest",
    "TuneResult",
    "UnseenCategoryWarning",
    "__version__",
    "from_sklearn",
    "load",
    "merge",
    "simd_name",
    "tune",
]

if TYPE_CHECKING:
    from weald._bagging import BaggingClassifier, BaggingRegressor
    from weald._core import (
        DataError,
        Error,
        FileError,
        MemoryLimitError,
        OptionError,
        __version__,
        simd_name,
    )
    from weald._forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from weald._import import from_sklearn
    from weald._isolation import IsolationForest
    from weald._models import load, merge
    from weald._survival import RandomSurvivalForest
    from weald._trees import DecisionTreeClassifier, DecisionTreeRegressor
    from weald._tuning import TuneResult, tune
    from weald._warnings import InputWarning, UnseenCategoryWarning
else:
    # Names are imported lazily, so that the CLI starts without importing scikit-learn.

    def __getattr__(name: str) -> object:
        if name == "dask":
            return import_module("weald.dask")
        if name in __all__:
            for module_name in (
                "_errors",
                "_core",
                "_warnings",
                "_trees",
                "_forests",
                "_bagging",
                "_isolation",
                "_survival",
                "_models",
                "_tuning",
                "_import",
            ):
                if hasattr(module := import_module(f"weald.{module_name}"), name):
                    return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module 'weald' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


def _register_with_skl2onnx(_: object) -> None:
    import_module("weald._skl2onnx")


call_after_import("skl2onnx", _register_with_skl2onnx)
