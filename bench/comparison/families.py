"""Benchmarks survival and isolation forests, absolute error, standard errors and proximities."""

import argparse
import importlib
import pkgutil

import family
import machine
import options


def main() -> None:
    feature_names = [module.name for module in pkgutil.iter_modules(family.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", nargs="+", choices=feature_names, default=feature_names)
    options.add_data_argument(parser)
    parser.add_argument(
        "--repeats", dest="repeat_count", type=options.parse_positive_int, default=3
    )
    options.add_threads_argument(parser)
    arguments = parser.parse_args()
    settings = family.Settings(arguments.data, arguments.repeat_count, arguments.thread_count)
    print(machine.get_hardware(), machine.get_versions(), sep="\n")
    for name in arguments.features:
        for table in importlib.import_module(f"family.{name}").make_tables(settings):
            print(f"\n{table}", flush=True)


if __name__ == "__main__":
    main()
