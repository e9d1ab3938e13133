"""For each of the flagship operators: its inputs, and each peer's fastest way to do the job."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .workspace import Workspace

Shape = Sequence[int]
Select = Callable[[torch.Tensor], torch.Tensor]
NO_DIM = 1000


@dataclass
class Workload:
    operator: str
    arguments: list[Any]
    source: torch.Tensor
    """All the memory that must be read."""
    outputs: list[torch.Tensor]
    """Each has at least the room that its result needs, and holds it packed from the start."""
    pytorch: Callable[[], Any]
    """Returns the results, which Foothill's are verified against."""
    numpy: Callable[[], Any] | None
    """NumPy has no bfloat16, and no GPU."""
    eager: Callable[[], Any] | None = None
    """PyTorch's own operator, where `pytorch` takes several calls."""
    error: float = 0
    """How far a float result may be from PyTorch's, in last places of the largest result."""
    detours: Sequence[Callable[[], Any]] = ()
    """Other ways for a user of PyTorch, which count as its time if they are faster."""


Builder = Callable[[Workspace], Workload]


def whole(tensor: torch.Tensor) -> torch.Tensor:
    return tensor


def random(shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(*shape).to(dtype)
    return torch.randint(0, 2 if dtype == torch.bool else 127, tuple(shape), dtype=dtype)


def with_numpy(run: Callable[..., Any], *tensors: torch.Tensor) -> Callable[[], Any] | None:
    if any(tensor.dtype == torch.bfloat16 or tensor.is_cuda for tensor in tensors):
        return None
    arrays = [tensor.numpy() for tensor in tensors]
    return lambda: run(*arrays)


def im2col(
    shape: Shape,
    kernel: int,
    dilation: int = 1,
    padding: int = 0,
    stride: int = 1,
    dtype: torch.dtype = torch.float32,
    select: Select = whole,
) -> Builder:
    """The peers copy from a strided view of the padded image, which beats PyTorch's own unfold."""

    def build(workspace: Workspace) -> Workload:
        source = workspace.holding(random(shape, dtype))
        x = select(source)
        reach = dilation * (kernel - 1) + 1
        batch, channels = x.shape[:2]
        positions = [(extent + 2 * padding - reach) // stride + 1 for extent in x.shape[2:]]
        out = workspace.empty([batch, channels * kernel**2, math.prod(positions)], dtype)
        windows = out.view(batch, channels, kernel, kernel, *positions)

        def in_pytorch() -> torch.Tensor:
            padded = torch.nn.functional.pad(x, [padding] * 4) if padding else x
            view = padded.unfold(2, reach, stride).unfold(3, reach, stride)
            return windows.copy_(view[..., ::dilation, ::dilation].permute(0, 1, 4, 5, 2, 3))

        def in_numpy(image: Any, result: Any) -> None:
            padded = np.pad(image, [(0, 0)] * 2 + [(padding, padding)] * 2) if padding else image
            view = np.lib.stride_tricks.sliding_window_view(padded, (reach, reach), (2, 3))
            np.copyto(
                result,
                view[:, :, ::stride, ::stride, ::dilation, ::dilation].transpose(0, 1, 4, 5, 2, 3),
            )

        pairs = [[value, value] for value in (kernel, dilation, padding, stride)]
        return Workload(
            "Im2col",
            [x, *pairs, out],
            source,
            [out],
            in_pytorch,
            with_numpy(in_numpy, x, windows),
            eager=lambda: torch.nn.functional.unfold(x, kernel, dilation, padding, stride),
        )

    return build


def flatten(shape: Shape, dtype: torch.dtype = torch.float32, select: Select = whole) -> Builder:
    def build(workspace: Workspace) -> Workload:
        source = workspace.holding(random(shape, dtype))
        x = select(source)
        out = workspace.empty([len(x), x.numel() // len(x)], dtype)
        shaped = out.view(x.shape)
        return Workload(
            "Flatten",
            [x, 1, out],
            source,
            [out],
            lambda: shaped.copy_(x),
            with_numpy(np.copyto, shaped, x),
        )

    return build


def amin(
    shape: Shape,
    dim: Sequence[int],
    dtype: torch.dtype = torch.float32,
    select: Select = whole,
    nans: int = 0,
) -> Builder:
    def build(workspace: Workspace) -> Workload:
        source = workspace.holding(random(shape, dtype))
        if nans:
            source.view(-1)[torch.randint(source.numel(), (nans,))] = math.nan
        x, axes = select(source), tuple(dim)
        out = workspace.empty([n for axis, n in enumerate(x.shape) if axis not in axes], dtype)
        return Workload(
            "Amin",
            [x, axes, False, out],
            source,
            [out],
            lambda: torch.amin(x, axes, out=out),
            with_numpy(lambda values, result: values.min(axes, out=result), x, out),
        )

    return build


def logical_not(
    shape: Shape, dtype: torch.dtype, out_type: torch.dtype = torch.bool, select: Select = whole
) -> Builder:
    def build(workspace: Workspace) -> Workload:
        source = workspace.holding(random(shape, dtype) * random(shape, torch.bool))
        x = select(source)
        out = workspace.empty(x.shape, out_type)
        return Workload(
            "LogicalNot",
            [x, out],
            source,
            [out],
            lambda: torch.logical_not(x, out=out),
            with_numpy(np.logical_not, x, out),
        )

    return build


def numpy_unique(x: Any, axis: int, indices: bool) -> Any:
    before = (slice(None),) * axis
    differs = x[(*before, slice(1, None))] != x[(*before, slice(-1))]
    starts = np.empty(x.shape[axis], bool)
    starts[0] = True
    starts[1:] = (
        differs if x.ndim == 1 else differs.any(tuple(a for a in range(x.ndim) if a != axis))
    )
    if not indices:
        return x.compress(starts, axis)
    first = np.flatnonzero(starts)
    inverse = np.cumsum(starts)
    inverse -= 1
    return x.take(first, axis), inverse, np.diff(first, append=len(starts))


def unique(
    shape: Shape, mean_run: float, dtype: torch.dtype, indices: bool = False, dim: int = 0
) -> Builder:
    def build(workspace: Workspace) -> Workload:
        slices = shape[dim]
        run_numbers = (torch.rand(slices) < 1 / mean_run).cumsum(0)
        # Neighbouring runs differ even in a type with two values.
        flat = (run_numbers % (2 if dtype == torch.bool else 100)).to(dtype)
        x = workspace.holding(
            flat
            if len(shape) == 1
            else random(shape, dtype).index_select(dim, run_numbers % slices)
        )
        values = workspace.empty(shape, dtype)
        inverse, counts = (
            workspace.empty([slices if indices else 0], torch.int64) for _ in range(2)
        )
        axis = dim if len(shape) > 1 else None
        return Workload(
            "UniqueConsecutive",
            [x, indices, indices, NO_DIM if axis is None else axis, values, inverse, counts],
            x,
            [values, inverse, counts] if indices else [values],
            lambda: torch.unique_consecutive(x, indices, indices, axis),
            with_numpy(lambda array: numpy_unique(array, dim, indices), x),
        )

    return build
