import math

import torch
from torch.nn import functional

from ..entry import Entry, Tolerance, case, refusal
from ..oracle import in_doubles
from ..values import FLOATS, integer, moderate, sample, small


def sides(padding):
    """PyTorch lists the last axis first."""
    pairs = list(zip(padding[::2], padding[1::2], strict=True))
    return [side for pair in reversed(pairs) for side in pair]


def convolution(x, weight, bias, stride, padding, dilation, transposed, extra, groups, _math):
    axes = x.ndim - 2
    if len(padding) == 2 * axes:
        x, padding = functional.pad(x, sides(padding)), [0]
    return torch.convolution(
        x, weight, bias, stride, padding, dilation, transposed, extra or [0], groups
    )


def convolved(dtype, images, filters, stride=1, padding=0, dilation=1, groups=1, extra=None):
    """With `extra`, it is transposed."""
    channels = filters[0] if extra is None else filters[1] * groups
    stride, padding, dilation = (
        x if isinstance(x, list) else [x] for x in (stride, padding, dilation)
    )
    bias = small(dtype, channels) if channels % 2 == 0 else None
    operands = small(dtype, *images), small(dtype, *filters), bias
    return case(*operands, stride, padding, dilation, extra is not None, extra, groups, 0)


def random_convolution(dtype, transposed):
    axes, groups = integer(1, 3), integer(1, 3)
    inputs, outputs = integer(1, 5), integer(1, 9)
    taps, stride, dilation = ([integer(1, 3) for _ in range(axes)] for _ in range(3))
    padding = [integer(0, 2) for _ in range(axes)]
    images = [integer(1, 2), groups * inputs, *(integer(7, 9 + 30 // axes**2) for _ in taps)]
    filters = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    extra = [integer(0, step - 1) for step in stride] if transposed else None
    return convolved(dtype, images, (*filters, *taps), stride, padding, dilation, groups, extra)


def wide_convolutions(dtype):
    """With channels enough to fill the lanes. Each reaches another of the CPU's methods."""
    # Winograd: on both axes, on either, in pieces, in groups and transposed.
    yield convolved(dtype, (2, 33, 9, 11), (34, 33, 3, 3), padding=[1, 0, 2, 1])
    yield convolved(dtype, (1, 45, 151), (50, 45, 3), padding=1)
    yield convolved(dtype, (1, 70, 20, 7), (66, 70, 7, 1), padding=[3, 0])
    yield convolved(dtype, (1, 33, 13, 12), (35, 33, 4, 7), padding=[1, 3])
    yield convolved(dtype, (1, 64, 9, 12), (64, 33, 3, 3), padding=[0, 2], groups=2, extra=[0])
    # Depthwise: by sweeps with each height of stack, and in the lanes.
    for rows, window, dilation in [
        (9, (3, 3), 1),
        (12, (5, 2), 1),
        (8, (7, 7), 1),
        (18, (2, 3), 2),
    ]:
        padding = [taps // 2 for taps in window]
        yield convolved(dtype, (1, 10, rows, 37), (10, 1, *window), 1, padding, dilation, 10)
    yield convolved(dtype, (3, 38, 7, 5), (38, 1, 3, 5), stride=2, padding=[1, 2], groups=38)
    # Plain products: for each image, in groups, and transposed.
    yield convolved(dtype, (3, 10, 17, 16), (12, 5, 1, 1), groups=2)
    yield convolved(dtype, (1, 9, 261), (9, 14, 1), extra=[0])
    # Few outputs; few inputs; and phases, of which some have no tap.
    yield convolved(dtype, (2, 42, 6, 9), (4, 21, 3, 3), padding=1, groups=2)
    yield convolved(dtype, (1, 19, 5, 6), (19, 3, 4, 3), stride=2, padding=1, extra=[1])
    yield convolved(dtype, (1, 2, 9, 41), (18, 2, 4, 4), stride=4, padding=2)
    yield convolved(dtype, (2, 9, 5, 33), (9, 18, 2, 3), [3, 2], 1, [1, 2], extra=[2, 1])


def convolution_cases(dtype):
    yield convolved(dtype, (2, 3, 6, 7), (4, 3, 3, 3), padding=1)
    yield convolved(dtype, (2, 20, 5, 9), (18, 20, 1, 1))
    yield convolved(dtype, (2, 6, 70), (6, 1, 4), groups=6)
    yield convolved(dtype, (1, 2, 5, 6), (3, 2, 2, 3), padding=[0, 2, 3, 1])
    yield convolved(dtype, (1, 2, 2), (2, 2, 3), padding=5)
    yield convolved(dtype, (3, 5, 6, 7), (70, 5, 3, 2), stride=[2, 1], padding=[1, 0, 2, 1])
    yield convolved(dtype, (2, 4, 9), (66, 2, 3), dilation=2, groups=2)
    yield convolved(dtype, (1, 70, 4, 3, 5), (33, 70, 2, 3, 2), padding=1)
    yield convolved(dtype, (2, 3, 5, 5), (32, 3, 1, 1), stride=2)
    yield convolved(dtype, (0, 2, 4, 4), (2, 2, 3, 3))
    yield convolved(dtype, (2, 3, 2), (3, 2, 40), stride=3, extra=[1])
    if dtype != torch.float64:
        yield from wide_convolutions(dtype)
    for _ in range(6):
        yield random_convolution(dtype, transposed=False)
        yield random_convolution(dtype, transposed=True)


def large_convolutions():
    yield convolved(torch.float32, (3, 32, 120, 131), (40, 32, 3, 3), padding=1)
    yield convolved(torch.float32, (2, 50, 60, 61), (50, 1, 3, 3), padding=1, groups=50)
    yield convolved(torch.float32, (9, 70, 7, 7), (130, 70, 3, 3), padding=1)
    yield convolved(torch.float16, (2, 3, 131, 140), (16, 3, 7, 7), stride=2, padding=3)
    yield convolved(torch.float32, (2, 20, 40, 40), (20, 30, 4, 4), stride=2, extra=[0])
    # Several slabs of input channels, a row in several pieces, and sums in several parts.
    yield convolved(torch.float32, (1, 270, 6, 7), (100, 270, 3, 3), padding=1)
    yield convolved(torch.bfloat16, (1, 9, 41, 300), (9, 1, 3, 3), padding=1, groups=9)
    yield convolved(torch.float32, (2, 20, 45, 47), (20, 1, 5, 5), 2, 2, groups=20)


# The images, the window, its stride and its padding.
WINDOWS = [
    ((2, 3, 6, 7), [2, 3], [2, 1], [1, 1]),
    ((3, 9, 70), [3], [2], [1]),
    ((1, 2, 8, 8), [3, 2], [], [0]),
    ((1, 2, 7, 7), [7], [1], [0]),
    ((1, 1, 5, 11), [1, 4], [3, 5], [0, 2]),
    ((0, 2, 4, 4), [2], [2], [0]),
    ((2, 2, 4, 9), [2, 3], [2, 3], [0]),
    ((1, 21, 5, 6), [3], [1], [1]),
]


def average_cases(dtype):
    for shape, *window in WINDOWS:
        for options in [(False, True, 0), (True, True, 0), (True, False, 0), (False, False, 5)]:
            yield case(small(dtype, *shape), *window, *options, 0)


def average_pool(x, size, stride, padding, ceil_mode, count_padding, divisor, _math):
    return functional.avg_pool2d(
        x, size, stride, padding, ceil_mode, count_padding, divisor or None
    )


def maximum_cases(dtype):
    for shape, size, stride, padding in WINDOWS:
        for ceil_mode in (0, 1):
            yield case(moderate(dtype, *shape), size, stride, 0, padding, [1], ceil_mode)
    yield case(moderate(dtype, 2, 9, 20), [2, 3], [1], 0, [1], [3, 2], 0)
    yield case(moderate(dtype, 1, 2, 6, 9), [3, 4], [2], 0, [0, 2, 1, 1], [1, 1], 0)


def max_pool(x, size, stride, _automatic, pads, dilations, ceil_mode):
    if len(pads) == 4:
        top, left, bottom, right = pads
        x, pads = functional.pad(x, (left, right, top, bottom), value=-math.inf), [0]
    return functional.max_pool2d(x, size, stride, pads, dilations, bool(ceil_mode))


def resizing_cases(dtype):
    for shape, size in [
        ((2, 3, 4, 5), [8, 10]),
        ((1, 2, 7, 70), [3, 131]),
        ((1, 2, 5, 9), [17, 4]),
        ((1, 1, 3, 3), [3, 9]),
        ((0, 2, 3, 3), [2, 2]),
    ]:
        yield case(sample(dtype, *shape), size)


def resized(x, size):
    """Only the places are PyTorch's, so that every bit is kept."""
    places = torch.arange(float(x.shape[2] * x.shape[3])).reshape(1, 1, *x.shape[2:])
    return x.flatten(2)[..., functional.interpolate(places, size)[0, 0].long()]


ENTRIES = [
    Entry(
        "Convolution",
        FLOATS,
        in_doubles(convolution),
        convolution_cases,
        large_convolutions,
        refusals=[
            refusal("does not suit 3 input channels in 2 groups", groups=2),
            refusal("`groups` is 0", groups=0),
            refusal("`bias` is [3]; expected [4]", bias=torch.ones(3)),
            refusal("`stride` is [0]", stride=[0]),
            refusal("`padding` has 3 values", padding=[1, 1, 1]),
            refusal("does not fit axis 2", dilation=[4]),
            refusal("window that is not empty", weight=torch.ones(4, 3, 0, 3)),
            refusal(
                "`outputPadding` is 1",
                weight=torch.ones(3, 4, 3, 3),
                transposed=True,
                outputPadding=[1],
            ),
        ],
    ),
    Entry(
        "AvgPool2d",
        FLOATS,
        in_doubles(average_pool),
        average_cases,
        lambda: [case(small(torch.float32, 4, 32, 70, 71), [3], [2], [1], False, False, 0, 0)],
        tolerance=Tolerance(1),
        refusals=[
            refusal("at most half of the window", padding=[2]),
            refusal("does not fit axis 2", kernelSize=[9, 3]),
            refusal("expected (C,H,W) or (N,C,H,W)", self=torch.ones(6, 7)),
        ],
    ),
    Entry(
        "MaxPool",
        FLOATS,
        max_pool,
        maximum_cases,
        lambda: [case(moderate(torch.float32, 4, 32, 70, 71), [3], [2], 0, [1], [1], 0)],
        refusals=[
            refusal("`autoPad` is 1", autoPad=1),
            refusal("`pads` has 3 values", pads=[1, 1, 1]),
            refusal("`kernelShape` is [0]", kernelShape=[0]),
        ],
    ),
    Entry(
        "UpsampleNearest2d",
        (torch.uint8, *FLOATS),
        resized,
        resizing_cases,
        refusals=[refusal("`outputSize` is [0,3]", outputSize=[0, 3])],
    ),
]
