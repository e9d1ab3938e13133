"""The cases. Elements are float32 unless a name says otherwise; i+c is inverse and counts."""

from collections.abc import Callable

import torch
from torch import bfloat16, float16, float32, float64, int8, int16, int32, int64, uint8

from .workloads import Builder, amin, flatten, im2col, logical_not, unique

K, M = 1 << 10, 1 << 20
SQUARE = (4096, 4096)
ODD = (4099, 4093)


def to_nhwc(x: torch.Tensor) -> torch.Tensor:
    return x.permute(0, 2, 3, 1)


def to_nchw(x: torch.Tensor) -> torch.Tensor:
    return x.permute(0, 3, 1, 2)


ROUND: dict[str, Builder] = {
    "im2col 8x64x56x56 k3 p1": im2col((8, 64, 56, 56), 3, padding=1),
    "im2col 8x64x56x56 k3 p1, f16": im2col((8, 64, 56, 56), 3, padding=1, dtype=float16),
    "im2col 8x3x224x224 k7 s2 p3": im2col((8, 3, 224, 224), 7, padding=3, stride=2),
    "im2col 8x3x224x224 k16 s16": im2col((8, 3, 224, 224), 16, stride=16),
    "im2col 8x64x56x56 k3 d2 p2": im2col((8, 64, 56, 56), 3, dilation=2, padding=2),
    "im2col 8x256x14x14 k3 p1": im2col((8, 256, 14, 14), 3, padding=1),
    "flatten contiguous 16M": flatten(SQUARE),
    "flatten contiguous 1M": flatten((K, K)),
    "flatten 32x64x56x56 to NHWC": flatten((32, 64, 56, 56), select=to_nhwc),
    "flatten 32x64x56x56 to NHWC, f16": flatten((32, 64, 56, 56), float16, to_nhwc),
    "flatten transposed 4096x4096": flatten(SQUARE, select=torch.t),
    "amin 4096x4096, all": amin(SQUARE, [0, 1]),
    "amin 4096x4096, last axis": amin(SQUARE, [1]),
    "amin 4096x4096, last axis, NaNs": amin(SQUARE, [1], nans=2000),
    "amin 1024x1024, last axis": amin((K, K), [1]),
    "amin 4096x4096, first axis": amin(SQUARE, [0]),
    "amin 64x256x1024, middle axis": amin((64, 256, K), [1]),
    "amin 64x256x1024, axes 0 and 2": amin((64, 256, K), [0, 2]),
    "amin 4Mx4, last axis": amin((4 * M, 4), [1]),
    "amin 1Mx16, last axis": amin((M, 16), [1]),
    "amin 4096x4096, last axis, f16": amin(SQUARE, [1], float16),
    "amin 4096x4096, last axis, bf16": amin(SQUARE, [1], bfloat16),
    "amin 4096x4096, last axis, int8": amin(SQUARE, [1], int8),
    "amin 4096x4096, last axis, int64": amin(SQUARE, [1], int64),
    "logical_not 16M bool": logical_not([16 * M], torch.bool),
    "logical_not 1M bool": logical_not([M], torch.bool),
    "logical_not 16M f32 to bool": logical_not([16 * M], float32),
    "logical_not 16M f16 to bool": logical_not([16 * M], float16),
    "logical_not 8M, stride 2": logical_not([16 * M], float32, select=lambda x: x[::2]),
    "unique 16M int32, run 2": unique([16 * M], 2, int32),
    "unique 16M int32, run 1000": unique([16 * M], 1000, int32),
    "unique 16M int32, run 2, i+c": unique([16 * M], 2, int32, indices=True),
    "unique 16M int64, run 1000, i+c": unique([16 * M], 1000, int64, indices=True),
    "unique 16M int64, run 2": unique([16 * M], 2, int64),
    "unique 16M f32, run 2, i+c": unique([16 * M], 2, float32, indices=True),
    "unique 256Kx64 dim 0, run 2, i+c": unique([256 * K, 64], 2, float32, indices=True),
}

