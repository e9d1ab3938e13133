"""Matrix products and convolutions. Elements are float32 unless a name says otherwise."""

from typing import Any

import numpy as np
import torch
from torch import bfloat16, float16, float32

from .catalogue import workload
from .workloads import Builder, Shape, random

KEEP_TYPE = 0


def matmul(rows: int, depth: int, columns: int, dtype: torch.dtype, linear: bool = True) -> Builder:
    """A linear layer stores its weight transposed. NumPy has fast products for float32 alone."""

    def right(weight: Any) -> Any:
        return weight.T if linear else weight

    stored = (columns, depth) if linear else (depth, columns)
    return workload(
        "Mm",
        lambda: [random((rows, depth), dtype), random(stored, dtype)],
        lambda x, weight: [x, right(weight)],
        lambda x, weight, out=None: torch.mm(x, right(weight), out=out),
        (lambda x, weight, out: np.matmul(x, right(weight), out=out)) if dtype == float32 else None,
        error=16 if dtype == float32 else 2,
        after_outputs=[KEEP_TYPE],
    )


def quantised_row(depth: int, columns: int) -> Builder:
    return workload(
        "WeightQuantBatchMatmulV2",
        lambda: [
            random((1, depth), bfloat16),
            random((columns, depth), torch.int8),
            random([columns], bfloat16),
        ],
        lambda x, weight, scales: [x, weight.T, scales, None, None, None, None, 0],
        lambda *operands, out=None: torch.ops.aten._weight_int8pack_mm(*operands),
        None,
        error=2,
    )


def convolution(
    images: Shape, channels: int, size: int, stride: int = 1, groups: int = 1
) -> Builder:
    filters = (channels, images[1] // groups, size, size)
    padding = size // 2
    return workload(
        "Convolution",
        lambda: [random(shape, float32) for shape in (images, filters, [channels])],
        lambda *operands: [*operands, [stride], [padding], [1], False, [0], groups],
        lambda x, weight, bias, out=None: torch.conv2d(x, weight, bias, stride, padding, 1, groups),
        None,
        error=32,
        after_outputs=[KEEP_TYPE],
    )


CASES: dict[str, Builder] = {
    "one-row: 4096x14336": matmul(1, 4096, 14336, float32),
    "one-row: 4096x14336, f16": matmul(1, 4096, 14336, float16),
    "one-row: 4096x14336 by rows, bf16": matmul(1, 4096, 14336, bfloat16, linear=False),
    "one-row: 576x49152, f16": matmul(1, 576, 49152, float16),
    "one-row: 4096x28672, int8": quantised_row(4096, 28672),
    "matmul: 2048x2048x2048": matmul(2048, 2048, 2048, float32, linear=False),
    "matmul: 1021x1031x1033": matmul(1021, 1031, 1033, float32, linear=False),
    "matmul: 512x4096x4096, linear": matmul(512, 4096, 4096, float32),
    "matmul: 32x4096x4096, linear": matmul(32, 4096, 4096, float32),
    "matmul: 128x768x768, linear, f16": matmul(128, 768, 768, float16),
    "matmul: 512x4096x4096, linear, bf16": matmul(512, 4096, 4096, bfloat16),
    "convolution: 8x3x224x224 to 64, k7 s2": convolution((8, 3, 224, 224), 64, 7, 2),
    "convolution: 8x64x56x56 to 64, k3": convolution((8, 64, 56, 56), 64, 3),
    "convolution: 8x128x28x28 to 256, k3 s2": convolution((8, 128, 28, 28), 256, 3, 2),
    "convolution: 8x256x14x14 to 256, k3": convolution((8, 256, 14, 14), 256, 3),
    "convolution: 8x512x7x7 to 512, k3": convolution((8, 512, 7, 7), 512, 3),
    "convolution: 8x256x56x56 to 64, k1": convolution((8, 256, 56, 56), 64, 1),
    "convolution: 8x96x56x56, depthwise k3": convolution((8, 96, 56, 56), 96, 3, groups=96),
}
