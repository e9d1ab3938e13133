"""Writes the figures into docs/performance.md, with their chart."""

from dataclasses import dataclass
from itertools import chain
from statistics import geometric_mean

from .chart import save_chart
from .measure import Growth, SmallCall, Throughput
from .pages import DOCS, milliseconds, rewrite_figures, table

PAGE = DOCS / "performance.md"
CHART = PAGE.with_suffix(".svg")
LARGE_BYTES = 32e6
CATALOGUE = "The catalogue"
PRODUCTS = "Products"
CONVOLUTIONS = "Convolutions"


@dataclass
class Results:
    setup: str
    groups: dict[str, list[Throughput]]
    small_calls: list[SmallCall]
    growths: list[Growth]


def headlines(groups: dict[str, list[Throughput]]) -> dict[str, dict[str, list[Throughput]]]:
    later = {name: {name: groups[name]} for name in (CATALOGUE, PRODUCTS, CONVOLUTIONS)}
    flagships = {name: cases for name, cases in groups.items() if name not in later}
    return {"Flagship operators": flagships, **later}


def by_kind(groups: dict[str, list[Throughput]]) -> dict[str, list[Throughput]]:
    kinds: dict[str, list[Throughput]] = {}
    for case in chain(*groups.values()):
        kinds.setdefault(case.name.split()[0].rstrip(":"), []).append(case)
    return kinds


def summary(groups: dict[str, list[Throughput]]) -> str:
    subsets: dict[str, list[Throughput]] = {}
    for title, parts in headlines(groups).items():
        subsets[f"**{title}**"] = list(chain(*parts.values()))
        subsets |= {name: cases for name, cases in parts.items() if name != title}
        if len(kinds := by_kind(parts)) > 1:
            subsets |= kinds

    def row(name: str, cases: list[Throughput]) -> list[str]:
        speedups = [case.speedup for case in cases]
        shares = [case.share_of_floor for case in cases if case.bytes > LARGE_BYTES]
        return [
            name,
            str(len(cases)),
            f"{geometric_mean(speedups):.2f}x",
            f"{min(speedups):.2f}x",
            f"{geometric_mean(shares):.0%}" if shares else "",
        ]

    headings = [
        "Cases",
        "Count",
        "Speed-up, geometric mean",
        "Lowest",
        "Of the floor, cases over 32 MB",
    ]
    return table(headings, (row(name, cases) for name, cases in subsets.items() if cases))


CASE_HEADINGS = [
    "Case",
    "MB",
    "Foothill, ms",
    "PyTorch, ms",
    "NumPy, ms",
    "Speed-up",
    "Of the floor",
]


def case_row(case: Throughput) -> list[str]:
    times = map(milliseconds, (case.foothill, case.pytorch, case.numpy))
    return [
        case.name,
        f"{case.bytes / 1e6:.1f}",
        *times,
        f"{case.speedup:.2f}x",
        f"{case.share_of_floor:.0%}",
    ]


def small_call_row(call: SmallCall) -> list[str]:
    return [call.name, f"{call.foothill * 1e6:.2f}", f"{call.pytorch * 1e6:.2f}"]


def growth_row(growth: Growth) -> list[str]:
    return [
        growth.name,
        f"{growth.time_ratio:.1f}x",
        f"{growth.floor_ratio:.1f}x",
        f"{growth.extra_bytes / 1e6:.1f}",
    ]


def figures(results: Results) -> str:
    sections = [
        f"{results.setup}\n",
        summary(results.groups),
        f"![Speed-up of each case]({CHART.name})\n",
    ]
    for name, cases in results.groups.items():
        sections += [f"### {name}\n", table(CASE_HEADINGS, map(case_row, cases))]
    sections += [
        "### A whole call on 64 elements\n",
        table(["Case", "Foothill, µs", "PyTorch, µs"], map(small_call_row, results.small_calls)),
        "### At ten times the size\n",
        table(
            ["Case", "Time", "The floor's time", "Extra memory, MB"],
            map(growth_row, results.growths),
        ),
    ]
    return "\n".join(sections)


def publish(results: Results) -> None:
    speedups = {
        title: {kind: [case.speedup for case in cases] for kind, cases in by_kind(parts).items()}
        for title, parts in headlines(results.groups).items()
    }
    save_chart(speedups, CHART)
    rewrite_figures(PAGE, figures(results))


def publish_for_avx2(results: Results) -> None:
    rewrite_figures(PAGE, f"{results.setup}\n\n{summary(results.groups)}", "figures for AVX2")