AWKWARD: dict[str, Builder] = {
    "im2col 7x61x55x57 k3 p1": im2col((7, 61, 55, 57), 3, padding=1),
    "im2col 31x509x7x7 k3 p1": im2col((31, 509, 7, 7), 3, padding=1),
    "im2col 1x3x1081x1919 k3 p1, uint8": im2col((1, 3, 1081, 1919), 3, padding=1, dtype=uint8),
    "im2col 5x3x227x227 k11 s4 p2": im2col((5, 3, 227, 227), 11, padding=2, stride=4),
    "im2col 9x3x518x518 k14 s14, bf16": im2col((9, 3, 518, 518), 14, stride=14, dtype=bfloat16),
    "im2col 3x37x65x67 k5 s3 p2, f64": im2col(
        (3, 37, 65, 67), 5, padding=2, stride=3, dtype=float64
    ),
    "im2col 7x29x31x67 NHWC k3 p1": im2col((7, 29, 31, 67), 3, padding=1, select=to_nchw),
    "im2col 7x509x13x14 k3 s2 p1, f16": im2col(
        (7, 509, 13, 14), 3, padding=1, stride=2, dtype=float16
    ),
    "im2col 3x61x53x54 k2 s2": im2col((3, 61, 53, 54), 2, stride=2),
    "im2col 5x29x57x58 k4 s4, uint8": im2col((5, 29, 57, 58), 4, stride=4, dtype=uint8),
    "flatten 4099x4093, unaligned": flatten(ODD, select=lambda x: x[1:]),
    "flatten transposed 4099x4093": flatten(ODD, select=torch.t),
    "flatten transposed 5003x4999, int8": flatten((5003, 4999), int8, torch.t),
    "flatten transposed 701x709, int64": flatten((701, 709), int64, torch.t),
    "flatten 3x1081x1919x3 to NCHW, uint8": flatten((3, 1081, 1919, 3), uint8, to_nchw),
    "flatten 31x3x227x227 to NHWC": flatten((31, 3, 227, 227), select=to_nhwc),
    "flatten 7 of 1000003x9 columns, f16": flatten((1000003, 9), float16, lambda x: x[:, 1:8]),
    "flatten 13x509x11x61, swap 1 and 2": flatten(
        (13, 509, 11, 61), select=lambda x: x.transpose(1, 2)
    ),
    "flatten 1087x43x191, swap 0 and 1": flatten(
        (1087, 43, 191), select=lambda x: x.transpose(0, 1)
    ),
    "amin 38993x513, last axis, int16": amin((38993, 513), [1], int16),
    "amin 4099x4093, last axis": amin(ODD, [1]),
    "amin 4099x4093, first axis, f16": amin(ODD, [0], float16),
    "amin 5000011x3, last axis": amin((5000011, 3), [1]),
    "amin 5000011x3, first axis": amin((5000011, 3), [0]),
    "amin 2000003x7, last axis, uint8": amin((2000003, 7), [1], uint8),
    "amin 250007x37, last axis, f64": amin((250007, 37), [1], float64),
    "amin 3x5000011, first axis, int32": amin((3, 5000011), [0], int32),
    "amin 40009x19x21, middle axis, int16": amin((40009, 19, 21), [1], int16),
    "amin 4099x4093 stride 3, last axis": amin(ODD, [1], select=lambda x: x[:, ::3]),
    "amin 1021x1031, last axis, bool": amin((1021, 1031), [1], torch.bool),
    "logical_not 25000009 int8 to int8": logical_not([25000009], int8, int8),
    "logical_not 5000011 f64 to bool": logical_not([5000011], float64),
    "logical_not 9000011 bool to f32": logical_not([9000011], torch.bool, float32),
    "logical_not 100003 bf16 to bool": logical_not([100003], bfloat16),
    "logical_not transposed 3001x2999, int32": logical_not((3001, 2999), int32, select=torch.t),
    "unique 30000001 uint8, run 3": unique([30000001], 3, uint8),
    "unique 9000011 f16, run 17, i+c": unique([9000011], 17, float16, indices=True),
    "unique 5000011 f64, no repeats": unique([5000011], 1, float64),
    "unique 100003 int16, run 5, i+c": unique([100003], 5, int16, indices=True),
    "unique 1500007 int16, run 1.1": unique([1500007], 1.1, int16),
    "unique 30011 int32, run 12, i+c": unique([30011], 12, int32, indices=True),
    "unique 300007x3 dim 0, run 2, i+c": unique([300007, 3], 2, int32, indices=True),
    "unique 61x100003 dim 1, run 3": unique([61, 100003], 3, float32, dim=1),
}

# 64 elements each.
SMALL: dict[str, Builder] = {
    "im2col 1x1x8x8 k3 p1": im2col((1, 1, 8, 8), 3, padding=1),
    "flatten 8x8": flatten((8, 8)),
    "amin 8x8, last axis": amin((8, 8), [1]),
    "logical_not 64 f32 to bool": logical_not([64], float32),
    "unique 64 int32, run 2, i+c": unique([64], 2, int32, indices=True),
}

# Each takes a factor for its size.
SCALED: dict[str, Callable[[int], Builder]] = {
    "im2col 8x64x56x56 k3 p1": lambda n: im2col((8 * n, 64, 56, 56), 3, padding=1),
    "flatten transposed 4096x4096": lambda n: flatten((4096 * n, 4096), select=torch.t),
    "amin 4096x4096, first axis, int64": lambda n: amin((4096 * n, 4096), [0], int64),
    "logical_not 16M f32 to bool": lambda n: logical_not([16 * M * n], float32),
    "unique 16M int32, run 2, i+c": lambda n: unique([16 * M * n], 2, int32, indices=True),
    "unique 256Kx64 dim 0, run 2": lambda n: unique([256 * K * n, 64], 2, float32),
}
