"""Draws the speed-ups, a row for each kind of work."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure

Speedups = Mapping[str, Mapping[str, Sequence[float]]]
"""By group, and then by kind."""


def draw(groups: Speedups) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots()
    for number, (group, kinds) in enumerate(groups.items()):
        colour = f"C{number}"
        for kind, speedups in kinds.items():
            axes.scatter(speedups, [kind] * len(speedups), s=14, color=colour, alpha=0.45, lw=0)
        means = [geometric_mean(speedups) for speedups in kinds.values()]
        axes.scatter(means, list(kinds), s=120, color=colour, marker="|", lw=2.5, label=group)
    axes.set(
        xscale="log",
        xlabel="Times as fast as the faster of PyTorch and NumPy\n"
        "A dot is one case, and a bar their geometric mean",
    )
    ticks = [2**power for power in range(8) if 2**power < axes.get_xlim()[1]]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="y", color="0.93")
    axes.set_axisbelow(True)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(groups), frameon=False)
    return figure


def save_chart(groups: Speedups, path: Path) -> None:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "foothill"}):
        draw(groups).savefig(path, metadata={"Date": None})
