"""Calls the C API through ctypes, with PyArrow as the producer of Arrow data."""

import ctypes
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np

import weald

LIBRARY = ctypes.CDLL(Path(weald.__file__).parent / "bin" / "libweald_c_module.so")
ERROR_DATA = 3
TASK_CLASSIFICATION, TASK_REGRESSION = 1, 2
HINT_AUTOMATIC, HINT_CATEGORICAL = 0, 2
DIAGNOSTIC_UNSEEN_CATEGORY = 0


def define_struct(**field_types):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(field_types.items())})


ErrorDetails = define_struct(row=c_int64, column=c_int64, column_name=c_char_p, option=c_char_p)
Column = define_struct(
    name=c_char_p,
    type=c_int32,
    values=c_void_p,
    row_count=c_size_t,
    categories=c_void_p,
    category_count=c_size_t,
)
DatasetParameters = define_struct(
    task=c_int32,
    targets=POINTER(Column),
    target_count=c_size_t,
    weights=POINTER(Column),
    groups=POINTER(Column),
    feature_names=POINTER(c_char_p),
    feature_name_count=c_size_t,
    feature_hints=POINTER(c_int32),
    feature_hint_count=c_size_t,
    missing_tokens=POINTER(c_char_p),
    missing_token_count=c_size_t,
    thread_count=c_int,
    memory_limit=c_uint64,
    scratch_directory=c_char_p,
)
Diagnostic = define_struct(
    kind=c_int32,
    message=c_char_p,
    column=c_size_t,
    column_name=c_char_p,
    row_count=c_size_t,
    value=c_char_p,
    match=c_char_p,
)
LIBRARY.weald_get_last_error.restype = c_char_p
LIBRARY.weald_get_last_error_details.restype = ErrorDetails
get_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class CDataError(Exception):
    def __init__(self):
        super().__init__(LIBRARY.weald_get_last_error().decode())
        details = LIBRARY.weald_get_last_error_details()
        self.row = None if details.row < 0 else details.row
        self.column = details.column_name.decode()


def call_function(name, *arguments):
    status = getattr(LIBRARY, f"weald_{name}")(*arguments)
    if status == ERROR_DATA:
        raise CDataError
    assert status == 0, LIBRARY.weald_get_last_error()


@contextmanager
def own_handles(*type_names):
    """Yields a null handle of each type, and frees the handles afterwards."""
    handles = [c_void_p() for _ in type_names]
    try:
        yield handles
    finally:
        for type_name, handle in zip(type_names, handles, strict=True):
            getattr(LIBRARY, f"weald_{type_name}_free")(handle)


def refer_to_column(name):
    return ctypes.pointer(Column(name=name.encode()))


def train_forest(model_path, arrow_table, option_values, **parameter_values):
    """Trains on the stream of `arrow_table`. A list in `parameter_values` becomes a C array."""
    parameters = DatasetParameters(target_count=1)
    for name, value in parameter_values.items():
        if isinstance(value, list):
            setattr(parameters, f"{name[:-1]}_count", len(value))
            value = (dict(parameters._fields_)[name]._type_ * len(value))(*value)
        setattr(parameters, name, value)
    with own_handles("table", "dataset", "options", "forest") as (table, dataset, options, forest):
        capsule = arrow_table.__arrow_c_stream__()
        stream = c_void_p(get_capsule_pointer(capsule, b"arrow_array_stream"))
        call_function("table_import_arrow_stream", stream, 0, byref(table))
        del capsule  # Releases the stream.
        call_function("dataset_create_from_table", table, byref(parameters), byref(dataset), None)
        call_function("options_create", byref(options))
        for name, value in option_values.items():
            call_function("options_set", options, name.encode(), str(value).lower().encode())
        call_function("forest_train", dataset, options, byref(forest), None)
        call_function("forest_save", forest, bytes(model_path))


def predict_batch(model_path, arrow_table):
    """Returns the predictions, and the number of values with an unseen category."""
    (batch,) = arrow_table.to_batches()
    schema_capsule, array_capsule = batch.__arrow_c_array__()
    predictions = np.empty(len(batch))
    entries, entry_count = POINTER(Diagnostic)(), c_size_t()
    with own_handles("forest", "diagnostics") as (forest, diagnostics):
        call_function("forest_load", bytes(model_path), byref(forest))
        call_function(
            "forest_predict_arrow",
            forest,
            c_void_p(get_capsule_pointer(schema_capsule, b"arrow_schema")),
            c_void_p(get_capsule_pointer(array_capsule, b"arrow_array")),
            0,
            predictions.ctypes,
            c_size_t(predictions.size),
            byref(diagnostics),
        )
        call_function("diagnostics_get_entries", diagnostics, byref(entries), byref(entry_count))
        return predictions.tolist(), sum(
            entry.row_count
            for entry in entries[: entry_count.value]
            if entry.kind == DIAGNOSTIC_UNSEEN_CATEGORY
        )
