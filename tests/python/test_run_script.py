"""The output of ./run on a fresh machine, with stubs for the package manager and CMake."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def run_script(tmp_path):
    """Returns a function that runs `./run --version` with the given stubs, by program name."""
    shutil.copy(ROOT / "run", tmp_path)
    shutil.copytree(ROOT / "cmake", tmp_path / "cmake")
    write_script(tmp_path / "build/release/bin/weald", 'echo "weald $*"')
    (tmp_path / "temporary").mkdir()

    def run_with_stubs(stubs, stderr=subprocess.PIPE):
        default_stubs = {
            "dpkg-query": '[ "$4" = cmake ] || echo installed',
            "sudo": '[ "$1" = --prompt ] || exec "$@"',
            "apt-get": "echo Unpacking; echo debconf >&2",
            "cmake": "echo Configuring",
        }
        for name, body in (default_stubs | stubs).items():
            write_script(tmp_path / "stubs" / name, body)
        environment = {
            "PATH": f"{tmp_path / 'stubs'}:{os.environ['PATH']}",
            "TERM": "xterm",
            "TMPDIR": tmp_path / "temporary",
        }
        command = [tmp_path / "run", "--version"]
        process = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, stderr=stderr, text=True, check=False
        )
        assert not list((tmp_path / "temporary").iterdir())
        return process

    return run_with_stubs


SLOW_BUILD = '[ "$1" != --build ] || { echo "[3/7] Building CXX object"; sleep 1.3; }'


def test_a_pipe_gets_a_line_for_each_slow_step(run_script):
    slow_installation = 'echo Unpacking; [ "$1" = update ] || sleep 1.3'
    process = run_script({"apt-get": slow_installation, "cmake": SLOW_BUILD})
    assert (process.returncode, process.stdout) == (0, "weald --version\n")
    assert re.fullmatch(r"(\[1 s\] .*\n)+", process.stderr)
    assert "] Installing cmake\n[1 s] Building Weald" in process.stderr


def test_a_terminal_gets_one_line_that_is_erased(run_script):
    controller, terminal = pty.openpty()
    process = run_script({"cmake": SLOW_BUILD}, stderr=terminal)
    os.close(terminal)
    output = os.read(controller, 4096).decode()
    os.close(controller)
    assert process.stdout == "weald --version\n"
    assert "Building Weald: 3 of 7" in output
    assert "\n" not in output
    assert output.endswith("\r\x1b[K")


@pytest.mark.parametrize(
    "stubs",
    [
        {"apt-get": "echo the cause >&2; exit 7"},
        {"cmake": '[ "$1" = --build ] || { echo the cause; exit 7; }'},
        {"cmake": '[ "$1" != --build ] || { echo the cause; exit 7; }'},
    ],
)
def test_a_failed_step_prints_its_log(stubs, run_script, tmp_path):
    process = run_script(stubs)
    assert (process.returncode, process.stdout) == (7, "")
    assert "the cause\nFailed with status 7: " in process.stderr
    assert "Unpacking" not in process.stderr
    assert not (tmp_path / "build/release/.built-release").exists()
