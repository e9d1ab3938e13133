"""Long sums are as accurate as PyTorch's, and our own series hold their bound over all floats."""

import numpy as np
import pytest
import torch

from .comparison import assert_near
from .entry import Tolerance
from .harness import configurations, results_of

SUMS = [
    ((4_000_037,), 0),
    ((3, 1_000_003), 1),
    ((1_000_003, 3), 0),
    ((50_021, 67), 0),
    ((100, 2047), 1),
    ((333, 1025), 0),
]


def assert_as_accurate(ours, theirs, exact):
    """Either may be lucky, so two last places are allowed anyway."""
    our_error, their_error = (((x.double() - exact) / exact).abs().max() for x in (ours, theirs))
    assert our_error <= max(their_error, 2 * torch.finfo(ours.dtype).eps)


@pytest.mark.parametrize(("shape", "dim"), SUMS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("equal_terms", [False, True])
def test_long_sums(acl, shape, dim, dtype, equal_terms):
    x = (
        torch.full(shape, 0.1, dtype=torch.float64)
        if equal_terms
        else torch.rand(shape, dtype=torch.float64)
    ).to(dtype)
    # The upper parts have few bits, so their sum is exact, and the error in the rest's is tiny.
    upper = (x.double() * 2**20).round() / 2**20
    exact = upper.sum(dim) + (x.double() - upper).sum(dim)
    theirs = x.sum(dim)
    for settings in configurations("2"):
        ours = results_of(acl, "ReduceSum", x, [dim], False, dtype, theirs, **settings)
        assert_as_accurate(ours, theirs, exact)


@pytest.mark.parametrize(("shape", "dim"), [((3, 20_011), 1), ((20_011, 35), 0), ((333, 513), 0)])
def test_long_complex_sums(acl, shape, dim):
    x = torch.full(shape, 0.1 - 0.7j, dtype=torch.complex128)
    theirs, exact = x.sum(dim), x.select(dim, 0) * shape[dim]
    for settings in configurations("2"):
        ours = results_of(acl, "ReduceSum", x, [dim], False, x.dtype, theirs, **settings)
        assert_as_accurate(*map(torch.view_as_real, (ours, theirs, exact)))


@pytest.mark.parametrize("dim", [0, 1])
def test_long_sums_that_are_not_finite(acl, dim):
    x = torch.ones(40, 20_011, dtype=torch.float64)
    x[0, 0] = x[1, 9000] = x[2, -1] = x[3, 5] = torch.inf
    x[3, 15_000] = x[4, 7] = -torch.inf
    x[5, 100], x[6] = torch.nan, 1e305
    x = x.movedim(1, dim).contiguous()
    theirs = x.sum(dim)
    for settings in configurations("2"):
        ours = results_of(acl, "ReduceSum", x, [dim], False, x.dtype, theirs, **settings)
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0, equal_nan=True)


def test_long_running_sums(acl):
    x = torch.rand(2_000_003) + 0.5
    theirs = x.cumsum(0)
    assert_as_accurate(results_of(acl, "Cumsum", x, 0, x.dtype, x), theirs, x.double().cumsum(0))


def test_variance_far_from_zero(acl):
    x = torch.randn(1_000_003) + 1000
    ours = results_of(acl, "Var", x, [0], True, False, x[0])
    torch.testing.assert_close(ours.double(), x.double().var(), rtol=1e-6, atol=0)


@pytest.mark.parametrize("name", ["Exp", "Expm1", "Log", "Log1p", "Sinh", "Cosh", "Tanh", "Erf"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_series_over_the_whole_range(acl, name, dtype):
    any_bits = torch.randint(256, (100_000 * dtype.itemsize,), dtype=torch.uint8).view(dtype)
    x = torch.cat([any_bits, *(torch.linspace(-n, n, 100_000, dtype=dtype) for n in (2, 110, 750))])
    precise = getattr(torch, name.lower())(x.double())
    if name in ("Sinh", "Cosh"):  # PyTorch's overflow early.
        with np.errstate(all="ignore"):
            precise = torch.from_numpy(getattr(np, name.lower())(x.double().numpy()))
    for settings in configurations("2"):
        assert_near(results_of(acl, name, x, x, **settings), precise, Tolerance(2.5), dtype)
