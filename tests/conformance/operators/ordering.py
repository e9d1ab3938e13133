import torch

from ..entry import Entry, Tolerance, case, refusal
from ..values import (
    EVERY_TYPE,
    ORDERED,
    WIDE_UNSIGNED,
    finite,
    is_inexact,
    positions,
    small,
    with_specials,
)
from .reductions import rarely_special, tied

LINES = [((3, 9), 1), ((70, 3), 0), ((2, 300), -1), ((4, 5, 6), 1), ((), 0), ((0, 3), 1)]


def lines(dtype, values=tied):
    return [(values(dtype, *shape), dim) for shape, dim in LINES]


def length(x, dim):
    return x.shape[dim] if x.dim() else 1


def at_rank(x, dim, ranks, keep):
    """The stable order decides between equals. `ranks` has one element along `dim`."""
    found = tuple(part.gather(dim, ranks) for part in x.sort(stable=True, dim=dim))
    return found if keep else tuple(part.squeeze(dim) for part in found)


def kth(x, k, dim, keep):
    return at_rank(x, dim, torch.full(x.sum(dim, True).shape, k - 1), keep)


def median(x, dim, keep, skips_nan):
    numbers = (~x.isnan()).sum(dim, True)
    middle = (numbers - 1).clamp(min=0) // 2
    return at_rank(
        x,
        dim,
        middle if skips_nan else torch.where(numbers == length(x, dim), middle, numbers),
        keep,
    )


def median_cases(dtype):
    return [
        case(x, dim, x.dim() == 3)
        for x, dim in lines(dtype, lambda *a: with_specials(finite(*a), 0.1))
    ]


def whole_median_cases(dtype):
    shapes = [(3, 5), (2, 70), ()] + ([(0,)] if is_inexact(dtype) else [])
    return [case(with_specials(finite(dtype, *shape))) for shape in shapes]


def sort_cases(dtype):
    many = [
        (tied(dtype, *shape), dim) for shape, dim in [((67, 2), 1), ((19, 70), 1), ((5, 9, 3), 0)]
    ]
    return [case(x, True, dim, down) for x, dim in lines(dtype) + many for down in (False, True)]


def topk(x, k, dim, largest, _sorted):
    return tuple(
        part.narrow(dim, 0, k) if x.dim() else part
        for part in x.sort(stable=True, dim=dim, descending=largest)
    )


