from dataclasses import replace

import torch

from ..entry import Entry, Tolerance, case, refusal
from ..values import (
    EVERY_TYPE,
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    ORDERED,
    any_scale,
    bits,
    extreme,
    finite,
    is_inexact,
    moderate,
    small,
)
from .pointwise import pointwise, promoted

FEW_ROUNDINGS = Tolerance(3)
CANCELLING = Tolerance(3, floor=30)
FACTORS = [(1,), (3,), (1,), (2,)]
BAD_FACTOR = [refusal("`alpha` is complex", alpha=1j)]


def nonzero(dtype, *shape):
    """PyTorch refuses an integer divisor of 0, and traps on the lowest integer over -1."""
    if is_inexact(dtype):
        return moderate(dtype, *shape)
    values = bits(extreme(dtype, *shape) if torch.rand(()) < 0.5 else finite(dtype, *shape))
    return torch.where((values == 0) | (values == -1), 7, values).view(dtype)


def tame(dtype, *shape):
    """Integers may overflow, as they wrap round; floats may not."""
    return (moderate if is_inexact(dtype) else extreme)(dtype, *shape)


def in_floats(function):
    """Halves are computed as floats and rounded once, which PyTorch does not do everywhere."""

    def oracle(*tensors):
        dtype = tensors[0].dtype
        is_half = dtype in (torch.float16, torch.bfloat16)
        return function(*(x.float() for x in tensors)).to(dtype) if is_half else function(*tensors)

    return oracle


def divide(a, b, mode):
    return in_floats(lambda x, y: torch.div(x, y, rounding_mode=(None, "trunc", "floor")[mode]))(
        a, b
    )


def with_complex_quotients(entry):
    """Only the true quotient is defined. These divisors leave it exact."""

    def cases(dtype):
        if not dtype.is_complex:
            return entry.cases(dtype)
        divisors = torch.tensor([2, -4j, 1 + 1j, 0.5, 2 - 2j]).to(dtype)
        return [case(small(dtype, 3, 5), divisors if entry.name == "DivMod" else 2 - 2j, 0)]

    return replace(entry, types=EVERY_TYPE, cases=cases)


def exponents(dtype, *shape):
    return moderate(dtype, *shape) if is_inexact(dtype) else small(dtype, *shape, low=-2, high=9)


def power_cases(dtype):
    for exponent in (2, 3, 0, 1, 5, 0.5, -0.5, -1.0, 2.0, -2.5):
        yield case(finite(dtype, 3, 25), exponent)
    for exponent in (0.0, 1.0, 2.0, 4.0, -2.0, -3.0):
        yield case(moderate(dtype, 3, 25), exponent)


def masked_scale_cases(dtype):
    for mask_type in (torch.uint8, torch.int8, dtype):
        yield case(moderate(dtype, 3, 25), small(mask_type, 3, 25, low=0, high=1), 1.25)


def large_sums():
    yield case(small(torch.float32, 2053, 2051), small(torch.float32, 2051), 1)
    yield case(small(torch.float16, 1031, 515), small(torch.float16, 1031, 1), 1)
    yield case(small(torch.bfloat16, 40009, 9), small(torch.float32, 9), 1)
    yield case(small(torch.int8, 300007), small(torch.int64, 1), 3)


def sign(x):
    return torch.sgn(x) if x.is_complex() else torch.sign(x)


