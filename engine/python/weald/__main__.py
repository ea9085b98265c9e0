"""Runs the weald command, which is native code, in this process."""

import os
import signal
import sys
from importlib import import_module
from importlib.util import find_spec

from weald._command import run_command

# PyArrow imports these if it can, which doubles its load time and adds 25 MB.
UNUSED_MODULES = ("numpy", "pandas", "pyarrow._azurefs", "pyarrow._gcsfs", "pyarrow._s3fs")


def import_parquet() -> object:
    # The default pool retains freed memory, which counts against --memory.
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    for name in UNUSED_MODULES:
        # None makes an import raise ModuleNotFoundError.
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    return import_module("weald._parquet")


def main() -> None:
    # Restore the dispositions that Python changed, since its handlers never run in native code.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = [os.fsencode(argument) for argument in sys.argv[1:]]
    # The command has flushed its output, so the interpreter's finalization would only add time.
    os._exit(run_command(arguments, import_parquet if find_spec("pyarrow") else None))


if __name__ == "__main__":
    main()
