"""Gradients that add up copies. The numbers are whole, so results are exact."""

from functools import partial

import torch
from torch.nn import functional

from ..entry import Entry, case, refusal
from ..oracle import gradients, in_doubles
from ..values import FLOATS, INEXACT, positions, small
from .images import convolution, convolution_cases, convolved, large_convolutions

aten = torch.ops.aten
MASKS = [[True, True, True], [True, False, False], [False, True, True]]
PADDINGS = [[2, 1, 0, 2, 1, 1], [3, -1, 1, 0, -1, 2]]


def padding_cases(axes, dtype):
    for padding, batch in zip(PADDINGS, [(2, 3), (2,)], strict=True):
        x, padding = small(dtype, *batch, *(3, 4, 40)[-axes:]), padding[: 2 * axes]
        yield case(small(dtype, *functional.pad(torch.empty(x.shape), padding).shape), x, padding)


def large_padding_cases():
    """Both axes are cut into boxes."""
    yield case(small(torch.float32, 1, 1, 160, 1218), torch.zeros(1, 1, 150, 1201), [20, -3, 1, 9])


def padding_gradient(mode, gradient, x, padding):
    return gradients(lambda x: functional.pad(x, padding, mode), gradient, x)


def fold_cases(dtype):
    for shape, *window in [
        ((2, 3, 6, 7), [3, 2], [1, 1], [1, 0], [1, 2]),
        ((2, 9, 40), [2, 3], [3, 2], [0, 4], [2, 3]),
    ]:
        columns = functional.unfold(torch.empty(shape), *window)
        yield case(small(dtype, *columns.shape), list(shape[-2:]), *window)


def unfold_cases(dtype):
    for shape, *window in [
        ([3, 9], 1, 3, 2),
        ([40, 2, 3], 0, 7, 1),
        ([2, 9], -1, 2, 4),
        ([], 0, 1, 1),
    ]:
        yield case(small(dtype, *torch.empty(shape).unfold(*window).shape), shape, *window)


def embedding_cases(dtype):
    for shape, padding, by_frequency in [
        ((4, 5), 2**64 - 1, False),
        ((70,), 1, False),
        ((0,), 0, False),
    ]:
        yield case(small(dtype, *shape, 9), positions(6, *shape), 6, padding, by_frequency)
    yield case(small(dtype, 7, 40), torch.tensor([0, 2, 2, 3, 3, 3, 3]), 5, 0, True)
    yield case(small(dtype, 6, 21), torch.tensor([30, 2, 7, 30, 2, 30]), 31, 7, False)


def embedding_gradient(gradient, indices, count, padding, by_frequency):
    return aten.embedding_dense_backward(
        gradient, indices, count, padding if padding < count else -1, by_frequency
    )


def repeat_cases(dtype):
    for shape, axis in [((3, 6), 1), ((6, 2, 40), 0)]:
        yield case(small(dtype, *shape), torch.tensor([2, 0, 1, 3]), axis)


def repeat_gradient(gradient, repeats, axis):
    x = gradient.narrow(axis, 0, len(repeats))
    return gradients(lambda x: x.repeat_interleave(repeats, axis), gradient, x)


def backward_cases(forward_cases):
    for number, call in enumerate(forward_cases):
        x, weight, _, *sliding, _ = call.arguments
        gradient = small(x.dtype, *in_doubles(convolution)(*call.arguments).shape, low=-1, high=1)
        yield case(
            gradient, x, weight, None, *sliding, MASKS[0 if number % 4 else number // 4 % 3], 0
        )


def convolution_gradients(gradient, x, weight, _sizes, *rest):
    *sliding, mask, math_type = rest
    bias = gradient.new_zeros(gradient.shape[1])
    return gradients(
        lambda *given: convolution(*given, *sliding, math_type),
        gradient,
        x,
        weight,
        bias,
        mask=mask,
    )


def depthwise_cases(dtype):
    for call in [
        convolved(dtype, (2, 3, 6, 40), (6, 1, 3, 2), 1, 1),
        convolved(dtype, (1, 3, 9, 9), (3, 1, 2, 2), 2, 0, 2),
    ]:
        x, weight, bias, stride, padding, dilation, *_ = call.arguments
        yield case(x, weight, list(weight.shape[2:]), bias, stride, padding, dilation, 0)


def depthwise(x, weight, _size, bias, *sliding):
    return functional.conv2d(x, weight, bias, *sliding[:3], x.shape[1])


def tbc_cases(dtype):
    return [
        case(small(dtype, 9, 2, 3), small(dtype, 3, 3, 40), small(dtype, 40), pad, 0)
        for pad in (0, 2)
    ]


def tbc_backward_cases(dtype):
    return [
        case(small(dtype, 7 + 2 * call.arguments[3], 2, 40), *call.arguments)
        for call in tbc_cases(dtype)
    ]


ENTRIES = [
    *(
        Entry(
            f"{name}Pad{axes}dBackward",
            INEXACT,
            in_doubles(partial(padding_gradient, mode)),
            partial(padding_cases, axes),
            large_padding_cases if axes == 2 else tuple,
            refusals=[refusal("`padding` has 1 values", padding=[1])],
        )
        for name, mode in [("Reflection", "reflect"), ("Replication", "replicate")]
        for axes in (1, 2, 3)
    ),
    Entry(
        "Im2colBackward",
        FLOATS,
        in_doubles(functional.fold),
        fold_cases,
        refusals=[refusal("expected 6 taps for each channel", stride=[2, 2])],
    ),
    Entry(
        "UnfoldGrad",
        FLOATS,
        in_doubles(aten.unfold_backward),
        unfold_cases,
        refusals=[refusal("`step` is 0", step=0), refusal("`size` is 10", size=10)],
    ),
    Entry(
        "EmbeddingDenseBackward",
        FLOATS,
        in_doubles(embedding_gradient),
        embedding_cases,
        faults=[refusal("is 6; expected 0 to 5", indices=torch.full((4, 5), 6))],
    ),
    Entry(
        "RepeatInterleaveGrad",
        FLOATS,
        in_doubles(repeat_gradient),
        repeat_cases,
        faults=[refusal("the sum of `repeats`", repeats=torch.ones(4, dtype=torch.int64))],
    ),
    Entry(
        "ConvolutionBackward",
        FLOATS,
        in_doubles(convolution_gradients),
        lambda dtype: backward_cases(convolution_cases(dtype)),
        lambda: backward_cases(large_convolutions()),
        refusals=[refusal("`gradOutput` is [2,4,6,7]; expected [2,4,4,5]", padding=[0])],
    ),
    Entry(
        "ConvDepthwise2d",
        FLOATS,
        in_doubles(depthwise),
        depthwise_cases,
        refusals=[refusal("`kernelSize` is [3,3]", kernelSize=[3, 3])],
    ),
    Entry("ConvTbc", FLOATS, in_doubles(lambda *given: torch.conv_tbc(*given[:4])), tbc_cases),
    Entry(
        "ConvTbcBackward",
        FLOATS,
        in_doubles(lambda *given: aten.conv_tbc_backward(*given[:5])),
        tbc_backward_cases,
    ),
]
