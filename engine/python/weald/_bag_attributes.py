"""Explains why an imported estimator lacks the fitted attributes that depend on bags."""

from typing import Any

from weald._core import Forest, OptionError


def require_bags_for_attribute(forest: Forest, name: str) -> None:
    """Raises AttributeError if `forest` is imported, so that hasattr() and dir() work."""
    try:
        forest.require_bags(f"provide {name}")
    except OptionError as error:
        raise AttributeError(str(error)) from None


class OutOfBagAttribute:
    """A non-data descriptor, which is reached only if `fit` has not set the attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: Any, owner: type) -> Any:
        if (forest := getattr(estimator, "_forest", None)) is not None:
            require_bags_for_attribute(forest, self._name)
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")
