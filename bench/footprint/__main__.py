import argparse
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch

from ..pages import describe_setup
from . import arrays, images, networks, report, statistics
from .measure import Cost, costs

CASES = [*arrays.CASES, *statistics.CASES, *images.CASES, *networks.CASES]
TYPES = {"FLOAT": torch.float32, "BF16": torch.bfloat16}
ENVIRONMENT = dict.fromkeys(["FOOTHILL_THREADS", "OMP_NUM_THREADS"], str(report.THREADS))


def costs_of_case(number: int, size: int, type_name: str) -> tuple[Cost, Cost] | None:
    return costs(CASES[number], size, TYPES[type_name])


def measure(number: int, type_name: str) -> report.Outcome | None:
    sizes = []
    for size in (1, report.GROWTH):
        with ProcessPoolExecutor(1, get_context("fork")) as fresh_process:
            sizes.append(fresh_process.submit(costs_of_case, number, size, type_name).result())
    usual, large = sizes
    if usual is None or large is None:
        return None
    return report.Outcome(CASES[number], type_name, (usual[0], large[0]), (usual[1], large[1]))


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench.footprint")
    parser.add_argument(
        "--only",
        metavar="REGEX",
        default="",
        help="measure the matching cases, such as 'Median.*BF16', and leave the docs alone",
    )
    only = parser.parse_args().only
    if not ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | ENVIRONMENT)

    print(setup := describe_setup(), report.HEADING, sep="\n", flush=True)
    outcomes = []
    for type_name in TYPES:
        for number, case in enumerate(CASES):
            if re.search(only, f"{case.name} {type_name}") and (
                outcome := measure(number, type_name)
            ):
                outcomes.append(outcome)
                print(outcome.line(), flush=True)
    print(f"\n{report.summary(outcomes)}")
    if not only:
        report.publish(setup, outcomes)
    return any(outcome.misses() for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
