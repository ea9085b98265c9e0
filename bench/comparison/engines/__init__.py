"""The benchmarked libraries. Each is imported only in its own worker process."""

from engines.base import Engine
from engines.boosters import LightGbm, XgBoost
from engines.estimators import OneDal, ScikitLearn, SnapMl, Weald
from engines.fast_forest import FastForest, FastForestDefaults, FastForestSampled
from engines.importers import Gtil, NvForest, OneDalImporter, SnapMlImporter, Tl2cgen, WealdImporter
from engines.onnx_runtime import OnnxRuntime
from engines.yggdrasil import Yggdrasil, YggdrasilImporter

PYTHON_ENGINES: dict[str, type[Engine]] = {
    "weald": Weald,
    "scikit-learn": ScikitLearn,
    "onedal": OneDal,
    "fastforest": FastForest,
    "fastforest-sampled": FastForestSampled,
    "fastforest-defaults": FastForestDefaults,
    "snapml": SnapMl,
    "ydf": Yggdrasil,
    "xgboost": XgBoost,
    "lightgbm": LightGbm,
}
# In execution order. The fastest baselines run first, which shortens the later fit timeouts.
BASELINES = [
    *("onedal", "scikit-learn", "fastforest", "ranger"),
    *("snapml", "ydf", "xgboost", "lightgbm"),
]
SUBSAMPLING_BASELINES = ["fastforest-sampled", "fastforest-defaults"]

PREDICTORS: dict[str, type[Engine]] = PYTHON_ENGINES | {
    "weald-imported": WealdImporter,
    "onnxruntime": OnnxRuntime,
    "tl2cgen": Tl2cgen,
    "nvforest": NvForest,
    "gtil": Gtil,
    "onedal-imported": OneDalImporter,
    "snapml-imported": SnapMlImporter,
    "ydf-imported": YggdrasilImporter,
}
WEALD_PREDICTORS = ["weald", "weald-imported"]
# oneDAL also predicts with its own forest, because it does not import multiclass forests.
PREDICTION_BASELINES = [
    *("scikit-learn", "onnxruntime", "tl2cgen", "nvforest", "gtil"),
    *("onedal", "onedal-imported", "snapml-imported", "ydf-imported"),
]
