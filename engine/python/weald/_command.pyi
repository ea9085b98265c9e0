from collections.abc import Callable

def run_command(arguments: list[bytes], import_parquet: Callable[[], object] | None) -> int:
    """Runs the weald command, and returns its exit status. Call it at most once in a process."""
