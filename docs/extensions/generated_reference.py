"""A Sphinx extension that replaces each line `<!-- generate: NAME -->` by a reference."""

import inspect
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from header_reference import format_header

import weald
import weald.dask
from weald._core import Options
from weald._options import OPTION_NAMES

INCLUDE_DIRECTORY = Path(__file__).parents[2] / "include" / "weald"
MARKER = re.compile(r"^<!-- generate: (\S+) -->$", re.MULTILINE)


def read_help(*command: str) -> str:
    return subprocess.check_output([sys.executable, "-m", "weald", *command, "--help"], text=True)


def format_commands() -> Iterator[str]:
    main_help = read_help()
    yield f"```text\n{main_help.strip()}\n```"
    command_list = main_help.split("Subcommands:\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+)", command_list, re.MULTILINE):
        yield f"## weald {command}\n\n```text\n{read_help(command).strip()}\n```"


def list_public_objects() -> list[tuple[str, Any]]:
    return [
        (f"{module.__name__}.{name}", getattr(module, name))
        for module in (weald, weald.dask)
        for name in module.__all__
        if not name.startswith("_")
    ]


def format_options() -> Iterator[str]:
    train_flags = set(re.findall(r"--[\w-]+", read_help("train")))
    python_parameters = {
        name
        for _, member in list_public_objects()
        if hasattr(member, "fit")
        for name in inspect.signature(member).parameters
    }
    python_names = {option: parameter for parameter, option in OPTION_NAMES.items()}
    for name, default, help_text in Options().describe():
        flag = "--" + name.replace("_", "-")
        parameter = python_names.get(name, name)
        yield f"## `{name}`\n\n{help_text}."
        yield f"- Default: `{default}`" if default else "- Default: not set"
        if flag in train_flags:
            yield f"- Command line: `{flag}`"
        if parameter in python_parameters:
            yield f"- Python: `{parameter}`"


def list_result_classes() -> list[tuple[str, Any]]:
    """Returns the documented classes that the API returns but that `weald` does not export."""
    exported = [member for _, member in list_public_objects()]
    return [
        (f"{module_name}.{name}", member)
        for module_name, module in sorted(sys.modules.items())
        if module_name.startswith("weald.")
        for name, member in vars(module).items()
        if inspect.isclass(member)
        and member.__module__ == module_name
        and member not in exported
        and "\nExamples\n--------\n" in (member.__doc__ or "")
    ]


def format_python_api() -> Iterator[str]:
    for path, member in [*list_public_objects(), *list_result_classes()]:
        if not inspect.isclass(member):
            directive = f".. autofunction:: {path}"
        else:
            # Methods that scikit-learn or Python defines are documented there.
            method_names = [
                name
                for name, method in inspect.getmembers_static(member, inspect.isfunction)
                if method.__module__.startswith("weald.") and not name.startswith("_")
            ]
            directive = f".. autoclass:: {path}"
            if method_names:
                directive += f"\n   :members: {', '.join(method_names)}"
        yield f"```{{eval-rst}}\n{directive}\n```"


def format_cpp_api() -> Iterator[str]:
    for path in sorted(INCLUDE_DIRECTORY.glob("*.hpp")):
        if "namespace weald" in path.read_text():
            yield f"## {path.name}"
            yield from format_header(path, "cpp", heading_level=3)


def format_c_api() -> Iterator[str]:
    return format_header(INCLUDE_DIRECTORY / "weald.h", "c", heading_level=2)


GENERATORS: dict[str, Callable[[], Iterator[str]]] = {
    "options": format_options,
    "commands": format_commands,
    "python": format_python_api,
    "cpp": format_cpp_api,
    "c": format_c_api,
}


def expand_markers(_app: Any, _page_name: str, source: list[str]) -> None:
    source[0] = MARKER.sub(lambda match: "\n\n".join(GENERATORS[match[1]]()), source[0])


def setup(app: Any) -> dict[str, bool]:
    app.connect("source-read", expand_markers)
    return {"parallel_read_safe": True}
