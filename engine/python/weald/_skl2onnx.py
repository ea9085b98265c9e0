"""Registers a skl2onnx converter that inserts an estimator's own ONNX export into the graph."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto
from skl2onnx import get_model_alias, update_registered_converter
from skl2onnx.common import data_types

from weald._core import DataError, Schema
from weald._models import ESTIMATOR_CLASSES

_ML_DOMAIN = "ai.onnx.ml"
# The oldest opset that has every operator of the export with its current inputs and types.
_MIN_OPSET = 12


def _register_converters() -> None:
    for estimator_class in ESTIMATOR_CLASSES:
        update_registered_converter(
            estimator_class,
            f"Weald{estimator_class.__name__}",
            _check_input_width,
            _convert_estimator,
            parser=_declare_operator,
            options={"zipmap": [True, False]} if estimator_class._is_classifier else {},
        )


def _declare_operator(
    scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None
) -> list[Any]:
    """The parser. Returns variables with the names and types of skl2onnx's own estimators."""
    schema = model._get_forest().schema
    operator = scope.declare_local_operator(get_model_alias(type(model)), model)
    operator.inputs = inputs
    row_count = inputs[0].get_first_dimension()

    def declare_output(name: str, tensor_type: Any, *column_counts: int) -> None:
        variable_type = tensor_type([row_count, *column_counts])
        operator.outputs.append(scope.declare_local_variable(name, variable_type))

    if not schema.is_classification:
        declare_output("variable", data_types.FloatTensorType, len(schema.outputs))
        return list(operator.outputs)
    for output_index, output in enumerate(schema.outputs):
        suffix = f"_{output_index}" if len(schema.outputs) > 1 else ""
        is_text = output.label_type == "text"
        label_type = data_types.StringTensorType if is_text else data_types.Int64TensorType
        declare_output("label" + suffix, label_type)
        declare_output("probabilities" + suffix, data_types.FloatTensorType, output.class_count)
    if len(schema.outputs) == 1 and scope.get_options(model, {"zipmap": True})["zipmap"]:
        return _declare_zipmap(scope, model.classes_.tolist(), list(operator.outputs))
    return list(operator.outputs)


def _declare_zipmap(scope: Any, labels: list[Any], inputs: list[Any]) -> list[Any]:
    """skl2onnx's default parser would declare a map of doubles for double input."""
    operator = scope.declare_local_operator("SklearnZipMap")
    operator.inputs = inputs
    if isinstance(labels[0], str):
        operator.classlabels_strings = labels
    else:
        operator.classlabels_int64s = list(map(int, labels))
    label_type = type(inputs[0].type)([None])
    map_type = data_types.DictionaryType(label_type, data_types.FloatTensorType())
    operator.outputs = [
        scope.declare_local_variable("output_label", label_type),
        scope.declare_local_variable("output_probability", data_types.SequenceType(map_type)),
    ]
    return list(operator.outputs)


def _check_input_width(operator: Any) -> None:
    """The shape calculator. The parser has already set the output shapes."""
    widths = [variable.get_second_dimension() for variable in operator.inputs]
    if None not in widths and sum(widths) != operator.raw_operator.n_features_in_:
        raise DataError(
            f"the input has {sum(widths)} columns, but {type(operator.raw_operator).__name__} is "
            f"expecting {operator.raw_operator.n_features_in_} features as input"
        )


def _convert_estimator(scope: Any, operator: Any, container: Any) -> None:
    estimator = operator.raw_operator
    schema = estimator._get_forest().schema
    writer = _GraphWriter(scope, container)
    # Any other input type, such as int64, is read as float64, as in predict().
    is_float32 = all(type(v.type) is data_types.FloatTensorType for v in operator.inputs)
    dtype = np.dtype(np.float32 if is_float32 else np.float64)
    input_type = onnx.helper.np_dtype_to_tensor_dtype(dtype)
    columns = [writer.add_node("Cast", [v.full_name], to=input_type) for v in operator.inputs]
    features = writer.add_node("Concat", columns, axis=1) if len(columns) > 1 else columns[0]
    features = _encode_categories(writer, schema, features, input_type)
    with TemporaryDirectory() as directory:
        estimator.to_onnx(path := Path(directory, "model.onnx"), dtype)
        results = writer.insert_model(onnx.load(path), features)
    for result, variable in zip(results, operator.outputs, strict=True):
        output_type = data_types.guess_proto_type(variable.type)
        writer.add_node("Cast", [result], variable.full_name, to=output_type)


