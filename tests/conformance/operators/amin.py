import math

import torch

from ..entry import Entry, case, refusal
from ..values import REAL, broadcast_along, integer, random_shape, sample, special_values, truth


def reducible(dtype, shape, dim):
    """About every other result meets a special value, so that the rest can still go wrong."""
    reduced = math.prod([shape[axis] for axis in dim] if dim and shape else shape)
    values = sample(dtype, *shape, specials=0.5 / max(reduced, 1))
    if dtype.itemsize == 1:
        # Among many random bytes the least is always the same one.
        rare = torch.rand(shape) < 0.7 / max(reduced, 1)
        low = (
            torch.zeros_like(values, dtype=torch.uint8)
            if dtype == torch.bool
            else values.view(torch.uint8)
        )
        values = torch.where(rare, low, values.view(torch.uint8) & 15 | 112).view(dtype)
    return values


def reduction(dtype, shape, dim, keep_dim=False):
    return case(reducible(dtype, shape, dim), dim, keep_dim)


def amin_cases(dtype):
    for dim in ([0, 2], [0], [1], [-1], [1, -3], [2, 1, 0], []):
        for keep_dim in (True, False):
            yield reduction(dtype, (4, 3, 5), dim, keep_dim)
    for dim in ([], [0], [-1]):
        yield reduction(dtype, (), dim, keep_dim=dim == [0])
    yield reduction(dtype, (0, 3), [1])
    yield reduction(dtype, (3, 0, 2), [0], keep_dim=True)
    yield reduction(dtype, (2,) * 8, [0, 2, 4, 6])
    yield reduction(dtype, (50, 1), [1])
    for length in (2, 3, 4, 5, 9, 16, 33, 70, 131, 523):
        yield reduction(dtype, (67, length), [1])
        yield reduction(dtype, (601, length), [0])
    if dtype == torch.bool:
        # Long rows that are settled at once, soon, late and never.
        places = torch.tensor([3, 700, 9000, 5, 800, 1, 19999, -1, 2])
        yield case(torch.arange(20000) != places[:, None], [1], False)
    specials = special_values(dtype)
    yield case(
        torch.stack([specials.repeat(len(specials)), specials.repeat_interleave(len(specials))]),
        [0],
        False,
    )
    for axis in range(2):
        yield case(broadcast_along(sample(dtype, 9, 40), axis), [1], False)
    for _ in range(12):
        shape = random_shape()
        yield reduction(
            dtype, shape, [axis for axis in range(len(shape)) if integer(0, 1)], bool(integer(0, 1))
        )


def large_amin_cases():
    yield reduction(torch.float32, (2000003,), [])
    yield reduction(torch.int8, (3, 2500001), [1])
    yield reduction(torch.bool, (1100003, 5), [0])
    yield reduction(torch.float16, (1031, 2053), [0])
    yield reduction(torch.bfloat16, (1031, 2053), [1])
    yield reduction(torch.float64, (67, 31, 523), [0, 2])
    yield reduction(torch.int32, (7, 67, 9001), [1])
    yield reduction(torch.int16, (200003, 3, 2), [1])
    yield reduction(torch.int64, (300007, 3), [1])
    yield reduction(torch.uint8, (3, 5, 200003, 2), [0, 2])


ENTRIES = [
    Entry(
        "Amin",
        REAL,
        oracle=lambda x, dim, keep_dim: torch.amin(truth(x), dim, keep_dim),
        cases=amin_cases,
        large_cases=large_amin_cases,
        exhaustive=True,
        portable_bits=True,
        takes_every_type=True,
        refusals=[
            refusal("empty axis 0", torch.ones(0, 3), [0], False, torch.ones(3)),
            refusal("empty axis 0", torch.ones(0, 3), [], False, torch.ones(())),
            refusal(
                "`dim` names axis 2; expected -2 to 1", torch.ones(2, 3), [2], False, torch.ones(2)
            ),
            refusal("`dim` names axis -3", torch.ones(2, 3), [-3], False, torch.ones(2)),
            refusal("`dim` names axis 1", torch.ones(()), [1], False, torch.ones(())),
            refusal("axis 1 of `self` twice", torch.ones(2, 3), [1, -1], False, torch.ones(2)),
            refusal("axis 0 of `self` twice", torch.ones(()), [0, -1], False, torch.ones(())),
            refusal("`out` is [2]; expected [2,1]", torch.ones(2, 3), [1], True, torch.ones(2)),
            refusal("`out` is [2,1]; expected [2]", torch.ones(2, 3), [1], False, torch.ones(2, 1)),
            refusal(
                "`out` is DOUBLE; expected FLOAT",
                torch.ones(2, 3),
                [1],
                False,
                torch.ones(2).double(),
            ),
        ],
    ),
]
