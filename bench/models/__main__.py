import argparse
import re
from collections.abc import Iterable, Iterator

import torch
import torch_npu
import transformers

from ..report import milliseconds
from ..timing import THREADS, restart_with_fair_settings
from . import calls, whole
from .contest import TYPE_NAMES, Result
from .zoo import ZOO


def shown(results: Iterable[Result]) -> Iterator[Result]:
    for result in results:
        times = (f"{milliseconds(time):>9}" for time in (result.npu, result.cpu))
        label = f"{result.name}, {TYPE_NAMES[result.dtype]}"
        print(f"{label:84}", *times, f"{result.speedup:6.2f}x", flush=True)
        yield result


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.models")
    parser.add_argument("--only", metavar="REGEX", default="", help="time the matching cases")
    only = parser.parse_args().only
    restart_with_fair_settings()
    transformers.logging.set_verbosity_error()
    # The peer computes in FLOAT too.
    torch_npu.npu.conv.allow_hf32 = False
    torch.set_num_threads(THREADS)
    out = {"model": [], "call": []}
    for dtype, label in TYPE_NAMES.items():
        for name in ZOO:
            if re.search(only, f"model {label}: {name}"):
                try:
                    out["model"] += shown(whole.measure(name, dtype, True))
                except Exception as e:
                    print(name, label, "FAILED", str(e)[:300])
    if "model" not in only:
        for call in calls.costliest(ZOO):
            for dtype, label in TYPE_NAMES.items():
                if re.search(only, f"call {label}: {call.name}"):
                    try:
                        out["call"] += shown(calls.measure(call, dtype, True))
                    except Exception as e:
                        print(call.name, label, "FAILED", str(e)[:300])
    from statistics import geometric_mean

    for k, v in out.items():
        for dtype in TYPE_NAMES:
            s = [r.speedup for r in v if r.dtype == dtype]
            if s:
                print(k, dtype, len(s), geometric_mean(s), min(s))


if __name__ == "__main__":
    main()
