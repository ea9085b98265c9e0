"""Raises the engine's diagnostics as warnings."""

import inspect
import warnings
from collections.abc import Iterable

from weald._core import Diagnostic, DiagnosticKind
from weald._docstrings import document_class


@document_class
class InputWarning(UserWarning):
    """A column was ignored, or values were not used exactly as given.

    Examples
    --------
    >>> import warnings, weald
    >>> warnings.simplefilter("error", weald.InputWarning)  # Reject such input.
    """

    column: str | int | None = None
    row_count = 0


@document_class
class UnseenCategoryWarning(InputWarning):
    """Categories not seen in training were treated as missing.

    Examples
    --------
    >>> import warnings, weald
    >>> X, y = [["red"], ["green"]] * 10, [0, 1] * 10
    >>> tree = weald.DecisionTreeClassifier(categorical_features=[0]).fit(X, y)
    >>> with warnings.catch_warnings(record=True, action="always") as records:
    ...     labels = tree.predict([["red"], ["blue"]])
    >>> records[0].message.column, records[0].message.row_count
    (0, 1)
    """


# Other diagnostic kinds do not drop or modify data, so they produce no warning.
_CATEGORY_AND_ADVICE: dict[DiagnosticKind, tuple[type[InputWarning], str]] = {
    DiagnosticKind.unseen_category: (UnseenCategoryWarning, ""),
    DiagnosticKind.normalized_value: (InputWarning, ""),
    DiagnosticKind.row_number_column: (InputWarning, ""),
    DiagnosticKind.identifier_column: (
        InputWarning,
        "; convert it to the category dtype to keep it",
    ),
    DiagnosticKind.date_column: (
        InputWarning,
        "; convert it to a datetime dtype, or to a category dtype if new rows repeat these dates",
    ),
}


def issue_warnings(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        if diagnostic.kind in _CATEGORY_AND_ADVICE:
            category, advice = _CATEGORY_AND_ADVICE[diagnostic.kind]
            warning = category(diagnostic.format_message() + advice)
            warning.column = diagnostic.column_name or diagnostic.column
            warning.row_count = diagnostic.row_count
            warn_at_caller(warning)


def warn_at_caller(warning: Warning) -> None:
    """Attributes `warning` to the first stack frame outside this package."""
    frame, stack_level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(warning, stacklevel=stack_level)
