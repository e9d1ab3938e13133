import argparse
import re
from collections.abc import Iterable
from statistics import geometric_mean

import torch
import torch_npu
import transformers

from ..pages import DOCS, describe_setup, milliseconds, rewrite_figures, table
from ..timing import THREADS, restart_with_fair_settings
from . import calls, whole
from .contest import TYPE_NAMES, Result
from .zoo import ZOO


def shown(results: Iterable[Result]) -> Iterable[Result]:
    for result in results:
        times = (f"{milliseconds(time):>9}" for time in (result.npu, result.cpu))
        label = f"{result.name}, {TYPE_NAMES[result.dtype]}"
        print(f"{label:84}", *times, f"{result.speedup:6.2f}x", flush=True)
        yield result


def summary(groups: dict[str, list[Result]]) -> str:
    rows = [
        [f"{title}, {label}", str(len(own)), f"{geometric_mean(own):.2f}x", f"{min(own):.2f}x"]
        for title, results in groups.items()
        for dtype, label in TYPE_NAMES.items()
        if (own := [result.speedup for result in results if result.dtype == dtype])
    ]
    return table(["Cases", "Count", "Speed-up, geometric mean", "Lowest"], rows)


def details(results: list[Result]) -> str:
    rows: dict[str, list[str]] = {}
    for result in results:
        cells = rows.setdefault(result.name, [result.name])
        cells += [milliseconds(result.npu), milliseconds(result.cpu), f"{result.speedup:.2f}x"]
    headings = [(f"{label}: `npu`, ms", "`cpu`, ms", "Speed-up") for label in TYPE_NAMES.values()]
    return table(["Case", *(cell for three in headings for cell in three)], rows.values())


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.models")
    parser.add_argument(
        "--only",
        metavar="REGEX",
        default="",
        help="time cases like `model BF16: ViT` or `call FLOAT: gelu`, and leave the docs alone",
    )
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    options = parser.parse_args()
    restart_with_fair_settings(options.avx2)
    transformers.logging.set_verbosity_error()
    # The peer computes in FLOAT too.
    torch_npu.npu.conv.allow_hf32 = False
    torch.set_num_threads(THREADS)

    def chosen(kind: str, name: str) -> list[torch.dtype]:
        labels = TYPE_NAMES.items()
        return [
            dtype for dtype, label in labels if re.search(options.only, f"{kind} {label}: {name}")
        ]

    models: list[Result] = []
    for name in ZOO:
        for dtype in chosen("model", name):
            models += shown(whole.measure(name, dtype))
    # A model hands its backward pass to the device's thread once, and not for each call.
    torch.autograd.set_multithreading_enabled(False)
    replays: list[Result] = []
    for call in calls.costliest(ZOO):
        for dtype in chosen("call", call.name):
            replays += shown(calls.measure(call, dtype))

    groups = {"Whole models": models, "Their calls": replays}
    print(f"\n{summary(groups)}")
    if not options.only and not options.avx2:
        parts = [f"### {title}\n\n{details(results)}" for title, results in groups.items()]
        text = "\n".join([f"{describe_setup()}\n", summary(groups), *parts])
        rewrite_figures(DOCS / "model-speed.md", text)


if __name__ == "__main__":
    main()
