from functools import partial

import torch
from torch.nn import functional

from ..entry import Entry, Tolerance, case, refusal
from ..oracle import gradients, in_doubles
from ..values import FLOATS, INTEGERS, finite, small, with_specials
from .images import WINDOWS, average_cases, average_pool

aten = torch.ops.aten
CLOSE = Tolerance(4, floor=4)
VOLUMES = [
    ((2, 3, 4, 5, 6), [2, 3, 2], [1, 2, 2], [1, 1, 0]),
    ((2, 5, 5, 40), [3], [], [1]),
    ((1, 5, 4, 7), [2], [2], [0]),
]
SIZES = {
    2: [
        ((2, 3, 7, 9), [3, 4]),
        ((3, 8, 40), [2, 5]),
        ((1, 2, 3, 4), [5, 1]),
        ((0, 2, 3, 3), [2, 2]),
        ((2, 11, 5, 6), [1, 1]),
    ],
    3: [((2, 2, 5, 4, 7), [2, 3, 4]), ((3, 4, 6, 8), [1, 3, 2])],
}


def tied(dtype, *shape):
    return with_specials(small(dtype, *shape))


def volume_cases(dtype):
    for shape, *window in VOLUMES:
        for options in [(False, True, 0), (True, True, 0), (True, False, 0), (False, False, 5)]:
            yield case(small(dtype, *shape), *window, *options)


def average_volumes(x, *window):
    return functional.avg_pool3d(x, *window[:-1], window[-1] or None)


def maximum_cases(windows, dtype):
    for shape, *window in windows:
        for ceil_mode in (False, True):
            yield case(tied(dtype, *shape), *window, [1], ceil_mode)
    yield case(tied(dtype, *windows[0][0]), [2], [1], [1], [2], False)


def adaptive_cases(axes, make, dtype):
    return [case(make(dtype, *shape), size) for shape, size in SIZES[axes]]


def averaging(name, function, cases, passed=slice(1, None)):
    """The operator, unless it has an entry elsewhere, and its gradient."""

    def backward_cases(dtype):
        for call in cases(dtype):
            shape = in_doubles(function)(*call.arguments).shape
            yield case(
                finite(dtype, *shape),
                call.arguments[0],
                *call.arguments[passed],
                rest=call.arguments[1:],
            )

    def backward(gradient, x, *_, rest):
        return gradients(lambda x: function(x, *rest), gradient, x)

    if name != "AvgPool2d":
        yield Entry(name, FLOATS, in_doubles(function), cases, tolerance=CLOSE)
    yield Entry(
        f"{name}Backward",
        FLOATS,
        in_doubles(backward),
        backward_cases,
        tolerance=CLOSE,
    )


def maximising(name, function, cases, passed=slice(1, None), large_cases=tuple):
    def backward_cases(dtype):
        for call in cases(dtype):
            values, places = in_doubles(function)(*call.arguments)
            yield case(
                small(dtype, *values.shape),
                call.arguments[0],
                places,
                *call.arguments[passed],
                rest=call.arguments[1:],
            )

    def backward(gradient, x, *_, rest):
        return gradients(lambda x: function(x, *rest)[0], gradient, x)

    first = next(iter(backward_cases(torch.float32))).arguments
    yield Entry(name, FLOATS, in_doubles(function), cases, large_cases)
    yield Entry(
        f"{name}Backward",
        FLOATS,
        in_doubles(backward),
        backward_cases,
        faults=[refusal("is -1; expected 0 to", indices=torch.full_like(first[2], -1))],
    )


def large_maximum_cases():
    yield case(tied(torch.float32, 4, 32, 70, 71), [3], [2], [1], [1], False)
    yield case(tied(torch.bfloat16, 1, 23, 37, 301), [2, 3], [1, 2], [1], [3, 2], True)
    # Too large a window for a box.
    yield case(tied(torch.float16, 1, 17, 101, 103), [99], [2], [0], [1], False)


def masked(x, *window):
    return aten.max_pool2d_with_indices(x, *window)[0], torch.empty(0, dtype=torch.int8)


def masked_backward_cases(dtype):
    for call in maximum_cases(WINDOWS, dtype):
        values, mask = in_doubles(masked)(*call.arguments)
        yield case(small(dtype, *values.shape), call.arguments[0], mask, *call.arguments[1:])


def masked_backward(gradient, x, _mask, *window):
    return gradients(lambda x: masked(x, *window)[0], gradient, x)


def unpooling_cases(axes, dtype):
    for shape in [(2, 3, 4, 6, 8)[: 2 + axes], (3, 2, 4, 70)[: 1 + axes]]:
        pool = functional.max_pool2d if axes == 2 else functional.max_pool3d
        values, places = pool(finite(torch.float32, *shape), 2, return_indices=True)
        if not dtype.is_floating_point:
            values = finite(dtype, *values.shape)
        yield case(
            values.to(dtype), places, list(shape[-axes:]), *[[2] * 3, [0] * 3][: 2 * (axes - 2)]
        )


def unpooling(axes, function):
    first = next(unpooling_cases(axes, torch.float32)).arguments
    return Entry(
        f"MaxUnpool{axes}d",
        (*INTEGERS, *FLOATS),
        lambda x, *rest: function(x.double(), *rest).to(x.dtype),
        partial(unpooling_cases, axes),
        faults=[refusal("is 999; expected 0 to", indices=torch.full_like(first[1], 999))],
    )


NONE = slice(0, 0)

ENTRIES = [
    *averaging("AvgPool2d", average_pool, average_cases),
    *averaging("AvgPool3d", average_volumes, volume_cases),
    *averaging(
        "AdaptiveAvgPool2d", aten._adaptive_avg_pool2d, partial(adaptive_cases, 2, small), NONE
    ),
    *averaging(
        "AdaptiveAvgPool3d", aten._adaptive_avg_pool3d, partial(adaptive_cases, 3, small), NONE
    ),
    *maximising(
        "MaxPool2dWithIndices",
        aten.max_pool2d_with_indices,
        partial(maximum_cases, WINDOWS),
        large_cases=large_maximum_cases,
    ),
    *maximising(
        "MaxPool3dWithArgmax", aten.max_pool3d_with_indices, partial(maximum_cases, VOLUMES)
    ),
    *maximising(
        "AdaptiveMaxPool2d", aten.adaptive_max_pool2d, partial(adaptive_cases, 2, tied), NONE
    ),
    *maximising(
        "AdaptiveMaxPool3d", aten.adaptive_max_pool3d, partial(adaptive_cases, 3, tied), NONE
    ),
    Entry(
        "MaxPool2dWithMask",
        FLOATS,
        in_doubles(masked),
        partial(maximum_cases, WINDOWS),
    ),
    Entry(
        "MaxPool2dWithMaskBackward",
        FLOATS,
        in_doubles(masked_backward),
        masked_backward_cases,
    ),
    unpooling(2, aten.max_unpool2d),
    unpooling(3, aten.max_unpool3d),
]
