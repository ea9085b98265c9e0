"""Completes the docstrings of the public API from `_docstring_table`.

A docstring in the source has the summary and the sections from Returns to Examples. The decorators
add Parameters and Attributes, and replace each line `{name}` by `EXAMPLE_SETUPS[name]`.
"""

import inspect
import re
import sys
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from weald._docstring_table import ATTRIBUTES, EXAMPLE_SETUPS, PARAMETERS

ClassT = TypeVar("ClassT", bound=type)
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_ARE_DOCSTRINGS_STRIPPED = sys.flags.optimize >= 2


class _Entry(NamedTuple):
    scopes: frozenset[str]
    name: str
    type_name: str
    description: str  # Indented lines.


def _parse_table(table: str) -> list[_Entry]:
    entries = re.findall(r"^(?:(\S+)\.)?(\w+) : (.+)((?:\n .+)+)", table, re.MULTILINE)
    return [_Entry(frozenset(scopes.split("+")) - {""}, *fields) for scopes, *fields in entries]


_PARAMETER_ENTRIES = _parse_table(PARAMETERS)
_ATTRIBUTE_ENTRIES = _parse_table(ATTRIBUTES)


def document_class(cls: ClassT) -> ClassT:
    """Completes the docstrings of `cls` and of its public methods and properties, inherited too.

    It must be above `@dataclass`, which creates the signature.
    """
    if _ARE_DOCSTRINGS_STRIPPED:
        return cls
    attributes = _select_entries(_ATTRIBUTE_ENTRIES, _list_scopes(cls))
    attribute_lines = [
        f"{name} : {entry.type_name}{entry.description}" for name, entry in attributes.items()
    ]
    cls.__doc__ = _complete_docstring(
        cls.__doc__,
        _format_section("Parameters", _format_parameters(cls.__init__, _list_scopes(cls)))  # type: ignore[misc]
        + _format_section("Attributes", attribute_lines),
    )
    for base in cls.__mro__:
        if base.__module__.startswith("weald."):
            _document_members(base)
    return cls


def document_function(function: FunctionT) -> FunctionT:
    """Completes the docstring of a module's function."""
    if not _ARE_DOCSTRINGS_STRIPPED:
        _document_callable(function, {function.__module__.removeprefix("weald.")})
    return function


@cache  # A base class is completed only once.
def _document_members(cls: type) -> None:
    scopes = _list_scopes(cls)
    attributes = _select_entries(_ATTRIBUTE_ENTRIES, scopes)
    for name, member in vars(cls).items():
        if isinstance(member, FunctionType) and not name.startswith("_"):
            _document_callable(member, scopes)
        elif isinstance(member, property) and name in attributes:
            description = attributes[name].description.replace("\n    ", "\n").lstrip()
            member.__doc__ = f"{description}\n\nType: {attributes[name].type_name}."


def _document_callable(function: Callable[..., Any], scopes: set[str]) -> None:
    parameter_lines = _format_parameters(function, scopes | {function.__name__})
    section = _format_section("Parameters", parameter_lines)
    function.__doc__ = _complete_docstring(function.__doc__, section)


def _list_scopes(cls: type) -> set[str]:
    return {base.__name__ for base in cls.__mro__}


def _select_entries(entries: list[_Entry], scopes: set[str]) -> dict[str, _Entry]:
    return {entry.name: entry for entry in entries if entry.scopes <= scopes}


def _format_parameters(function: Callable[..., Any], scopes: set[str]) -> list[str]:
    """Skips the parameters that the table lacks, which test_docstrings.py reports."""
    entries = _select_entries(_PARAMETER_ENTRIES, scopes)
    return [
        f"{name} : {entries[name].type_name}{_format_default(parameter.default)}"
        + entries[name].description
        for name, parameter in inspect.signature(function).parameters.items()
        if name in entries
    ]


def _format_default(value: object) -> str:
    if value is inspect.Parameter.empty:
        return ""
    if isinstance(value, type):
        return f", default={value.__module__}.{value.__name__}"
    return f', default="{value}"' if isinstance(value, str) else f", default={value!r}"


def _format_section(title: str, lines: list[str]) -> str:
    return "\n".join(["\n", title, "-" * len(title), *lines]) if lines else ""


def _complete_docstring(docstring: str | None, sections: str) -> str:
    """Inserts `sections` before the first section of `docstring`."""
    text = inspect.cleandoc(docstring or "")
    text = re.sub(r"^\{(\w+)\}$", lambda match: EXAMPLE_SETUPS[match[1]], text, flags=re.MULTILINE)
    heading = re.search(r"\n\n.+\n-+\n", text)
    offset = heading.start() if heading else len(text)
    return text[:offset] + sections + text[offset:]
