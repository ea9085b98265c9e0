"""Runs the installed scikit-learn's test_forest.py with Weald's classes in place of its own.

Arguments are passed to pytest. An expected failure that passes is an error.
"""

import os
import re
import sys

import pytest
import sklearn.ensemble

import weald

EMBEDDING_PATTERN = "RandomTreesEmbedding|test_random_trees_|test_random_hasher"
PRIVATE = "uses a private attribute of scikit-learn's forests"
OTHER_MESSAGE = "expects the text of scikit-learn's error message"
# Regular expressions for whole test names, with the reason why each fails.
EXPECTED_FAILURES = {
    "test_validate_y_class_weight": PRIVATE,
    "test_class_weights_forest": PRIVATE,
    "test_oob_not_computed_twice": PRIVATE,
    "test_max_samples_geq_one": PRIVATE,
    "test_mse_criterion_object_segfault_smoke_test": "passes a private Criterion object",
    "test_forest_multioutput_integral_regression_target": "samples bags with a private function",
    "test_backend_respected": "Weald runs its own threads, and not joblib's",
    "test_distribution": "expects nodes in preorder, but two children are adjacent in Weald",
    "test_class_weight_errors": "Weald rejects warm_start with other data",
    "test_poisson_y_positive_check": OTHER_MESSAGE,
    "test_max_samples_bootstrap": "expects an error, but Weald samples without replacement",
    "test_classifier_error_oob_score_multiclass_multioutput": "expects an error, but Weald scores",
    # In older releases
    "test_non_supported_criterion_raises_error_with_missing_values": "expects an error",
    # Since scikit-learn 1.10
    "test_fit_categorical_raw_labels_are_reencoded": PRIVATE,
    "test_categorical_from_dtype_propagated_to_trees": PRIVATE,
    "test_invalid_categorical": OTHER_MESSAGE,
    "test_no_sparse_with_categorical": "expects NotImplementedError, but Weald raises DataError",
    "test_extratrees_high_cardinality_categorical": "expects an error for 500 categories",
    "test_warm_start_with_categorical_features_raises": "expects an error, but Weald adds trees",
    "test_categorical_absolute_error_unsupported": "expects an error, but Weald splits categories",
}
SKIPPED_TESTS = {
    "test_large_max_samples_exception": "samples 10^9 rows, which scikit-learn 1.6 rejects",
}
# These pass or fail by the seed, which some of them do not fix.
SEED_DEPENDENT_FAILURES = {
    r"test_estimators_samples\[\w+-True-.*": "a bag's counts and repeated rows break ties otherwise"
}


def find_reason(reasons, item):
    """Returns the reason of the first pattern that matches `item`, or None."""
    for pattern, reason in reasons.items():
        if re.fullmatch(pattern, item.name) or pattern == item.originalname:
            return reason
    return None


class WealdPlugin:
    def pytest_configure(self):
        for family in ("RandomForest", "ExtraTrees"):
            for name in (f"{family}Classifier", f"{family}Regressor"):
                setattr(sklearn.ensemble, name, getattr(weald, name))

    def pytest_collection_modifyitems(self, items):
        # These tests run only RandomTreesEmbedding, which Weald does not have.
        items[:] = [item for item in items if not re.search(EMBEDDING_PATTERN, item.name)]
        for item in items:
            if reason := find_reason(EXPECTED_FAILURES, item):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
            elif reason := find_reason(SKIPPED_TESTS, item):
                item.add_marker(pytest.mark.skip(reason=reason))
            elif reason := find_reason(SEED_DEPENDENT_FAILURES, item):
                item.add_marker(pytest.mark.xfail(reason=reason))


if __name__ == "__main__":
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
        "--disable-warnings",
        "--tb=native",
    ]
    options += ["--pyargs", "sklearn.ensemble.tests.test_forest", *sys.argv[1:]]
    sys.exit(pytest.main(options, plugins=[WealdPlugin()]))
