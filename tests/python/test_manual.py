"""Runs the snippets of README.md and of every page under docs/, and checks their shown output."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from snippets import check_page
from support import WEALD_COMMAND

import weald

SOURCE_DIRECTORY = Path(__file__).resolve().parents[2]
BUILD_DIRECTORY = Path(weald.__file__).parents[2]
PAGE_PATHS = [SOURCE_DIRECTORY / "README.md", *sorted(SOURCE_DIRECTORY.glob("docs/**/*.md"))]


def write_launcher(path, command):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    path.chmod(0o755)


@pytest.fixture(scope="module")
def install_prefix(tmp_path_factory):
    """An installation of this build, whose `weald` and `python` are those under test."""
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(
        ["cmake", "--install", BUILD_DIRECTORY, "--prefix", prefix], capture_output=True, check=True
    )
    write_launcher(prefix / "bin" / "weald", WEALD_COMMAND)
    write_launcher(prefix / "bin" / "python", [sys.executable])
    return prefix


@pytest.fixture(autouse=True)
def mock_checkout(install_prefix, tmp_path, monkeypatch):
    """Changes to a directory that has only `docs`, and a `run` that starts the command."""
    (tmp_path / "docs").symlink_to(SOURCE_DIRECTORY / "docs")
    write_launcher(tmp_path / "run", WEALD_COMMAND)
    [pkg_config_path] = install_prefix.glob("**/weald.pc")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(install_prefix / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PKG_CONFIG_PATH", str(pkg_config_path.parent), prepend=os.pathsep)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(pkg_config_path.parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "100")  # pandas wraps its tables at the terminal's width.
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    matplotlib.use("agg")
    yield
    plt.close("all")


# MLflow issues this warning for its own classes, on import.
@pytest.mark.filterwarnings("ignore:.*Any type hint is inferred as AnyType")
@pytest.mark.parametrize(
    "page_path", PAGE_PATHS, ids=lambda path: str(path.relative_to(SOURCE_DIRECTORY))
)
def test_snippets_print_the_shown_output(page_path):
    mismatches = check_page(page_path)
    assert not mismatches, "\n".join(mismatches)


@pytest.fixture
def check_page_text(tmp_path, monkeypatch):
    monkeypatch.delenv("WEALD_UPDATE_MANUAL", raising=False)

    def write_and_check_page(page_text):
        (tmp_path / "page.md").write_text(page_text)
        return check_page(tmp_path / "page.md")

    return write_and_check_page


@pytest.mark.parametrize(
    "page_text",
    [
        "```console\n$ echo 1\n1\n$ echo 2\n3\n```\n",
        "```console\n$ echo 1\n```\n",
        "```console\n$ seq 3\n1\n...\n4\n```\n",
        "```sh\npip install x\necho 1\n```\n\n```text\n2\n```\n",
        "```python\nprint(True)\n```\n\n```text\n1\n```\n",
        '```c\nputs("1");\n```\n\n```text\n1\n```\n\n```c\nputs("2");\n```\n\n```text\n1\n```\n',
    ],
)
def test_wrong_output_is_reported(check_page_text, page_text):
    assert len(check_page_text(page_text)) == 1


@pytest.mark.parametrize(
    ("page_text", "error_type"),
    [
        ("```sh\nfalse | true\ntrue\n```\n", RuntimeError),
        ("```sh\npip install 'x\n```\n", subprocess.CalledProcessError),
        ("```console\n$ echo 'weald: error: x'\nweald: error: x\n```\n", RuntimeError),
        ("- Item\n\n  ```python\n  undefined_name\n  ```\n", NameError),
        ("```c\nweald_undefined_function();\n```\n", RuntimeError),
        ("```bash\ntrue\n```\n", ValueError),
        ("```text\n$ true\n```\n", ValueError),
    ],
)
def test_invalid_snippet_fails(check_page_text, page_text, error_type):
    with pytest.raises(error_type):
        check_page_text(page_text)


def test_update_replaces_only_the_wrong_outputs(tmp_path, monkeypatch):
    monkeypatch.setenv("WEALD_UPDATE_MANUAL", "1")
    template = "```console\n$ seq 2\n{}$ seq 3\n1\n...\n```\n\n"
    template += "```python\nprint(7)\n```\n\n```text\n{}```\n"
    page_path = tmp_path / "page.md"
    page_path.write_text(template.format("", "8\n"))
    check_page(page_path)
    assert page_path.read_text() == template.format("1\n2\n", "7\n")
