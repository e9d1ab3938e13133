"""Sizes at which a kernel's geometry changes, with results that must be the CPU's to the bit."""

import pytest
import torch
from torch import float16, float32, float64, int8, int64

from binding import Acl
from conformance.harness import results_of
from conformance.layouts import contiguous, padded, permuted, transposed
from conformance.storage import Placed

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


@pytest.mark.parametrize(("source", "target"), [(int8, float32), (int64, float16)], ids=str)
@pytest.mark.parametrize(
    ("reads", "writes"), [(transposed, padded), (contiguous, transposed), (permuted, permuted)]
)
@pytest.mark.parametrize("shape", [(65, 33), (9, 1, 3, 70), (8, 9, 10, 11)])
def test_a_transposition_that_casts(on_gpu, shape, reads, writes, source, target):
    x = whole_numbers(shape, source)
    cast = on_gpu("Cast", Placed.holding(x, reads), target, Placed.empty(target, shape, writes))
    assert torch.equal(cast, x.to(target))


ROW_LENGTHS = (1, 2, 3, 32, 33, 511, 512, 513, 1024, 1025, 40_001)
ROWS = [(3, steps) for steps in ROW_LENGTHS] + [(1, 263_171)]
COLUMNS = [(steps, lines) for steps in (32, 33, 65, 1057, 1100) for lines in (3, 32, 35)]


@pytest.mark.parametrize(("shape", "axis"), [(s, 1) for s in ROWS] + [(s, 0) for s in COLUMNS])
def test_teams_and_levels_of_a_scan(on_gpu, shape, axis):
    x = whole_numbers(shape, int64, 10_000)
    assert torch.equal(on_gpu("Cumsum", x, axis, int64, x), x.cumsum(axis))
    for ours, theirs in zip(on_gpu("Cummax", x, axis, x, x), x.cummax(axis), strict=True):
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


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("shape", [(40, 64), (40, 37), (3, 40, 19), (5, 40)])
def test_packs_of_scattered_slices(on_gpu, shape, dtype):
    axis = shape.index(40)
    updates, index = whole_numbers(shape, dtype, 3), torch.randint(7, [40])
    table = whole_numbers([7 if extent == 40 else extent for extent in shape], dtype, 3)
    expected = table.index_add(axis, index, updates)
    assert torch.equal(on_gpu("IndexAdd", table, axis, index, updates, 1, expected), expected)
