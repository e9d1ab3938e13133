"""What the benchmarks share to write their figures into the manual."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch

from binding import HOME

DOCS = Path(__file__).parents[1] / "docs"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def describe_setup() -> str:
    info = subprocess.check_output([HOME / "bin" / "foothill", "info"], text=True)
    facts = dict(re.findall(r"(?m)^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    processor = facts.get("model name", os.uname().machine)
    if "cpu family" in facts:
        processor += f" (family {facts['cpu family']}, model {facts['model']})"
    return (
        f"Measured on {os.cpu_count()} cores of {processor}. "
        f"Foothill's back end: {re.findall(r'Back end +(.*)', info)[0]}. "
        f"PyTorch {torch.__version__}, NumPy {np.__version__}."
    )


def milliseconds(seconds: float | None) -> str:
    return (
        ""
        if seconds is None
        else f"{seconds * 1e3:.{3 if seconds < 1e-3 else 2 if seconds < 1e-2 else 1}f}"
    )


def rewrite_figures(page: Path, text: str, name: str = "figures") -> None:
    marked = re.compile(rf"(?<=<!-- {name} -->\n).*(?=<!-- end of {name} -->)", re.DOTALL)
    page.write_text(marked.sub(lambda _: text, page.read_text(encoding="utf-8")), encoding="utf-8")
    print(f"Wrote {page}")
