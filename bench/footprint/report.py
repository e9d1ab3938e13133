"""Judges the measurements, and writes them into the manual."""

from dataclasses import dataclass
from pathlib import Path

from binding import OPERATORS

from ..pages import rewrite_figures, table
from .case import Case
from .measure import Cost

PAGE = Path(__file__).parents[2] / "docs" / "memory.md"
MIB = 1 << 20
THREADS = 2
ALLOWANCE = THREADS * 4 * MIB
GROWTH = 10
# A job that has outgrown the caches takes up to so many times longer for each byte.
CACHE_PENALTY = 3


@dataclass(frozen=True)
class Outcome:
    """Each cost at the usual size, and at `GROWTH` times that."""

    case: Case
    type_name: str
    ours: tuple[Cost, Cost]
    theirs: tuple[Cost, Cost]

    @property
    def peak_ratio(self) -> float:
        """Of what passes the allowance."""
        return max(
            max(ours.peak - ALLOWANCE, 0) / max(theirs.peak, MIB)
            for ours, theirs in zip(self.ours, self.theirs, strict=True)
        )

    @property
    def peak_growth(self) -> float:
        return self.ours[1].peak / max(self.ours[0].peak, MIB)

    @property
    def time_growth(self) -> float:
        return self.ours[1].seconds / self.ours[0].seconds

    @property
    def their_time_growth(self) -> float:
        return self.theirs[1].seconds / self.theirs[0].seconds

    def misses(self) -> list[str]:
        tests = {
            "peak": any(
                ours.peak > 2 * theirs.peak + ALLOWANCE
                for ours, theirs in zip(self.ours, self.theirs, strict=True)
            ),
            "growth of memory": self.ours[1].peak > GROWTH * self.ours[0].peak + ALLOWANCE,
            "growth of time": self.time_growth
            > max(GROWTH * CACHE_PENALTY, self.their_time_growth),
        }
        return [name for name, fails in tests.items() if fails]

    def line(self) -> str:
        pairs = list(zip(self.ours, self.theirs, strict=True))
        peaks = (f"{a.peak / MIB:6.1f} /{b.peak / MIB:6.1f}" for a, b in pairs)
        times = (f"{a.seconds * 1e3:7.1f} /{b.seconds * 1e3:7.1f}" for a, b in pairs)
        return " | ".join(
            [f"{self.case.name:42} {self.type_name:8}", *peaks, *times, *self.misses()]
        )


HEADING = "Foothill / PyTorch: MiB at the usual size and at ten times that, then milliseconds"


def total_time_growth(costs: list[tuple[Cost, Cost]]) -> float:
    return sum(large.seconds for _, large in costs) / sum(usual.seconds for usual, _ in costs)


def summary(outcomes: list[Outcome]) -> str:
    families: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        families.setdefault(OPERATORS[outcome.case.operator].family, []).append(outcome)

    def row(family: str, members: list[Outcome]) -> list[str]:
        return [
            family,
            str(len(members)),
            f"{max(member.peak_ratio for member in members):.2f}x",
            f"{max(member.peak_growth for member in members):.1f}x",
            f"{total_time_growth([member.ours for member in members]):.0f}x",
            f"{total_time_growth([member.theirs for member in members]):.0f}x",
        ]

    headings = [
        "Family",
        "Cases",
        "Peak over PyTorch's",
        "Growth of memory",
        "Of time",
        "Of PyTorch's time",
    ]
    rows = table(headings, (row(*family) for family in sorted(families.items())))
    missed = [
        f"{outcome.case.name} in {outcome.type_name} ({', '.join(outcome.misses())})"
        for outcome in outcomes
        if outcome.misses()
    ]
    return f"{rows}\nOutside the bounds: {'; '.join(missed) or 'none'}.\n"


def publish(setup: str, outcomes: list[Outcome]) -> None:
    rewrite_figures(PAGE, f"{setup}\n\n{summary(outcomes)}")
