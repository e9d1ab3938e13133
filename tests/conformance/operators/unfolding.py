import math

import torch

from ..entry import Entry, case, refusal
from ..values import (
    COMPLEX,
    FLOATS,
    REAL,
    WIDE_UNSIGNED,
    bits,
    broadcast_along,
    integer,
    random_shape,
    sample,
)

FLATTEN_TYPES = tuple(dtype for dtype in (*REAL, *WIDE_UNSIGNED) if dtype != torch.float64)


def flatten(x, axis):
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def flatten_cases(dtype):
    for axis in range(-3, 3):
        yield case(sample(dtype, 3, 4, 5), axis)
    for shape, axis in [
        ((), 0),
        ((), -1),
        ((7,), 0),
        ((7,), -1),
        ((0,), 0),
        ((2, 0, 3), 1),
        ((2, 0, 3), 2),
        ((2,) * 8, 7),
    ]:
        yield case(sample(dtype, *shape), axis)
    for narrow in (2, 3, 4, 5, 8, 17):
        yield case(sample(dtype, 131, narrow), 1)
        yield case(sample(dtype, narrow, 131), 1)
    for axis in range(3):
        yield case(broadcast_along(sample(dtype, 5, 6, 70), axis), 1)
    for _ in range(12):
        shape = random_shape()
        yield case(sample(dtype, *shape), integer(0, len(shape) - 1))


def large_flatten_cases():
    yield case(sample(torch.uint8, 5101, 4999), 1)
    yield case(sample(torch.float16, 31, 61, 73, 71), 2)
    yield case(sample(torch.float32, 2048, 2560), 0)
    yield case(sample(torch.float32, 3, 100003), 1)
    yield case(sample(torch.int64, 515, 5, 103), -1)


IM2COL_TYPES = (*REAL, *WIDE_UNSIGNED, torch.complex32, torch.complex64)


def im2col(x, kernel, dilation, padding, stride):
    """PyTorch unfolds the elements' positions, which serves for the types and sizes it lacks."""
    *batch, channels, height, width = x.shape
    positions = torch.arange(1, height * width + 1, dtype=torch.float64).reshape(
        1, 1, height, width
    )
    margins = (padding[1], padding[1], padding[0], padding[0])
    padded = (
        torch.nn.functional.pad(positions, margins)
        if height * width
        else torch.zeros(1, 1, height + 2 * padding[0], width + 2 * padding[1])
    )
    taken = torch.nn.functional.unfold(padded, kernel, dilation, 0, stride)[0].long()
    planes = torch.nn.functional.pad(bits(x).reshape(*batch, channels, height * width), (1, 0))
    return (
        planes[..., taken].reshape(*batch, channels * taken.shape[0], taken.shape[1]).view(x.dtype)
    )


def window(x, kernel, dilation=1, padding=0, stride=1, out_type=None):
    pairs = [
        [value, value] if isinstance(value, int) else list(value)
        for value in (kernel, dilation, padding, stride)
    ]
    return case(x, *pairs, out_type=out_type)


def random_window(dtype):
    kernel, dilation, stride = ([integer(1, most), integer(1, most)] for most in (4, 3, 5))
    padding = [integer(0, 3), integer(0, 3)]
    least = [
        max(1, d * (k - 1) + 1 - 2 * p) for k, d, p in zip(kernel, dilation, padding, strict=True)
    ]
    image = sample(
        dtype, integer(1, 3), integer(1, 4), least[0] + integer(0, 9), least[1] + integer(0, 80)
    )
    return window(image, kernel, dilation, padding, stride)


def rank_of_category(dtype):
    return 3 if dtype in COMPLEX else 2 if dtype in FLOATS else int(dtype != torch.bool)


def im2col_cases(dtype):
    yield window(sample(dtype, 2, 3, 9, 11), 3, padding=1)
    yield window(sample(dtype, 2, 2, 3), 2, padding=1, stride=2)
    yield window(sample(dtype, 1, 2, 32, 48), 16, stride=16)
    yield window(sample(dtype, 2, 2, 15, 23), (2, 3), stride=(2, 3))
    yield window(sample(dtype, 3, 7, 6, 9), 3, dilation=(2, 1), padding=1, stride=2)
    yield window(sample(dtype, 2, 3, 9, 53), 2, stride=2)
    yield window(sample(dtype, 2, 3, 5, 9), 1, stride=(2, 1))
    yield window(sample(dtype, 2, 5, 4), (5, 4))
    yield window(sample(dtype, 1, 1, 1), 3, padding=2)
    yield window(sample(dtype, 2, 3, 3), 1, padding=2, stride=6)
    yield window(
        sample(dtype, 2, 2, 5, 7), (2, 3), dilation=(90, 70), padding=(95, 88), stride=(47, 29)
    )
    yield window(sample(dtype, 2, 4, 4), (1, 2), dilation=(2**31, 1), stride=(1, 2**31))
    for empty in [(0, 2, 4, 4), (2, 0, 4, 4), (2, 2, 0, 4), (2, 4, 0)]:
        yield window(sample(dtype, *empty), 2, padding=1)
    for axis in range(4):
        yield window(broadcast_along(sample(dtype, 2, 3, 6, 20), axis), 3, padding=1)
    for out_type in IM2COL_TYPES:
        if rank_of_category(out_type) >= rank_of_category(dtype):
            yield window(sample(dtype, 2, 5, 19, specials=0.3), 2, padding=1, out_type=out_type)
    for _ in range(10):
        yield random_window(dtype)


