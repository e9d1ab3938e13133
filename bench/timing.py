"""Times contenders in turn, so that a noisy machine slows them all alike, and weighs them."""

import os
import random
import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

Run = Callable[[], object]
Result = TypeVar("Result")

THREADS = 2

# These are read when a process starts. The peers' threads stay awake within a burst and sleep in
# the pause after it, and their temporaries come from the heap, so they meet no page faults.
ENVIRONMENT = {
    "FOOTHILL_THREADS": str(THREADS),
    "FOOTHILL_SOC": "any",
    "OMP_NUM_THREADS": str(THREADS),
    "KMP_BLOCKTIME": "5",
    "OPENBLAS_THREAD_TIMEOUT": "23",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}

# A machine may hold OpenBLAS to older kernels.
if "avx512vl" in Path("/proc/cpuinfo").read_text():
    ENVIRONMENT["OPENBLAS_CORETYPE"] = "SkylakeX"

HELD_TO_AVX2 = {
    "FOOTHILL_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}

ROUNDS = 9
BURST_SECONDS = 0.025
# Longer than any contender's threads spin after their last job.
PAUSE_SECONDS = 0.008
MOST_STEAL = 0.03
PATIENCE_SECONDS = 300


def restart_with_fair_settings(avx2: bool = False) -> None:
    wanted = ENVIRONMENT | (HELD_TO_AVX2 if avx2 else {})
    if not wanted.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | wanted)


def seconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def promising(ways: Sequence[Run]) -> list[Run]:
    """Leaves out the ways that crawl, and spares them the rounds. A first call may compile."""
    times = [min(seconds(way), seconds(way)) for way in ways]
    return [way for way, took in zip(ways, times, strict=True) if took < 3 * min(times)]


def stolen_seconds() -> float:
    """How long, over all processors, the hypervisor has run something else."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def burst(run: Run) -> float:
    """The median of a burst of calls, after one that warms the caches and wakes the threads."""
    time.sleep(PAUSE_SECONDS)
    run()
    times: list[float] = []
    end = time.perf_counter() + BURST_SECONDS
    while not times or time.perf_counter() < end:
        times.append(seconds(run))
    return statistics.median(times)


def one_round(contenders: dict[str, Run]) -> dict[str, float]:
    """The order varies, as each contender inherits the caches from the one before."""
    order = random.sample(list(contenders), len(contenders))
    return {name: burst(contenders[name]) for name in order}


def undisturbed(measure: Callable[[], Result]) -> Result:
    """Measures again until the hypervisor leaves the processors alone."""
    deadline = time.perf_counter() + PATIENCE_SECONDS
    while (started := time.perf_counter()) < deadline:
        stolen = stolen_seconds()
        result = measure()
        available = (time.perf_counter() - started) * (os.cpu_count() or 1)
        if stolen_seconds() - stolen <= MOST_STEAL * available:
            return result
    raise SystemExit("This machine is too busy to measure on; try again later.")


def race(contenders: dict[str, Run], count: int = ROUNDS) -> dict[str, float]:
    """Each contender's median over the rounds, in seconds."""
    rounds = [undisturbed(lambda: one_round(contenders)) for _ in range(count)]
    return {name: statistics.median(times[name] for times in rounds) for name in contenders}


def peak_growth(run: Run) -> int:
    """By how many bytes the process's peak resident size grows during `run`."""

    def status(field: str) -> int:
        return (
            int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
            * 1024
        )

    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    run()
    return status("VmHWM") - before
