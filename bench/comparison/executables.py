"""The native programs that `./run race` builds."""

from pathlib import Path

BIN_DIRECTORY = Path(__file__).parents[2] / "build" / "release" / "bin"
WEALD_EXECUTABLE = BIN_DIRECTORY / "weald"