class _GraphWriter:
    def __init__(self, scope: Any, container: Any) -> None:
        self._scope = scope
        self._container = container
        self._opsets = {"": max(container.target_opset_onnx, _MIN_OPSET), _ML_DOMAIN: 3}

    def add_node(
        self, op_type: str, inputs: list[str], output: str = "", domain: str = "", **attributes: Any
    ) -> str:
        """Returns `output`, which defaults to a new unique name."""
        output = output or self._scope.get_unique_variable_name(op_type.lower())
        name = self._scope.get_unique_operator_name(op_type)
        self._container.add_node(
            op_type, inputs, [output], domain, self._opsets[domain], name, **attributes
        )
        return output

    def add_indices(self, indices: list[int]) -> str:
        name: str = self._scope.get_unique_variable_name("indices")
        self._container.add_initializer(name, TensorProto.INT64, [len(indices)], indices)
        return name

    def insert_model(self, model: Any, input_name: str) -> list[str]:
        """Copies the graph of `model` under unique names, and returns the names of its outputs."""
        graph = model.graph
        names = {graph.input[0].name: input_name}
        for tensor in graph.initializer:
            names[tensor.name] = self._scope.get_unique_variable_name(f"weald_{tensor.name}")
            tensor.name = names[tensor.name]
            # add_initializer() would drop the strings of a tensor.
            self._container.initializers.append(tensor)
        for node in graph.node:
            inputs = [names[name] for name in node.input]
            names[node.output[0]] = self.add_node(node.op_type, inputs, domain=node.domain)
            # add_node() would copy each element of the trees' attributes in Python.
            self._container.nodes[-1].attribute.extend(node.attribute)
        return [names[output.name] for output in graph.output]


def _encode_categories(writer: _GraphWriter, schema: Schema, features: str, input_type: int) -> str:
    """Replaces category values, which a pipeline passes, with the indices that the export takes."""
    feature_indices = schema.categorical_indices + schema.find_features_by_encoding("ordinal")
    if not feature_indices:
        return features
    columns = [features]
    column_order = list(range(schema.feature_count))
    for encoded_index, feature_index in enumerate(feature_indices, schema.feature_count):
        keys = _parse_categories(schema, feature_index)
        column = writer.add_node("Gather", [features, writer.add_indices([feature_index])], axis=1)
        # NaN and unseen categories become -1, which the export reads as missing.
        indices = writer.add_node(
            "LabelEncoder",
            [writer.add_node("Cast", [column], to=TensorProto.FLOAT)],
            domain=_ML_DOMAIN,
            keys_floats=keys,
            values_int64s=list(range(len(keys))),
            default_int64=-1,
        )
        columns.append(writer.add_node("Cast", [indices], to=input_type))
        column_order[feature_index] = encoded_index
    all_columns = writer.add_node("Concat", columns, axis=1)
    return writer.add_node("Gather", [all_columns, writer.add_indices(column_order)], axis=1)


def _parse_categories(schema: Schema, feature_index: int) -> list[float]:
    categories = schema.get_categories(feature_index)
    try:
        keys = np.array(categories, np.float64)
    except ValueError:
        keys = np.array([np.nan])
    if (np.abs(keys) < 2**24).all() and len(np.unique(keys.astype(np.float32))) == len(keys):
        return list(keys.tolist())
    name = schema.feature_names[feature_index] if schema.feature_names else feature_index
    raise DataError(
        f"feature {name!r} has the categories {categories[:3]}, but skl2onnx conversion requires "
        "numbers that are distinct in float32 and below 2**24; put an OrdinalEncoder before the "
        "estimator, or export it alone with to_onnx"
    )


_register_converters()