def large_im2col_cases():
    yield window(sample(torch.float32, 7, 61, 55, 57), 3, padding=1)
    yield window(sample(torch.float16, 70, 131, 13, 15), 3, padding=1, out_type=torch.float32)
    yield window(sample(torch.float32, 5, 3, 225, 223), 7, padding=3, stride=2)
    yield window(sample(torch.uint8, 1, 2, 1081, 1919), 3, dilation=2, padding=(3, 1))
    yield window(sample(torch.int16, 2, 2, 300007), (2, 5), padding=(1, 2), stride=(1, 3))
    yield window(sample(torch.int64, 8, 3, 126, 140), 14, stride=14)
    yield window(sample(torch.float16, 1, 3, 901, 225), 16, stride=16)
    yield window(sample(torch.float32, 9, 131, 13, 14), 3, padding=1, stride=2)
    yield window(sample(torch.float32, 1, 60001, 2), (60000, 2), padding=(1, 1))
    yield window(sample(torch.int16, 300, 3, 1), (3, 1), dilation=(9000, 1), padding=(9000, 0))
    yield window(sample(torch.float32, 1, 40, 3000), 2, padding=(90, 1), stride=(3, 1))


def refused_window(message, shape=(1, 2, 4, 4), out=(1, 8, 9), out_type=torch.float32, **changes):
    arrays = {"kernel": [2, 2], "dilation": [1, 1], "padding": [0, 0], "stride": [1, 1]} | changes
    return refusal(message, torch.ones(shape), *arrays.values(), torch.ones(out, dtype=out_type))


def im2col_refusals():
    yield refused_window("`self` is [4,4]; expected (C,H,W) or (N,C,H,W)", shape=(4, 4))
    yield refused_window("expected (C,H,W) or (N,C,H,W)", shape=(1, 1, 2, 4, 4))
    yield refused_window("`out` is [1,8,4]; expected [1,8,9]", out=(1, 8, 4))
    yield refused_window("`out` is [8,9]; expected [1,8,9]", out=(8, 9))
    yield refused_window("cannot hold a result of type FLOAT", out_type=torch.int32)
    yield refused_window("does not fit axis 2", kernel=[5, 2])
    yield refused_window("does not fit axis 3", dilation=[1, 4], stride=[1, 9])
    yield refused_window("does not fit axis 2", shape=(1, 2, 0, 4))
    yield refused_window("does not fit axis 2", kernel=[2**48, 2], dilation=[2**48, 1])
    yield refused_window("overflows", padding=[2**48, 2**48])
    for key in ("kernel", "dilation", "padding", "stride"):
        name = "kernelSize" if key == "kernel" else key
        for length in (0, 1, 3):
            yield refused_window(f"`{name}` has {length} values", **{key: [1] * length})
        for value in (-1 if key == "padding" else 0, -(2**63), 2**62, 2**63 - 1):
            yield refused_window(f"`{name}` is [1,{value}]", **{key: [1, value]})
            yield refused_window(f"`{name}` is [{value},1]", **{key: [value, 1]})


ENTRIES = [
    Entry(
        "Flatten",
        FLATTEN_TYPES,
        oracle=lambda x, axis: flatten(bits(x), axis).view(x.dtype),
        cases=flatten_cases,
        large_cases=large_flatten_cases,
        keeps_bits=True,
        exhaustive=True,
        portable_bits=True,
        takes_every_type=True,
        refusals=[
            refusal(
                "`out` is FLOAT16; expected FLOAT", torch.ones(2, 3), 1, torch.ones(2, 3).half()
            ),
            refusal("`axis` names axis 2; expected -2 to 1", torch.ones(2, 3), 2, torch.ones(6, 1)),
            refusal("`axis` names axis -3", torch.ones(2, 3), -3, torch.ones(1, 6)),
            refusal("`axis` names axis 1", torch.ones(3), 1, torch.ones(3, 1)),
            refusal("`axis` names axis 1", torch.ones(()), 1, torch.ones(1, 1)),
            refusal("`axis` names axis", torch.ones(2, 3), -(2**63), torch.ones(1, 6)),
            refusal("`out` is [3,2]; expected [2,3]", torch.ones(2, 3), 1, torch.ones(3, 2)),
            refusal("`out` is [6]; expected [1,6]", torch.ones(2, 3), 0, torch.ones(6)),
        ],
    ),
    Entry(
        "Im2col",
        IM2COL_TYPES,
        oracle=im2col,
        cases=im2col_cases,
        large_cases=large_im2col_cases,
        keeps_bits=True,
        exhaustive=True,
        portable_bits=True,
        takes_every_type=True,
        refusals=list(im2col_refusals()),
    ),
]
