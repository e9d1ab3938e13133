"""The cases that all elementwise operators share."""

from functools import partial, reduce
from itertools import cycle

import torch

from binding import OPERATORS

from ..entry import Entry, case, refusal
from ..values import WIDE_UNSIGNED, broadcast_along, extreme, is_inexact, small, special_values

PARTNERS = (torch.float32, torch.int32, torch.float16, torch.bool, torch.int8, torch.bfloat16)


def numbers_for(dtype):
    """Scalars that every type holds exactly. The second is of a higher category than integers."""
    return (0.75, -2.5) if is_inexact(dtype) else (3, 2.5)


def pointwise_cases(name, values, settings, types, dtype):
    """`settings` are the values of the last arguments. The others are operands."""
    parameters = [p for p in OPERATORS[name].parameters if not p.is_output]
    is_tensor = [p.is_input for p in parameters[: len(parameters) - len(settings[0])]]
    samplers = values if isinstance(values, tuple) else (values,) * len(is_tensor)
    each_setting = cycle(settings)

    def call(*shapes, dtypes=(dtype,), number=0, out_type=None, make=None):
        shapes, dtypes = cycle(shapes), cycle(dtypes)
        operands = [
            (make or sampler)(next(dtypes), *next(shapes)) if tensor else numbers_for(dtype)[number]
            for tensor, sampler in zip(is_tensor, samplers, strict=True)
        ]
        return case(*operands, *next(each_setting), out_type=out_type)

    yield call((3, 5))
    yield call((13, 41))
    for _ in settings[2:]:
        yield call((70,))
    yield call((), out_type=torch.complex128)
    yield call((2, 0, 3))
    if not all(is_tensor) and any(map(is_inexact, types)):
        yield call((70,), number=1)
    if values is extreme and sum(is_tensor) == 2 and dtype.is_floating_point:
        specials = special_values(dtype)
        yield case(specials.repeat(len(specials), 1), specials[:, None], *settings[0])
    if sum(is_tensor) > 1:
        yield call((4, 1, 70), (3, 1), (70,))
        if dtype not in WIDE_UNSIGNED:
            partners = [other for other in PARTNERS if other in types and other != dtype] or [dtype]
            partner = partners[types.index(dtype) % len(partners)]
            yield call((5, 33), (33,), dtypes=(dtype, partner, partner), make=positive)
    stretched = call((6, 20))
    first, *rest = stretched.arguments
    if is_tensor[0]:
        yield case(broadcast_along(first, 1), *rest)


def positive(dtype, *shape):
    return torch.ones(shape, dtype=dtype) if dtype == torch.bool else small(dtype, *shape, low=1)


def pointwise(names, types, oracle, tolerance=None, values=extreme, settings=((),), **more):
    """An entry for each name. `values` makes the tensors: one function, or one for each operand."""
    for name in names.split():
        tensors = [p.name for p in OPERATORS[name].parameters if p.is_input]
        refusals = list(more.get("refusals", ()))
        if len(tensors) > 1:
            odd = torch.ones(4, 2, dtype=torch.int32 if torch.float32 not in types else None)
            refusals.append(refusal("which does not broadcast with", **{tensors[-1]: odd}))
        cases = partial(pointwise_cases, name, values, settings, types)
        yield Entry(
            name, types, oracle, cases, tolerance=tolerance, **(more | {"refusals": refusals})
        )


def promoted(function, operands=2):
    """Brings the operands to tensors of their common type, for PyTorch's operators that take no
    number, no mixture or no BOOL. A BOOL counts as 0 or 1."""

    def oracle(*arguments):
        given, rest = arguments[:operands], arguments[operands:]
        tensors = [x for x in given if torch.is_tensor(x)]
        common = torch.empty(1, dtype=reduce(torch.promote_types, (x.dtype for x in tensors)))
        dtype = reduce(torch.promote_types, (torch.result_type(common, x) for x in given))
        working = torch.uint8 if dtype == torch.bool else dtype
        result = function(*(torch.as_tensor(x, dtype=working) for x in given), *rest)
        return result.to(dtype) if result.dtype == working else result

    return oracle