ENTRIES = [
    *pointwise(
        "Add",
        EVERY_TYPE,
        promoted(lambda a, b, alpha: torch.add(a, b, alpha=alpha)),
        CANCELLING,
        tame,
        FACTORS,
        large_cases=large_sums,
        refusals=[
            *BAD_FACTOR,
            refusal(
                "`alpha` is 0.5; expected a whole number",
                *[torch.ones(2).int()] * 2,
                0.5,
                torch.ones(2).int(),
            ),
            refusal(
                "`other` is UINT16, which has no common type with FLOAT",
                other=torch.ones(5, dtype=torch.uint16),
            ),
        ],
    ),
    *pointwise(
        "Adds AddV3",
        EVERY_TYPE,
        promoted(lambda a, b, alpha: torch.add(a, b, alpha=alpha)),
        CANCELLING,
        tame,
        FACTORS,
    ),
    *pointwise(
        "AddRelu",
        (*INTEGERS, *FLOATS),
        lambda a, b, alpha: torch.add(a, b, alpha=alpha).relu(),
        CANCELLING,
        moderate,
        FACTORS,
    ),
    *pointwise(
        "Sub Subs",
        EVERY_TYPE,
        promoted(lambda a, b, alpha: torch.sub(a, b, alpha=alpha)),
        CANCELLING,
        tame,
        FACTORS[:1] * 2 + FACTORS[1:2],
        refusals=BAD_FACTOR,
    ),
    *pointwise(
        "Rsub Rsubs",
        EVERY_TYPE,
        promoted(lambda a, b, alpha: torch.sub(b, a, alpha=alpha)),
        CANCELLING,
        tame,
        FACTORS[:1] * 2 + FACTORS[1:2],
        refusals=BAD_FACTOR,
    ),
    *pointwise("Mul Muls", EVERY_TYPE, torch.mul, FEW_ROUNDINGS),
    *pointwise("Div Divs", EVERY_TYPE, torch.div, FEW_ROUNDINGS),
    *map(
        with_complex_quotients,
        pointwise(
            "DivMod DivMods",
            ORDERED,
            promoted(divide),
            None,
            (tame, nonzero),
            [(1,), (2,), (0,), (2,)],
            refusals=[
                refusal("`mode` is 3; expected 0 to 2", mode=3),
                refusal("`mode` is 1; expected 0, as", self=torch.ones(3, 5) * 1j),
            ],
        ),
    ),
    *pointwise(
        "FloorDivide FloorDivides",
        ORDERED,
        promoted(in_floats(torch.floor_divide)),
        None,
        (tame, nonzero),
    ),
    *pointwise("FmodTensor FmodScalar", ORDERED, promoted(torch.fmod), None, (tame, nonzero)),
    *pointwise(
        "RemainderTensorTensor RemainderTensorScalar RemainderScalarTensor",
        ORDERED,
        promoted(torch.remainder),
        None,
        (tame, nonzero),
    ),
    *pointwise("Gcd", INTEGERS, torch.gcd, values=finite),
    *pointwise(
        "Addcmul",
        EVERY_TYPE,
        promoted(lambda a, b, c, value: torch.addcmul(a, b, c, value=value), 3),
        CANCELLING,
        tame,
        FACTORS,
    ),
    *pointwise(
        "Addcdiv",
        NUMBERS,
        promoted(lambda a, b, c, value: torch.addcdiv(a * 1.0, b * 1.0, c * 1.0, value=value), 3),
        CANCELLING,
        moderate,
        [(1,), (-0.75,)],
    ),
    *pointwise("Lerp Lerps", INEXACT, promoted(torch.lerp, 3), CANCELLING, finite),
    *pointwise(
        "PowTensorTensor PowScalarTensor",
        EVERY_TYPE,
        promoted(torch.pow),
        Tolerance(40),
        (moderate, exponents),
    ),
    Entry(
        "PowTensorScalar",
        EVERY_TYPE,
        promoted(torch.pow),
        power_cases,
        tolerance=Tolerance(16),
        refusals=[
            refusal("expected no negative integer", torch.ones(2).int(), -1, torch.ones(2).int())
        ],
    ),
    *pointwise("Neg", NUMBERS, torch.neg),
    *pointwise("Abs", EVERY_TYPE, promoted(torch.abs, 1), Tolerance(1)),
    *pointwise("Sign", EVERY_TYPE, sign, Tolerance(2)),
    *pointwise("Square", EVERY_TYPE, promoted(torch.square, 1), FEW_ROUNDINGS),
    *pointwise("Sqrt", EVERY_TYPE, torch.sqrt, FEW_ROUNDINGS, any_scale),
    *pointwise("Rsqrt", EVERY_TYPE, torch.rsqrt, FEW_ROUNDINGS, any_scale),
    *pointwise("Reciprocal", EVERY_TYPE, torch.reciprocal, FEW_ROUNDINGS, any_scale),
    *pointwise("Complex", (torch.float16, torch.float32, torch.float64), promoted(torch.complex)),
    *pointwise(
        "Polar", (torch.float32, torch.float64), promoted(torch.polar), FEW_ROUNDINGS, finite
    ),
    *pointwise("Real", EVERY_TYPE, torch.real, moves_bools=True),
    *pointwise("AngleV2", EVERY_TYPE, torch.angle, FEW_ROUNDINGS, moderate),
    Entry(
        "MaskedScale",
        FLOATS,
        lambda x, mask, scale: x * mask * scale,
        masked_scale_cases,
        tolerance=FEW_ROUNDINGS,
    ),
]
