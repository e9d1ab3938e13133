"""Device memory as PyTorch tensors, so that every contender works on the very same pages."""

import ctypes
import math
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any

import torch

from binding import HOME, Acl, Call, Descriptor


class Workspace(ExitStack):
    """Whatever is made here lasts until the workspace is left."""

    def __init__(self, acl: Acl) -> None:
        super().__init__()
        self.acl = acl
        self.native = ctypes.CDLL(str(HOME / "lib64" / "libfoothill_bench.so"))

    def empty(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        count = math.prod(shape)
        size = max(count, 1) * dtype.itemsize
        memory = (ctypes.c_char * size).from_address(self.enter_context(self.acl.memory(size)))
        # Written once, so that no contender pays for the first touch of a page.
        return torch.frombuffer(memory, dtype=dtype).zero_()[:count].reshape(shape)

    def holding(self, values: torch.Tensor) -> torch.Tensor:
        return self.empty(values.shape, values.dtype).copy_(values)

    def side_by_side(self, *values: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """One stretch of memory, and copies of the values in it, each aligned as an allocation."""
        sizes = [-(-tensor.nbytes // 512) * 512 for tensor in values]
        memory = self.empty([sum(sizes)], torch.uint8)
        return memory, [
            part[: tensor.nbytes].view(tensor.dtype).view(tensor.shape).copy_(tensor)
            for part, tensor in zip(memory.split_with_sizes(sizes), values, strict=True)
        ]

    def call(self, operator: str, arguments: Sequence[Any]) -> Call:
        def describe(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                return Descriptor(value.data_ptr(), value.dtype, value.shape, value.stride())
            return list(map(describe, value)) if isinstance(value, list) else value

        described = describe(list(arguments))
        return self.enter_context(closing(Call(self.acl, operator, described)))