def topk_cases(dtype):
    for number, (x, dim) in enumerate(lines(dtype)):
        yield case(x, min((3, 2, 20, 0, 1, 3)[number], length(x, dim)), dim, number % 2 == 0, True)
    yield case(torch.arange(120).repeat_interleave(9).to(dtype), 5, 0, True, False)
    for shape, k, dim in [((37, 70), 3, 1), ((300, 19), 2, 0), ((3, 2100), 7, 1), ((600,), 70, 0)]:
        yield case(tied(dtype, *shape), k, dim, k > 2, True)
    # Later strips have many better keys, or none.
    for largest in (False, True):
        yield case((torch.arange(3100) // 25).to(dtype), 4, 0, largest, True)


def large_sort_cases():
    yield case(finite(torch.float32, 300007), True, 0, False)
    yield case(finite(torch.float16, 515, 523), True, 0, True)
    yield case(finite(torch.float32, 20011, 5), True, 1, True)
    yield case(finite(torch.float64, 7, 20011), False, 1, True)


def scan_cases(dtype, low):
    for x, dim in lines(dtype, lambda *a: with_specials(small(*a, low=low, high=1), 0.01)):
        if low == -1 or not dtype.is_complex or length(x, dim) < 20:
            yield case(x, dim, dtype)
    yield case(small(dtype, 3, 9), 1, torch.complex128)


def cumsum_cases(dtype):
    yield from scan_cases(dtype, -1)
    for shape in [(37, 3), (37, 4), (37, 7), (33, 515)]:
        yield case(with_specials(small(dtype, *shape, low=-1, high=1), 0.01), 1, dtype)


def large_scan_cases():
    yield case(small(torch.float32, 100003, 2), 1, torch.float32)
    yield case(small(torch.float32, 301, 515), 0, torch.float32)
    yield case(small(torch.float32, 1000003), 0, torch.float32)
    yield case(small(torch.float16, 515, 2053), 0, torch.float16)
    yield case(small(torch.int8, 515, 2053), 1, torch.int64)


def scanned(function):
    """BOOL is summed as integers are."""
    return lambda x, dim, dtype: function(
        x, dim, dtype=torch.int64 if dtype == torch.bool else dtype
    ).to(dtype)


def ascending(dtype, *shape):
    return small(torch.int64, *shape, low=0, high=9).sort().values.to(dtype)


def search_cases(dtype):
    for sequence, shape, right in [
        ((9,), (3, 5), False),
        ((3, 70), (3, 5), True),
        ((1,), (), True),
        ((0,), (4,), False),
    ]:
        yield case(
            ascending(dtype, *sequence),
            with_specials(small(dtype, *shape, high=10)),
            right,
            right,
            None,
        )
    shuffle = torch.randperm(9)
    yield case(
        ascending(torch.int64, 9)[shuffle].to(dtype),
        small(dtype, 9, high=10),
        False,
        True,
        shuffle.argsort(),
    )
    if dtype not in WIDE_UNSIGNED:
        yield case(ascending(dtype, 9), finite(torch.float32, 9), False, False, None)


def search(sequence, values, as_int32, right, sorter):
    found = torch.searchsorted(
        sequence.double(),
        torch.as_tensor(values).double(),
        out_int32=as_int32,
        right=right,
        sorter=sorter,
    )
    return found if torch.is_tensor(values) else found.reshape(1)


def unique(x, _sorted, with_inverse, with_counts):
    """Each NaN is a value of its own."""
    ordered, order = x.flatten().sort(stable=True)
    values, runs, counts = ordered.unique_consecutive(return_inverse=True, return_counts=True)
    inverse = torch.empty_like(runs).scatter(0, order, runs).reshape(x.shape)
    return values, inverse if with_inverse else None, counts if with_counts else None


def unique_cases(dtype, flags):
    for shape, wanted in zip([(3, 25), (300,), (), (0, 2)], flags, strict=True):
        yield case(with_specials(small(dtype, *shape)), True, *wanted)


def unique_room(x, *_):
    return [(x.dtype, [x.numel()]), (torch.int64, x.shape), (torch.int64, [x.numel()])]


def unique_dim(x, _sorted, with_inverse, dim):
    values, inverse, counts = torch.unique(x, True, True, True, dim)
    return values, inverse if with_inverse else None, counts


def unique_dim_cases(dtype):
    for shape, with_inverse, dim in [
        ((20, 2), True, 0),
        ((2, 70, 2), False, 1),
        ((2, 9), True, -1),
        ((9,), True, 0),
    ]:
        yield case(small(dtype, *shape, low=-1, high=1), True, with_inverse, dim)


EMPTY = [refusal("empty axis 1", self=torch.ones(3, 0))]

ENTRIES = [
    Entry(
        "Sort",
        ORDERED,
        lambda x, _stable, dim, descending: x.sort(stable=True, dim=dim, descending=descending),
        sort_cases,
        large_sort_cases,
        moves_bools=True,
    ),
    Entry(
        "Argsort",
        ORDERED,
        lambda x, dim, descending: x.argsort(stable=True, dim=dim, descending=descending),
        lambda dtype: [
            case(x, dim, k % 2 == 0, out_type=torch.int32 if k == 1 else None)
            for k, (x, dim) in enumerate(lines(dtype))
        ],
    ),
    Entry(
        "Topk",
        ORDERED,
        topk,
        topk_cases,
        lambda: [
            case(finite(dtype, 9, 50021), 50, 1, True, True)
            for dtype in (torch.bfloat16, torch.float64)
        ],
        refusals=[refusal("`k` is 10; expected 0 to 9", k=10)],
        moves_bools=True,
    ),
    Entry(
        "Kthvalue",
        ORDERED,
        kth,
        lambda dtype: [
            case(x, (length(x, dim) + 2) // 3, dim, x.dim() == 3) for x, dim in lines(dtype)
        ],
        refusals=[refusal("`k` is 0; expected 1 to 9", k=0), *EMPTY],
        moves_bools=True,
    ),
    Entry(
        "Median",
        ORDERED,
        lambda x: x.byte().median().bool() if x.dtype == torch.bool else x.median(),
        whole_median_cases,
        refusals=[refusal("has no median", torch.ones(0).int(), torch.ones(()).int())],
    ),
    Entry(
        "NanMedian",
        ORDERED,
        lambda x: x.byte().median().bool() if x.dtype == torch.bool else x.nanmedian(),
        whole_median_cases,
    ),
    Entry(
        "MedianDim",
        ORDERED,
        lambda *arguments: median(*arguments, False),
        median_cases,
        refusals=EMPTY,
    ),
    Entry(
        "NanMedianDim",
        ORDERED,
        lambda *arguments: median(*arguments, True),
        median_cases,
        refusals=EMPTY,
    ),
    Entry(
        "Cumsum",
        EVERY_TYPE,
        scanned(torch.cumsum),
        cumsum_cases,
        large_scan_cases,
        tolerance=Tolerance(1),
    ),
    Entry(
        "Cumprod",
        EVERY_TYPE,
        scanned(torch.cumprod),
        lambda dtype: scan_cases(dtype, -2 if dtype.is_complex else -1),
        tolerance=Tolerance(1),
        refusals=[refusal("`dim` is DOUBLE; expected an integer", dim=1.0)],
    ),
    Entry(
        "Cummax",
        ORDERED,
        torch.cummax,
        lambda dtype: [case(*line) for line in lines(dtype)],
        lambda: [case(finite(torch.float32, 99, 2053), dim) for dim in (0, 1)],
    ),
    Entry(
        "Cummin",
        ORDERED,
        torch.cummin,
        lambda dtype: [case(*line) for line in lines(dtype, rarely_special)],
    ),
    Entry(
        "SearchSorted",
        ORDERED,
        search,
        search_cases,
        lambda: [
            case(
                finite(torch.float32, 1031).sort().values,
                finite(torch.float32, 100003),
                False,
                True,
                None,
            )
        ],
        faults=[refusal("`sorter` at [0] is 9", sorter=torch.full([9], 9))],
        refusals=[refusal("on all axes but the last", sortedSequence=torch.ones(2, 9))],
    ),
    Entry(
        "SearchSorteds",
        ORDERED,
        search,
        lambda dtype: [
            *(
                case(ascending(dtype, 70), number, False, right, None)
                for number, right in [(1, False), (1, True), (4.5, True)]
            ),
            case(torch.tensor([5, 0, 3]).to(dtype), 2, False, False, torch.tensor([1, 2, 0])),
        ],
        refusals=[refusal("expected rank 1", sortedSequence=torch.ones(2, 9))],
    ),
    Entry(
        "Bucketize",
        ORDERED,
        lambda x, boundaries, *flags: search(boundaries, x, *flags, None),
        lambda dtype: [
            case(with_specials(small(dtype, 3, 25, high=10)), ascending(dtype, 9), right, right)
            for right in (False, True)
        ],
        refusals=[
            refusal("`boundaries` is [2,9]", boundaries=torch.ones(2, 9)),
            refusal("expected INT32, as `outInt32` is true", outInt32=True),
        ],
    ),
    Entry(
        "IsInScalarTensor",
        ORDERED,
        lambda number, x, _, invert: (x == number).any() != invert,
        lambda dtype: [
            case(number, small(dtype, count), False, invert)
            for number, count, invert in [
                (1, 70, False),
                (1, 70, True),
                (9, 5, False),
                (1, 0, True),
            ]
        ],
    ),
    Entry(
        "IsInTensorScalar",
        ORDERED,
        lambda x, number, _, invert: (x == number) != invert,
        lambda dtype: [case(small(dtype, 3, 25), 1, False, invert) for invert in (False, True)],
    ),
    Entry(
        "Unique",
        ORDERED,
        lambda *arguments: unique(*arguments, False)[:2],
        lambda dtype: unique_cases(dtype, [(True,), (False,), (True,), (True,)]),
        capacity=lambda *arguments: unique_room(*arguments)[:2],
    ),
    Entry(
        "Unique2",
        ORDERED,
        unique,
        lambda dtype: unique_cases(
            dtype, [(True, True), (False, True), (True, False), (True, True)]
        ),
        lambda: [case(positions(9001, 515, 523), True, True, True)],
        capacity=unique_room,
        refusals=[refusal("`y` has room for 4 elements", y=torch.ones(4))],
    ),
    Entry(
        "UniqueDim",
        ORDERED,
        unique_dim,
        unique_dim_cases,
        capacity=lambda x, _, __, dim: [(x.dtype, x.shape), *[(torch.int64, [x.shape[dim]])] * 2],
        refusals=[refusal("may be empty", self=torch.ones(20, 0))],
    ),
]
