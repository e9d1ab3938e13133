"""Sizes at which a kernel's geometry changes, with results that must be the CPU's to the bit."""

import pytest
import torch
from torch import float16, float32, float64, int8, int64

from binding import Acl
from conformance.harness import results_of

TYPES = [int8, float16, float32, int64]


@pytest.fixture
def on_gpu():
    torch.manual_seed(0)
    return lambda *call: results_of(Acl(), *call, FOOTHILL_BACKEND="cuda")


def whole_numbers(shape, dtype, bound=100):
    return torch.randint(-bound, bound, shape).to(dtype)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize(
    "shape", [(1, 300_007), (300_007, 1), (3, 40_000), (40_000, 3), (257, 515), (33, 17), (2, 2)]
)
def test_reductions_in_teams_and_in_parts(on_gpu, shape, dtype):
    x = whole_numbers(shape, dtype)
    for axis in (0, 1):
        total = x.sum(axis, dtype=float64)
        assert torch.equal(on_gpu("ReduceSum", x, [axis], False, float64, total), total)
        assert torch.equal(on_gpu("Amin", x, [axis], False, x.amin(axis)), x.amin(axis))
        assert torch.equal(on_gpu("ArgMax", x, axis, False, total.long()), x.argmax(axis))


@pytest.mark.parametrize("dtype", [*TYPES, torch.complex64, torch.complex128], ids=str)
@pytest.mark.parametrize("shape", [(2, 8, 8), (1, 64, 128), (3, 65, 33), (2, 131, 9)])
def test_tiles_of_a_transposition(on_gpu, shape, dtype):
    x = whole_numbers(shape, dtype)
    expected = x.transpose(1, 2).contiguous()
    assert torch.equal(on_gpu("Permute", x, [0, 2, 1], expected), expected)


@pytest.mark.parametrize("steps", [32, 33, 1024, 1025, 40_001])
def test_levels_of_a_scan(on_gpu, steps):
    x = whole_numbers((3, steps), int64, 10_000)
    assert torch.equal(on_gpu("Cumsum", x, 1, int64, x), x.cumsum(1))
    for ours, theirs in zip(on_gpu("Cummax", x, 1, x, x), x.cummax(1), strict=True):
        assert torch.equal(ours, theirs)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("count", [31, 32, 33, 512, 4096, 4097, 20_011])
def test_words_and_blocks_of_marks(on_gpu, count, dtype):
    x, room = whole_numbers([count], dtype, 1), torch.empty(count, dtype=int64)
    found = on_gpu("UniqueConsecutive", x, True, True, 1000, x, room, room)
    for ours, theirs in zip(found, x.unique_consecutive(True, True), strict=True):
        assert torch.equal(ours, theirs)


def test_a_scatter_adds_in_order(on_gpu):
    updates, index = torch.randn(5000) * 10.0 ** torch.randint(9, [5000]), torch.randint(7, [5000])
    expected = torch.zeros(7)
    for place, update in zip(index.tolist(), updates, strict=True):
        expected[place] += update
    assert torch.equal(on_gpu("ScatterAdd", torch.zeros(7), 0, index, updates, expected), expected)
