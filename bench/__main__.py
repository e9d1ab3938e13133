import argparse
import re
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from binding import Acl

from . import cases, catalogue_cases, measure, products, report
from .pages import describe_setup
from .timing import restart_with_fair_settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument(
        "--only",
        metavar="REGEX",
        default="",
        help="time the matching cases, and leave the docs alone",
    )
    parser.add_argument(
        "--avx2", action="store_true", help="hold Foothill and the peers to AVX2, for the summary"
    )
    options = parser.parse_args()
    only = options.only
    restart_with_fair_settings(options.avx2)

    groups = {
        "Round sizes": cases.ROUND,
        "Awkward sizes": cases.AWKWARD,
        report.CATALOGUE: catalogue_cases.CASES,
        report.PRODUCTS: products.MATRICES,
        report.CONVOLUTIONS: products.CONVOLUTIONS,
    }
    results = report.Results(describe_setup(), {name: [] for name in groups}, [], [])
    sections: dict[str, Iterable[str]] = dict(groups)
    if not options.avx2:
        sections |= {"small": cases.SMALL, "growth": cases.SCALED}
    chosen = [
        (group, name)
        for group, members in sections.items()
        for name in members
        if re.search(only, f"{group}: {name}")
    ]
    print(results.setup, " | ".join(report.CASE_HEADINGS), sep="\n")

    acl = Acl()
    with acl.started():
        for number, (group, name) in enumerate(chosen, 1):
            if group == "small":
                results.small_calls.append(measure.small_call(acl, name, cases.SMALL[name]))
                row = [*report.small_call_row(results.small_calls[-1]), "µs"]
            elif group == "growth":
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
                    results.growths.append(fresh_process.submit(measure.growth, name).result())
                row = [*report.growth_row(results.growths[-1]), "MB"]
            else:
                results.groups[group].append(measure.throughput(acl, name, groups[group][name]))
                row = report.case_row(results.groups[group][-1])
            print(
                f"[{number:3}/{len(chosen)}] {row[0]:42}",
                *(f"{cell:>8}" for cell in row[1:]),
                flush=True,
            )

    print(f"\n{report.summary(results.groups)}")
    if not only:
        (report.publish_for_avx2 if options.avx2 else report.publish)(results)


if __name__ == "__main__":
    main()
