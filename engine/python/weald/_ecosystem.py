"""Makes shap and scikit-learn's tree exporters accept Weald's estimators.

Both select models by class, and neither has a registry. Deriving from scikit-learn's classes would
slow down the import, and would make shap round float64 input to float32. The registrations below
change nothing for other models.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from types import ModuleType
from typing import Any

from weald._import_hooks import call_after_import


def register_estimator_classes(
    base_class: type, tree_classifier: type, tree_regressor: type
) -> None:
    def register_after_import(module_name: str, register: Callable[[ModuleType], None]) -> None:
        def register_if_compatible(module: ModuleType) -> None:
            # A later release with other internals must still import. It then rejects the model.
            with suppress(AttributeError, KeyError):
                register(module)

        call_after_import(module_name, register_if_compatible)

    register_after_import("shap.explainers", partial(_register_with_shap, base_class))
    register_after_import(
        "sklearn.tree", partial(_register_with_exporters, tree_classifier, tree_regressor)
    )


def _register_with_exporters(classifier: type, regressor: type, sklearn_tree: ModuleType) -> None:
    # export_text prints class names only for an instance of this class.
    sklearn_tree.DecisionTreeClassifier.register(classifier)
    # The regressor is no virtual subclass, since partial_dependence would then select a method that
    # takes only numeric features.
    for exporter in (sklearn_tree.plot_tree, sklearn_tree.export_text):
        exporter._skl_parameter_constraints["decision_tree"].append(regressor)


def _register_with_shap(base_class: type, shap_explainers: ModuleType) -> None:
    explainer_class = shap_explainers.TreeExplainer
    initialize = explainer_class.__init__
    supports_model = explainer_class.supports_model_with_masker

    @wraps(initialize)
    def initialize_any_model(self: Any, model: Any, *args: Any, **kwargs: Any) -> None:
        if type(self) is not explainer_class or not isinstance(model, base_class):
            initialize(self, model, *args, **kwargs)
            return
        from weald._shap import TreeExplainer

        # shap.Explainer selects its algorithm in the same way.
        self.__class__ = TreeExplainer
        self.__init__(model, *args, **kwargs)

    @wraps(supports_model)
    def supports_any_model(model: Any, masker: Any) -> bool:
        if not isinstance(model, base_class):
            return bool(supports_model(model, masker))
        from weald._shap import TreeExplainer

        return TreeExplainer.supports_model_with_masker(model, masker)

    explainer_class.__init__ = initialize_any_model
    explainer_class.supports_model_with_masker = staticmethod(supports_any_model)
