"""Element types, and seeded tensors that are rich in the values that go wrong."""

import math

import torch

SIGNED = (torch.int8, torch.int16, torch.int32, torch.int64)
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
COMPLEX = (torch.complex32, torch.complex64, torch.complex128)
REAL = (torch.bool, torch.uint8, *SIGNED, *FLOATS)
EVERY_TYPE = (*REAL, *WIDE_UNSIGNED, *COMPLEX)
INTEGERS = (torch.uint8, *SIGNED, *WIDE_UNSIGNED)
ORDERED = (*REAL, *WIDE_UNSIGNED)
INEXACT = (*FLOATS, *COMPLEX)
NUMBERS = (*INTEGERS, *INEXACT)

BIT_TYPES = {dtype.itemsize: dtype for dtype in (*SIGNED, torch.complex128)}


def bits(tensor):
    """The same memory as a type that PyTorch indexes and copies without changing a bit."""
    return tensor.view(BIT_TYPES[tensor.dtype.itemsize])


def truth(tensor):
    """PyTorch itself takes no BOOL byte but 0 and 1."""
    return bits(tensor) != 0 if tensor.dtype == torch.bool else tensor


def from_bytes(values, dtype):
    return torch.tensor(values, dtype=torch.uint8).view(dtype)


def special_values(dtype):
    if dtype == torch.bool:
        return from_bytes([0, 1, 2, 128, 255], dtype)
    if not dtype.is_floating_point:
        signed = torch.iinfo(BIT_TYPES[dtype.itemsize])
        values = [0, 1, -1, signed.min, signed.max, signed.max - 1, 1 << (signed.bits // 2)]
        return torch.tensor(values, dtype=BIT_TYPES[dtype.itemsize]).view(dtype)
    info = torch.finfo(dtype)
    magnitudes = [0.0, info.tiny * info.eps, info.tiny, 1.0, info.max, math.inf, math.nan]
    positive = bits(torch.tensor(magnitudes, dtype=torch.float64).to(dtype))
    # The NaNs next to infinity and farthest from it.
    nans = torch.stack(
        [positive[5] + 1, torch.tensor(torch.iinfo(positive.dtype).max).to(positive.dtype)]
    )
    positive = torch.cat([positive, nans])
    return torch.cat([positive, positive | torch.iinfo(positive.dtype).min]).view(dtype)


def sample(dtype, *shape, specials=0.1):
    """Random elements, of which about the share `specials` are special values."""
    if dtype.is_complex:
        return torch.view_as_complex(sample(dtype.to_real(), *shape, 2, specials=specials))
    count = math.prod(shape)
    if dtype.is_floating_point:
        values = (torch.randn(count, dtype=torch.float64) * 50).to(dtype)
    else:
        values = (
            torch.randint(0, 256, (count * dtype.itemsize,), dtype=torch.uint8).view(dtype)
            if count
            else torch.empty(0, dtype=dtype)
        )
    pool = bits(special_values(dtype))
    places = torch.randint(max(count, 1), (math.floor(count * specials + torch.rand(()).item()),))
    bits(values)[places] = pool[torch.randint(len(pool), places.shape)]
    return values.reshape(shape)


def is_inexact(dtype):
    return dtype.is_floating_point or dtype.is_complex


def extreme(dtype, *shape):
    """Any values that PyTorch can judge. It has no order for UINT64's upper half, and the
    infinities of complex numbers are the C library's business."""
    if dtype.is_complex:
        return moderate(dtype, *shape)
    values = sample(dtype, *shape, specials=0.3)
    return (bits(values) & (2**63 - 1)).view(dtype) if dtype == torch.uint64 else values


def small(dtype, *shape, low=-4, high=4):
    """Whole numbers, with many ties. Their sums are exact in any order."""
    if dtype.is_complex:
        return torch.view_as_complex(small(dtype.to_real(), *shape, 2, low=low, high=high))
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    return torch.randint(low if dtype.is_signed else max(low, 0), high + 1, shape).to(dtype)


def with_specials(values, share=0.05):
    """Puts zeros, infinities and NaNs among floats."""
    if not values.dtype.is_floating_point:
        return values
    pool = torch.tensor([0.0, -0.0, math.inf, -math.inf, math.nan], dtype=values.dtype)
    return torch.where(
        torch.rand(values.shape) < share, pool[torch.randint(5, values.shape)], values
    )


def finite(dtype, *shape):
    if dtype.is_complex:
        return torch.view_as_complex(finite(dtype.to_real(), *shape, 2))
    if not dtype.is_floating_point:
        return small(dtype, *shape, low=-20, high=20)
    return (torch.randn(shape, dtype=torch.float64) * 2).to(dtype)


def moderate(dtype, *shape):
    """Nothing that overflows on the way to a result."""
    return with_specials(finite(dtype, *shape))


def any_scale(dtype, *shape):
    """Floats from tiny to past where exponentials overflow, and every special value."""
    if not dtype.is_floating_point:
        return finite(dtype, *shape)
    values = torch.randn(shape, dtype=torch.float64) * 10 ** (torch.rand(shape) * 7 - 4)
    return torch.where(torch.rand(shape) < 0.2, sample(dtype, *shape, specials=2), values.to(dtype))


def positions(count, *shape, negatives=False):
    """An index into `count` things, of either index type."""
    dtype = (torch.int32, torch.int64)[integer(0, 1)]
    return torch.randint(-count if negatives else 0, count, shape, dtype=dtype)


def broadcast_along(tensor, axis):
    """Gives one axis stride 0."""
    return tensor.narrow(axis, 0, 1).expand(tensor.shape)


def integer(low, high):
    """From `low` to `high`, both included."""
    return int(torch.randint(low, high + 1, ()))


def random_shape(most_elements=4000):
    """Of rank 1 to 8, with extents on both sides of every vector width."""
    shape = []
    for _ in range(integer(1, 8 if integer(0, 3) == 0 else 4)):
        extent = integer(1, (4, 9, 40, 300)[integer(0, 3)])
        shape.insert(integer(0, len(shape)), max(1, min(extent, most_elements // math.prod(shape))))
    return shape
