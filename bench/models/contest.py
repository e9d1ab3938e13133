"""Sets a job on `npu` against the fastest way to do it on `cpu`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch_npu

from ..timing import Run, promising, race, seconds

ROUNDS = 5
# A model does not wait after each call, so short ones are timed in a row of this length.
LEAST_SECONDS = 0.002
TYPE_NAMES = {torch.float32: "FLOAT", torch.bfloat16: "BF16"}
# Of the error's norm, over that of the result in FLOAT on `cpu`.
MOST_ERROR = {torch.float32: 1e-3, torch.bfloat16: 0.1}


@dataclass
class Result:
    name: str
    dtype: torch.dtype
    npu: float
    cpu: float

    @property
    def speedup(self) -> float:
        return self.cpu / self.npu


def verify(name: str, dtype: torch.dtype, ours: Any, wanted: Any, *peers: Any) -> None:
    """Where the type itself loses much, ours may be off by twice as much as a peer's in it."""
    error, *others = ((x.cpu().double() - wanted.double()).norm() for x in (ours, *peers))
    most = max([MOST_ERROR[dtype] * wanted.double().norm(), *(2 * other for other in others)])
    assert error <= most, f"{name}: the results differ"


def contest(name: str, dtype: torch.dtype, ours: Callable[[], Any], peers: list[Run]) -> Result:
    rivals = promising(peers)
    count = math.ceil(LEAST_SECONDS / min(map(seconds, rivals)))

    def repeated(run: Run) -> None:
        for _ in range(count):
            run()
        if run is ours:
            torch_npu.npu.synchronize()

    contenders = {str(k): partial(repeated, run) for k, run in enumerate([ours, *rivals])}
    npu, *cpu = (took / count for took in race(dict(contenders), ROUNDS).values())
    return Result(name, dtype, npu, min(cpu))
