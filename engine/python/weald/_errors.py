"""Documents the engine's exception classes, and creates errors with the same attributes."""

from weald._core import DataError, Error, FileError, MemoryLimitError, OptionError, Schema
from weald._docstrings import document_class

Error.__doc__ = """Base class of Weald's exceptions.

Examples
--------
>>> import weald
>>> issubclass(weald.DataError, weald.Error)
True
"""
OptionError.__doc__ = """A parameter is out of range, or contradicts another parameter or the data.

It is also a `ValueError` and a `TypeError`.

Examples
--------
{iris}
>>> try:
...     weald.RandomForestClassifier(n_estimators=0).fit(X, y)
... except weald.OptionError as error:
...     print(error.option)
n_estimators
"""
DataError.__doc__ = """The input data is invalid. It is also a `ValueError`.

Examples
--------
{iris}
>>> X[7, 2] = float("inf")
>>> try:
...     weald.RandomForestClassifier().fit(X, y)
... except weald.DataError as error:
...     print(error.row, error.column)
7 2
"""
FileError.__doc__ = """A file cannot be read or written, or is corrupt. It is also an `OSError`.

Examples
--------
>>> import weald
>>> try:
...     weald.load("missing.weald")
... except weald.FileError as error:
...     print(error)
cannot read 'missing.weald': No such file or directory
"""
MemoryLimitError.__doc__ = """A job does not fit in its memory limit. It is also a `MemoryError`.

The message states the required size.

Examples
--------
{iris}
>>> try:
...     weald.RandomForestClassifier(memory="1K").fit(X, y)
... except weald.MemoryLimitError:
...     print("increase memory")
increase memory
"""
for _error_class in (OptionError, DataError, MemoryLimitError):
    document_class(_error_class)


def make_option_error(option: str, reason: str) -> OptionError:
    error = OptionError(f"{option} {reason}")
    error.option, error.reason = option, reason
    return error


def make_row_error(argument: str, row: int, reason: str, column: str = "") -> DataError:
    """Returns a DataError for `row` of `column`, or of `argument` (such as y) if `column` is ""."""
    error = DataError(f"row {row} of {repr(column) if column else argument}: {reason}")
    error.row, error.column, error.reason = row, column or None, reason
    return error


def make_feature_error(schema: Schema, feature_index: int, reason: str) -> DataError:
    column = get_feature_label(schema, feature_index)
    error = DataError(f"feature {column!r} {reason}")
    error.column, error.reason = column, reason
    return error


def get_feature_label(schema: Schema, feature_index: int) -> str | int:
    """Returns the feature's name, or its index if it has none."""
    names = schema.feature_names
    return (names[feature_index] if names else "") or feature_index
