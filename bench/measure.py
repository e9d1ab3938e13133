"""The three measurements: throughput, the cost of a small call, and growth with size."""

from ctypes import c_bool, c_int64, c_void_p
from dataclasses import dataclass
from functools import partial

import torch

from binding import Acl

from .cases import SCALED
from .timing import Run, peak_growth, promising, race
from .workloads import Builder, Workload
from .workspace import Workspace

SMALL_CALL_REPEATS = 1000


@dataclass
class Throughput:
    name: str
    bytes: int
    foothill: float
    pytorch: float
    floor: float
    numpy: float | None = None

    @property
    def speedup(self) -> float:
        return min(self.pytorch, self.numpy or self.pytorch) / self.foothill

    @property
    def share_of_floor(self) -> float:
        return self.floor / self.foothill


@dataclass
class SmallCall:
    name: str
    foothill: float
    pytorch: float


@dataclass
class Growth:
    name: str
    time_ratio: float
    floor_ratio: float
    extra_bytes: int


def verify(workload: Workload, run: Run) -> int:
    """Compares Foothill's results with PyTorch's, and returns their size in bytes."""
    results = workload.pytorch()
    expected = [result.clone() for result in (results if isinstance(results, tuple) else [results])]
    for output in workload.outputs:
        output.view(-1).view(torch.uint8).fill_(0xA5)
    run()
    for output, result in zip(workload.outputs, expected, strict=True):
        actual, wanted = output.view(-1)[: result.numel()], result.reshape(-1)
        if not torch.equal(actual, wanted):
            unit = (
                torch.finfo(wanted.dtype).eps * float(wanted.abs().max()) if workload.error else 0
            )
            torch.testing.assert_close(
                actual, wanted, rtol=0, atol=workload.error * unit, equal_nan=True
            )
    return sum(result.nbytes for result in expected)


def fastest_floor(workspace: Workspace, source: torch.Tensor, written: int) -> Run:
    """Picks the fastest way to move the same bytes. It is timed afresh afterwards, as the least of
    several noisy times would flatter it."""
    target = workspace.empty([written], torch.uint8)
    move = partial(
        workspace.native.move_bytes,
        c_void_p(source.data_ptr()),
        c_int64(source.nbytes),
        c_void_p(target.data_ptr()),
        c_int64(written),
    )
    ways: dict[str, Run] = {
        f"{streams} {bypass}": partial(move, streams, c_bool(bypass))
        for streams in (1, 4)
        for bypass in (False, True)
    }
    times = race(ways, 3)
    return ways[min(times, key=lambda name: times[name])]


def prepared(workspace: Workspace, build: Builder, repeats: int = 1) -> tuple[Workload, Run]:
    """The workload, and a function that has Foothill do it."""
    torch.manual_seed(0)
    workload = build(workspace)
    arguments = workspace.call(workload.operator, workload.arguments).arguments
    repeat = getattr(workspace.native, f"repeat{workload.operator}")
    words = (c_int64 * len(arguments))(*(argument.value or 0 for argument in arguments))
    return workload, lambda: workspace.acl.check(repeat(repeats, words))


def throughput(acl: Acl, name: str, build: Builder) -> Throughput:
    with Workspace(acl) as workspace:
        workload, run = prepared(workspace, build)
        written = verify(workload, run)
        floor = fastest_floor(workspace, workload.source, written)
        ways = promising([workload.pytorch, *workload.detours])
        contenders = {"foothill": run, "floor": floor} | {str(k): way for k, way in enumerate(ways)}
        if workload.numpy:
            contenders["numpy"] = workload.numpy
        times = race(contenders)
        pytorch = min(times.pop(str(k)) for k in range(len(ways)))
        return Throughput(name, workload.source.nbytes + written, pytorch=pytorch, **times)


def small_call(acl: Acl, name: str, build: Builder) -> SmallCall:
    with Workspace(acl) as workspace:
        workload, run = prepared(workspace, build, SMALL_CALL_REPEATS)

        def in_pytorch() -> None:
            eager = workload.eager or workload.pytorch
            for _ in range(SMALL_CALL_REPEATS):
                eager()

        verify(workload, run)
        times = race({"foothill": run, "pytorch": in_pytorch})
        return SmallCall(name, **{key: time / SMALL_CALL_REPEATS for key, time in times.items()})


def growth(name: str, factor: int = 10) -> Growth:
    """Must be the first thing that its process runs, so that every first use of memory counts."""
    acl = Acl()
    with acl.started(), Workspace(acl) as workspace:
        contenders: dict[str, Run] = {}
        extra_bytes = 0
        for key, size in {"large": factor, "small": 1}.items():
            workload, run = prepared(workspace, SCALED[name](size))
            extra_bytes = max(extra_bytes, peak_growth(run))
            floor = fastest_floor(workspace, workload.source, verify(workload, run))
            contenders |= {key: run, f"{key} floor": floor}
        times = race(contenders)
        return Growth(
            name,
            times["large"] / times["small"],
            times["large floor"] / times["small floor"],
            extra_bytes,
        )
