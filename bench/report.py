"""Writes the figures into docs/performance.md, and draws its chart."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure

from .measure import Growth, SmallCall, Throughput

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")
LARGE_BYTES = 32e6
CATALOGUE = "The catalogue"
PRODUCTS = "Products"


@dataclass
class Results:
    setup: str
    groups: dict[str, list[Throughput]]
    small_calls: list[SmallCall]
    growths: list[Growth]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def milliseconds(seconds: float | None) -> str:
    return (
        ""
        if seconds is None
        else f"{seconds * 1e3:.{3 if seconds < 1e-3 else 2 if seconds < 1e-2 else 1}f}"
    )


def summary(groups: dict[str, list[Throughput]]) -> str:
    subsets: dict[str, list[Throughput]] = {}
    later = {name: {name: groups[name]} for name in (CATALOGUE, PRODUCTS)}
    first_five = {name: cases for name, cases in groups.items() if name not in later}
    for title, parts in {"The first five": first_five, **later}.items():
        everything = [case for cases in parts.values() for case in cases]
        subsets[f"**{title}**"] = everything
        subsets |= {name: cases for name, cases in parts.items() if name != title}
        for case in everything:
            subsets.setdefault(case.name.split()[0].rstrip(":"), []).append(case)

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


def draw(groups: dict[str, list[Throughput]]) -> Figure:
    figure = Figure(figsize=(22, 12), layout="constrained")
    highest = max(case.speedup for cases in groups.values() for case in cases)
    operators = list(
        dict.fromkeys(case.name.split()[0] for cases in groups.values() for case in cases)
    )
    for axes, (name, cases) in zip(figure.subplots(1, len(groups)), groups.items(), strict=True):
        colours = [f"C{operators.index(case.name.split()[0])}" for case in cases]
        axes.barh(
            [case.name for case in cases],
            [case.speedup - 1 for case in cases],
            left=1,
            color=colours,
        )
        for row, case in enumerate(cases):
            axes.text(max(case.speedup, 1) * 1.04, row, f"{case.speedup:.1f}x", va="center", size=8)
        axes.set(
            title=name,
            xscale="log",
            xlim=(0.8, highest * 1.6),
            ylim=(len(cases), -1),
            xlabel="Times as fast as the faster of PyTorch and NumPy",
        )
        ticks = [tick for tick in (1, 2, 4, 8, 16, 32, 64) if tick <= highest * 1.6]
        axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
        axes.minorticks_off()
        axes.axvline(1, color="black", linewidth=0.8)
        axes.tick_params(axis="y", labelsize=8.5, length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)
    return figure


def publish(results: Results) -> None:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "foothill"}):
        draw(results.groups).savefig(CHART, metadata={"Date": None})
    marked = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)
    PAGE.write_text(
        marked.sub(lambda _: figures(results), PAGE.read_text(encoding="utf-8")), encoding="utf-8"
    )
    print(f"Wrote {PAGE} and {CHART}")
