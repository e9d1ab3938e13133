"""Matrix products and convolutions. Elements are float32 unless a name says otherwise."""

from typing import Any

import numpy as np
import torch
from torch import bfloat16, float16, float32, int8

from .catalogue import Peer, workload
from .workloads import Builder, Shape, random

KEEP_TYPE = 0


def in_onednn(x: torch.Tensor, right: torch.Tensor, out: Any = None) -> Any:
    return torch.ops.mkldnn._linear_pointwise(x, right.T, None, "none", [], "")


def in_openblas(x: torch.Tensor, right: torch.Tensor, out: Any = None) -> Any:
    return torch.from_numpy(np.matmul(x.numpy(), right.numpy()))


def wrapped_product(x: torch.Tensor, right: torch.Tensor, out: Any = None) -> Any:
    """PyTorch's `matmul` crawls on INT8, and this is oneDNN's."""
    return torch._int_mm(x, right).to(int8)


def widened(multiply: Peer) -> Peer:
    return lambda x, right, out: out.copy_(multiply(x.float(), right.float()))


def matmul(
    rows: int,
    depth: int,
    columns: int,
    dtype: torch.dtype = float32,
    layout: str = "NT",
    batch: Shape = (),
) -> Builder:
    """In `layout`, T is for an operand that is stored transposed, as a linear layer's weight is."""
    shapes = [(rows, depth), (depth, columns)]

    def stored() -> list[torch.Tensor]:
        pair = [
            random((*batch, *(shape[::-1] if letter == "T" else shape)), dtype)
            for shape, letter in zip(shapes, layout, strict=True)
        ]
        # Without VNNI, oneDNN's sums of larger INT8 saturate.
        return [x // 2 for x in pair] if dtype == int8 else pair

    def on_operands(function: Peer) -> Peer:
        return lambda *pair, **out: function(
            *(x.mT if letter == "T" else x for x, letter in zip(pair, layout, strict=True)), **out
        )

    libraries: list[Peer] = [] if batch else [in_onednn]
    if dtype == int8:
        libraries = [lambda x, right, out: torch._int_mm(x, right)]
    elif dtype != float32:
        libraries = [widened(torch.matmul), widened(in_openblas), *map(widened, libraries)]
    return workload(
        "Matmul",
        stored,
        on_operands(lambda *pair: list(pair)),
        on_operands(wrapped_product if dtype == int8 else torch.matmul),
        on_operands(np.matmul) if dtype == float32 else None,
        error=(16 if dtype == float32 else 2) * (1 + depth // 8192) * (dtype != int8),
        after_outputs=[KEEP_TYPE],
        detours=[on_operands(way) for way in libraries],
    )


def quantised_row(depth: int, columns: int) -> Builder:
    return workload(
        "WeightQuantBatchMatmulV2",
        lambda: [
            random((1, depth), bfloat16),
            random((columns, depth), int8),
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


MATRICES: dict[str, Builder] = {
    "one-row: 4096x14336": matmul(1, 4096, 14336),
    "one-row: 768x3072, NN": matmul(1, 768, 3072, layout="NN"),
    "one-row: 4096x14336, f16": matmul(1, 4096, 14336, float16),
    "one-row: 4096x14336, NN, bf16": matmul(1, 4096, 14336, bfloat16, "NN"),
    "one-row: 576x49152, f16": matmul(1, 576, 49152, float16),
    "one-row: 4096x14336, int8": matmul(1, 4096, 14336, int8),
    "one-row: 4096x28672, bf16 by int8": quantised_row(4096, 28672),
    "float: 2048x2048x2048, NN": matmul(2048, 2048, 2048, layout="NN"),
    "float: 1021x1031x1033, NN": matmul(1021, 1031, 1033, layout="NN"),
    "float: 512x4096x4096": matmul(512, 4096, 4096),
    "float: 32x4096x4096": matmul(32, 4096, 4096),
    "float: 8x2048x5632, NN": matmul(8, 2048, 5632, layout="NN"),
    "float: 197x768x768": matmul(197, 768, 768),
    "float: 6400x96x384": matmul(6400, 96, 384),
    "float: 384x3000x1536, TN": matmul(384, 3000, 1536, layout="TN"),
    "float: 128x128x128, NN": matmul(128, 128, 128, layout="NN"),
    "float: 2x3000000x2, NN": matmul(2, 3000000, 2, layout="NN"),
    "float: 48 of 128x64x128": matmul(128, 64, 128, batch=[48]),
    "float: 2048 of 16x24x16, NN": matmul(16, 24, 16, layout="NN", batch=[2048]),
    "half: 512x4096x4096, bf16": matmul(512, 4096, 4096, bfloat16),
    "half: 1021x1031x1033, NN, bf16": matmul(1021, 1031, 1033, bfloat16, "NN"),
    "half: 768x768x3072, bf16": matmul(768, 768, 3072, bfloat16),
    "half: 16x4096x4096, bf16": matmul(16, 4096, 4096, bfloat16),
    "half: 768x1024x768, TN, bf16": matmul(768, 1024, 768, bfloat16, "TN"),
    "half: 48 of 128x64x128, bf16": matmul(128, 64, 128, bfloat16, batch=[48]),
    "half: 128x768x768, f16": matmul(128, 768, 768, float16),
    "half: 1024x1024x1024, NN, f16": matmul(1024, 1024, 1024, float16, "NN"),
    "int8: 1024x1024x1024, NN": matmul(1024, 1024, 1024, int8, "NN"),
    "int8: 512x4096x4096": matmul(512, 4096, 4096, int8),
    "int8: 32x4096x4096": matmul(32, 4096, 4096, int8),
    "int8: 197x771x1000": matmul(197, 771, 1000, int8),
}

CONVOLUTIONS: dict[str, Builder] = {
    "convolution: 8x3x224x224 to 64, k7 s2": convolution((8, 3, 224, 224), 64, 7, 2),
    "convolution: 8x64x56x56 to 64, k3": convolution((8, 64, 56, 56), 64, 3),
    "convolution: 8x128x28x28 to 256, k3 s2": convolution((8, 128, 28, 28), 256, 3, 2),
    "convolution: 8x256x14x14 to 256, k3": convolution((8, 256, 14, 14), 256, 3),
    "convolution: 8x512x7x7 to 512, k3": convolution((8, 512, 7, 7), 512, 3),
    "convolution: 8x256x56x56 to 64, k1": convolution((8, 256, 56, 56), 64, 1),
    "convolution: 8x96x56x56, depthwise k3": convolution((8, 96, 56, 56), 96, 3, groups=96),
}
