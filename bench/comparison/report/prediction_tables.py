"""Renders the results of the prediction benchmark as Markdown."""

from collections.abc import Iterator

from engines import PREDICTORS, WEALD_PREDICTORS
from results import Results

from report.cells import format_cell, format_markdown_table
from report.library_tables import METRIC_TITLES, Comparison, make_metric_tables, make_speed_table
from report.tables import make_failure_table, make_preamble

OTHER_PREDICTORS = [label for label in PREDICTORS if label not in WEALD_PREDICTORS]
BATCH = Comparison("Batch", "predict", OTHER_PREDICTORS)
ROW = Comparison("One row", "row", OTHER_PREDICTORS)
IMPORTED_BATCH = Comparison("Batch, imported", "predict", OTHER_PREDICTORS, "weald-imported")
IMPORTED_ROW = Comparison("One row, imported", "row", OTHER_PREDICTORS, "weald-imported")
SECTIONS = {
    "suite": ("The suite", [BATCH, ROW, IMPORTED_BATCH, IMPORTED_ROW]),
    "shallow": ("Shallow trees", [BATCH._replace(baselines=["tl2cgen"]), BATCH, ROW]),
    "sparse": (
        "Sparse rows",
        [entry._replace(baselines=["scikit-learn"]) for entry in (BATCH, ROW, IMPORTED_BATCH)],
    ),
    "shapes": ("Other shapes", [BATCH, ROW]),
    "shap": (
        "SHAP values",
        [ROW._replace(baselines=["shap"]), BATCH._replace(baselines=["shap"])],
    ),
}
LIBRARY_METRIC_TITLES = {
    "predict": "Batch",
    "row": "One row",
    "mismatches": "Test rows on which the imported forest differs from scikit-learn",
    "error": METRIC_TITLES["error"],
}


def make_sections(results: Results) -> Iterator[str]:
    yield from make_preamble(results, "race-predict")
    for mode, (title, comparisons) in SECTIONS.items():
        if cases := results.get_cases_by_mode(mode):
            yield make_speed_table(cases, title, comparisons)
    yield format_markdown_table(
        "SHAP values: maximum difference from shap",
        "In the target's units.",
        ["Dataset", "Difference"],
        (
            [case.name, format_cell(case, "weald", "difference")]
            for case in results.get_cases_by_mode("shap")
        ),
    )
    prediction_cases = [case for case in results.cases if "shap" not in case.modes]
    labels = [*WEALD_PREDICTORS, *OTHER_PREDICTORS]
    yield from make_metric_tables(prediction_cases, "Prediction", labels, LIBRARY_METRIC_TITLES)
    yield make_failure_table(prediction_cases)


def render_prediction_markdown(results: Results) -> str:
    return "\n\n".join(filter(None, make_sections(results))) + "\n"
