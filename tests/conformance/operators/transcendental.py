import torch

from ..entry import Tolerance, case
from ..values import EVERY_TYPE, ORDERED, any_scale, moderate
from .pointwise import pointwise, promoted

CLOSE = Tolerance(4)


def around_the_unit(dtype, *shape):
    return moderate(dtype, *shape) / 3 if dtype.is_floating_point else any_scale(dtype, *shape)


def large_cases():
    yield case(any_scale(torch.float32, 1031, 515))
    yield case(any_scale(torch.float64, 100003))
    yield case(any_scale(torch.float16, 100003))


def named(names, types, tolerance=CLOSE, values=any_scale, **more):
    """Each has PyTorch's name."""
    for name in names.split():
        yield from pointwise(name, types, getattr(torch, name.lower()), tolerance, values, **more)


ENTRIES = [
    *named("Exp Expm1 Log Log1p Tanh Sin", EVERY_TYPE, large_cases=large_cases),
    *named("Log2 Log10 Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh", EVERY_TYPE),
    *named("Exp2", EVERY_TYPE, Tolerance(8)),
    *named("Sinc", EVERY_TYPE, Tolerance(32, floor=0.1), moderate),
    *named("Erf", ORDERED, large_cases=large_cases),
    *named("Erfc", ORDERED),
    *named("Erfinv", ORDERED, values=around_the_unit),
    *named("Lgamma", ORDERED, Tolerance(4, floor=1)),
    *named("Digamma", ORDERED, Tolerance(16, floor=10), moderate),
    *pointwise("Atan2", ORDERED, torch.atan2, CLOSE, any_scale),
    *pointwise(
        "Logit",
        ORDERED,
        lambda x, eps: torch.logit(x, eps if eps >= 0 else None),
        Tolerance(4, floor=1),
        around_the_unit,
        [(-1,), (0.125,)],
    ),
    *pointwise(
        "LogAddExp",
        EVERY_TYPE,
        promoted(lambda a, b: torch.logaddexp(a * 1.0, b * 1.0)),
        Tolerance(16, floor=4),
        moderate,
    ),
    *pointwise(
        "LogAddExp2",
        ORDERED,
        promoted(lambda a, b: torch.logaddexp2(a * 1.0, b * 1.0)),
        Tolerance(4, floor=1),
        any_scale,
    ),
    *pointwise(
        "XLogYTensor XLogYScalarOther XLogYScalarSelf", ORDERED, torch.xlogy, CLOSE, moderate
    ),
]
