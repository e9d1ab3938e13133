"""Workloads from the rest of the catalogue. The peers write into the same outputs as Foothill,
wherever they can be given one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from .workloads import Builder, Shape, Workload, random, with_numpy
from .workspace import Workspace

Peer = Callable[..., Any]


def workload(
    operator: str,
    inputs: Callable[[], Sequence[torch.Tensor]],
    arguments: Callable[..., list[Any]],
    pytorch: Peer,
    numpy: Peer | None,
    error: float = 0,
    after_outputs: Sequence[Any] = (),
    detours: Sequence[Peer] = (),
) -> Builder:
    """`arguments` takes the inputs, and gives all before the outputs. The peers take the inputs and
    `out`, and PyTorch is first called without that."""

    def build(workspace: Workspace) -> Workload:
        source, tensors = workspace.side_by_side(*inputs())
        results = pytorch(*tensors)
        several = isinstance(results, tuple)
        outputs = [workspace.empty(x.shape, x.dtype) for x in (results if several else [results])]

        def in_numpy(*arrays: Any) -> Any:
            assert numpy
            given = arrays[len(tensors) :]
            return numpy(*arrays[: len(tensors)], out=given if several else given[0])

        return Workload(
            operator,
            [*arguments(*tensors), *outputs, *after_outputs],
            source,
            outputs,
            partial(pytorch, *tensors, out=tuple(outputs) if several else outputs[0]),
            with_numpy(in_numpy, *tensors, *outputs) if numpy else None,
            error=error,
            detours=[partial(way, *tensors, out=outputs[0]) for way in detours],
        )

    return build


BINARY: dict[str, tuple[Peer, Peer]] = {
    "Add": (torch.add, np.add),
    "Mul": (torch.mul, np.multiply),
    "Div": (torch.div, np.divide),
    "GtTensor": (torch.gt, np.greater),
}


def binary(
    operator: str, shapes: tuple[Shape, Shape], left: torch.dtype, right: torch.dtype | None = None
) -> Builder:
    pytorch, numpy = BINARY[operator]
    return workload(
        operator,
        lambda: [random(shapes[0], left), random(shapes[1], right or left)],
        lambda a, b: [a, b, 1] if operator == "Add" else [a, b],
        pytorch,
        numpy,
    )


def scale(shape: Shape, dtype: torch.dtype) -> Builder:
    return workload(
        "Muls",
        lambda: [random(shape, dtype)],
        lambda x: [x, 0.3],
        partial(torch.mul, other=0.3),
        lambda x, out: np.multiply(x, 0.3, out=out),
    )


def aten(name: str) -> Peer:
    """For the activations, whose forms with `out` are not in the torch module."""
    operator = getattr(torch.ops.aten, name)
    return lambda *arguments, out=None: (
        operator(*arguments) if out is None else operator.out(*arguments, out=out)
    )


UNARY: dict[str, tuple[Peer, Peer | None]] = {
    "Exp": (torch.exp, np.exp),
    "Log": (torch.log, np.log),
    "Sin": (torch.sin, np.sin),
    "Tanh": (torch.tanh, np.tanh),
    "Erf": (torch.erf, None),
    "Sigmoid": (torch.sigmoid, None),
    "Silu": (aten("silu"), None),
    "GeluV2": (aten("gelu"), None),
}


def unary(operator: str, shape: Shape, dtype: torch.dtype) -> Builder:
    return workload(
        operator,
        lambda: [random(shape, dtype).abs() + 0.1 if operator == "Log" else random(shape, dtype)],
        lambda x: [x, 0] if operator == "GeluV2" else [x],
        *UNARY[operator],
        error=4,
    )


def copying(
    operator: str, inputs: Callable[[], torch.Tensor], argument: Any, view: Peer, dtype: torch.dtype
) -> Builder:
    def in_pytorch(x: torch.Tensor, out: torch.Tensor | None = None) -> Any:
        return view(x).to(dtype) if out is None else out.copy_(view(x))

    return workload(
        operator,
        lambda: [inputs()],
        lambda x: [x, argument],
        in_pytorch,
        lambda x, out: np.copyto(out, view(x), "unsafe"),
    )


def cast(shape: Shape, source: torch.dtype, target: torch.dtype) -> Builder:
    return copying("Cast", lambda: random(shape, source), target, lambda x: x, target)


def permute(shape: Shape, order: tuple[int, ...], dtype: torch.dtype) -> Builder:
    def view(x: Any) -> Any:
        return x.permute(order) if torch.is_tensor(x) else x.transpose(order)

    return copying("Permute", lambda: random(shape, dtype), order, view, dtype)


def cat(shapes: Sequence[Shape], dim: int, dtype: torch.dtype) -> Builder:
    return workload(
        "Cat",
        lambda: [random(shape, dtype) for shape in shapes],
        lambda *parts: [list(parts), dim],
        lambda *parts, out=None: torch.cat(parts, dim, out=out),
        lambda *parts, out: np.concatenate(parts, dim, out=out),
    )


def stack(shape: Shape, count: int, dim: int, dtype: torch.dtype) -> Builder:
    return workload(
        "Stack",
        lambda: random((count, *shape), dtype).unbind(),
        lambda *parts: [list(parts), dim],
        lambda *parts, out=None: torch.stack(parts, dim, out=out),
        lambda *parts, out: np.stack(parts, dim, out=out),
    )


def nonzero(shape: Shape, share: float, dtype: torch.dtype) -> Builder:
    """NumPy is let off joining the coordinates of each element."""

    def build(workspace: Workspace) -> Workload:
        x = workspace.holding((torch.rand(*shape) < share).to(dtype))
        out = workspace.empty([x.numel(), x.dim()], torch.int64)
        return Workload(
            "Nonzero", [x, out], x, [out], partial(torch.nonzero, x), with_numpy(np.nonzero, x)
        )

    return build


def masked_select(shape: Shape, share: float, dtype: torch.dtype) -> Builder:
    def build(workspace: Workspace) -> Workload:
        source, (x, mask) = workspace.side_by_side(random(shape, dtype), torch.rand(*shape) < share)
        out = workspace.empty([x.numel()], dtype)
        return Workload(
            "MaskedSelect",
            [x, mask, out],
            source,
            [out],
            partial(torch.masked_select, x, mask),
            with_numpy(np.extract, mask, x),
        )

    return build


def total(operator: str, shape: Shape, dim: tuple[int, ...], dtype: torch.dtype) -> Builder:
    pytorch, numpy = (torch.sum, np.sum) if operator == "ReduceSum" else (torch.mean, np.mean)
    return workload(
        operator,
        lambda: [random(shape, dtype) + 0.25],
        lambda x: [x, dim, False, dtype],
        partial(pytorch, dim=dim),
        partial(numpy, axis=dim),
        error=8,
    )


def argmax(shape: Shape, dim: int, dtype: torch.dtype) -> Builder:
    return workload(
        "ArgMax",
        lambda: [random(shape, dtype)],
        lambda x: [x, dim, False],
        partial(torch.argmax, dim=dim),
        partial(np.argmax, axis=dim),
    )


def softmax(shape: Shape, dtype: torch.dtype) -> Builder:
    return workload(
        "Softmax",
        lambda: [random(shape, dtype)],
        lambda x: [x, -1],
        lambda x, out=None: aten("_softmax")(x, -1, False, out=out),
        None,
        error=8,
    )


def gather(shape: Shape, dim: int, dtype: torch.dtype) -> Builder:
    return workload(
        "Gather",
        lambda: [random(shape, dtype), torch.randint(shape[dim], tuple(shape))],
        lambda x, index: [x, dim, index],
        lambda x, index, out=None: torch.gather(x, dim, index, out=out),
        lambda x, index, out: np.take_along_axis(x, index, dim),
    )


def select_rows(shape: Shape, count: int, dtype: torch.dtype) -> Builder:
    return workload(
        "IndexSelect",
        lambda: [random(shape, dtype), torch.randint(shape[0], (count,))],
        lambda x, index: [x, 0, index],
        lambda x, index, out=None: torch.index_select(x, 0, index, out=out),
        lambda x, index, out: np.take(x, index, 0, out=out, mode="clip"),
    )


def scatter(shape: Shape, dim: int, dtype: torch.dtype, adds: bool = False) -> Builder:
    def in_numpy(x: Any, index: Any, src: Any, out: Any) -> None:
        np.copyto(out, x)
        np.put_along_axis(out, index, src, dim)

    pytorch = torch.scatter_add if adds else torch.scatter
    return workload(
        "ScatterAdd" if adds else "Scatter",
        lambda: [
            random(shape, dtype),
            torch.randint(shape[dim], tuple(shape)),
            random(shape, dtype),
        ],
        lambda x, index, src: [x, dim, index, src] + ([] if adds else [0]),
        lambda x, index, src, out=None: pytorch(x, dim, index, src, out=out),
        None if adds else in_numpy,
        error=4 * adds,
    )


def add_rows(shape: Shape, count: int, dtype: torch.dtype) -> Builder:
    return workload(
        "IndexAdd",
        lambda: [
            random(shape, dtype),
            torch.randint(shape[0], (count,)),
            random((count, shape[1]), dtype),
        ],
        lambda x, index, source: [x, 0, index, source, 1],
        lambda x, index, source, out=None: torch.index_add(x, 0, index, source, out=out),
        None,
        error=4,
    )


def cumsum(shape: Shape, dim: int, dtype: torch.dtype) -> Builder:
    return workload(
        "Cumsum",
        lambda: [random(shape, dtype)],
        lambda x: [x, dim, dtype],
        partial(torch.cumsum, dim=dim),
        partial(np.cumsum, axis=dim),
        error=4,
    )


def sort(shape: Shape, dtype: torch.dtype) -> Builder:
    """NumPy is let off keeping equal elements in order, as its stable sort is much slower."""
    return workload(
        "Sort",
        lambda: [random(shape, dtype)],
        lambda x: [x, True, -1, False],
        partial(torch.sort, stable=True),
        lambda x, out: np.take_along_axis(x, np.argsort(x), -1),
    )


def topk(shape: Shape, k: int, dtype: torch.dtype) -> Builder:
    def inputs() -> list[torch.Tensor]:
        """The highest of each row differ from each other, as PyTorch orders equals at will."""
        x = random(shape, dtype)
        places = x.float().topk(k).indices
        return [x.scatter(-1, places, torch.arange(k + 8, 8, -1).to(dtype).expand(places.shape))]

    def in_numpy(x: Any, out: Any) -> Any:
        places = np.argpartition(x, -k)[..., -k:]
        places = np.take_along_axis(places, np.argsort(-np.take_along_axis(x, places, -1)), -1)
        return np.take_along_axis(x, places, -1), places

    return workload(
        "Topk", inputs, lambda x: [x, k, -1, True, True], partial(torch.topk, k=k), in_numpy
    )
