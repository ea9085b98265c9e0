"""The docstrings of the public API are complete, and their examples run."""

import doctest
import inspect
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import weald
import weald.dask
from weald._docstrings import _ATTRIBUTE_ENTRIES, _PARAMETER_ENTRIES
from weald._tree_arrays import TreeArrays

EXPORTS = [getattr(weald, name) for name in weald.__all__ if name != "__version__"]
EXPORTS += [getattr(weald.dask, name) for name in weald.dask.__all__] + [TreeArrays]
CLASSES = [export for export in EXPORTS if inspect.isclass(export)]
ESTIMATOR_CLASSES = [cls for cls in CLASSES if issubclass(cls, BaseEstimator)]


def list_public_members(cls, predicate):
    members = inspect.getmembers_static(cls, predicate)
    return [member for name, member in members if not name.startswith("_")]


def list_methods(cls):
    """Excludes the methods that scikit-learn defines and documents."""
    methods = list_public_members(cls, inspect.isfunction)
    return [method for method in methods if method.__module__.startswith("weald.")]


METHODS = list(dict.fromkeys(method for cls in CLASSES for method in list_methods(cls)))
FUNCTIONS = [export for export in EXPORTS if inspect.isfunction(export)] + METHODS


def format_id(member):
    return f"{member.__module__}.{member.__qualname__}"


def parse_section(member, title):
    """Returns {name: type} for the section's entries, each of which must have a description."""
    sections = re.findall(rf"^{title}\n-+\n((?:.+\n?)+)", inspect.getdoc(member), re.MULTILINE)
    assert len(sections) <= 1
    text = "".join(sections)
    assert re.fullmatch(r"(\w+ : .+\n(    .+\n?)+)*", text)
    return dict(re.findall(r"^(\w+) : (.+)", text, re.MULTILINE))


def list_parameters(member):
    """Excludes `self`, and the `*args` of an exception."""
    signature = inspect.signature(member.__init__ if inspect.isclass(member) else member)
    return {
        name: parameter
        for name, parameter in signature.parameters.items()
        if name != "self"
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def list_attributes(instance):
    """Returns the names of the public attributes that exist and are not methods."""
    return {
        name
        for name in dir(instance)
        if not name.startswith("_")
        and hasattr(instance, name)
        and not inspect.isroutine(getattr(instance, name))
    }


def fit_with_all_attributes(estimator_class):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
    estimator = estimator_class()
    values = {"n_estimators": 40, "bootstrap": True, "oob_score": True, "random_state": 0}
    estimator.set_params(**{name: values[name] for name in values.keys() & estimator.get_params()})
    is_survival = "low_memory" in estimator.get_params()
    y = pd.DataFrame({"event": X["a"] > 0, "time": X["b"].abs()}) if is_survival else X["a"] > 0
    return estimator.fit(X, y)


@pytest.mark.parametrize("member", ESTIMATOR_CLASSES + FUNCTIONS, ids=format_id)
def test_parameters_equal_the_signature(member):
    documented_types, parameters = parse_section(member, "Parameters"), list_parameters(member)
    assert list(documented_types) == list(parameters)
    for name, parameter in parameters.items():
        default = documented_types[name].partition(", default=")[2]
        assert (eval(default, {"numpy": np}) if default else parameter.empty) == parameter.default


@pytest.mark.parametrize("function", FUNCTIONS, ids=format_id)
def test_result_is_documented(function):
    has_result = inspect.signature(function).return_annotation is not None
    assert bool(parse_section(function, "Returns")) == has_result


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES, ids=format_id)
def test_attributes_equal_those_of_a_fitted_estimator(estimator_class):
    estimator = fit_with_all_attributes(estimator_class)
    documented_types = parse_section(estimator_class, "Attributes")
    names = {name for name, type_name in documented_types.items() if type_name != "unavailable"}
    assert names == list_attributes(estimator) - set(estimator.get_params())


def test_attributes_equal_those_of_other_objects():
    tree = fit_with_all_attributes(weald.DecisionTreeClassifier)
    result = weald.TuneResult(*[None] * len(list_parameters(weald.TuneResult)))
    exceptions = [cls() for cls in CLASSES if issubclass(cls, Exception)]
    for instance in [tree.tree_, result, *exceptions]:
        expected = list_attributes(instance) - set(dir(OSError))
        assert set(parse_section(type(instance), "Attributes")) == expected


def test_properties_are_documented():
    for cls in CLASSES:
        for member in list_public_members(cls, lambda member: isinstance(member, property)):
            assert member.__doc__, format_id(member.fget)


def test_table_has_no_unused_entry():
    docstrings = "\n".join(member.__doc__ for member in EXPORTS + METHODS)
    for entry in _PARAMETER_ENTRIES + _ATTRIBUTE_ENTRIES:
        heading = re.escape(f"\n{entry.name} : {entry.type_name}")
        assert re.search(f"{heading}.*{re.escape(entry.description)}", docstrings), entry


def test_stripped_docstrings_stay_stripped():
    # This avoids the estimators, since -OO would take several seconds to compile scikit-learn.
    code = (
        "from weald import InputWarning; from weald._docstrings import document_function;"
        "print(InputWarning.__doc__, document_function(lambda X: 'result').__doc__)"
    )
    assert subprocess.check_output([sys.executable, "-OO", "-c", code], text=True) == "None None\n"


@pytest.mark.parametrize("member", EXPORTS + METHODS, ids=format_id)
def test_example_runs(member, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert re.match(r"\S.*\n\n(.*\n)*Examples\n-+\n>>> ", inspect.getdoc(member))
    example = doctest.DocTestParser().get_doctest(member.__doc__, {}, format_id(member), None, None)
    with warnings.catch_warnings():
        assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
