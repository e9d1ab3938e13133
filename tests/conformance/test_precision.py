"""A card's arithmetic: what `cubeMathType` does to a product's operands, and saturation."""

from dataclasses import replace
from math import inf, nan

import pytest
import torch
from torch.nn import functional

from .harness import configurations, place, results_of, run
from .storage import FORMATS, Placed

A2, INFERENCE = "Ascend910B3", "Ascend310P3"


def as_hf32(x):
    mantissa, exponent = torch.frexp(x.double())
    return torch.ldexp(torch.round(mantissa * 2**12), exponent - 12)


def as_float16(x):
    return x.half().double()


# The SoC, the `cubeMathType`, and what that makes of an operand.
MODES = [
    (A2, 0, torch.Tensor.double),
    (A2, 1, as_hf32),
    (A2, 2, as_float16),
    (A2, 3, as_hf32),
    (A2, 4, torch.Tensor.double),
    (INFERENCE, 1, as_float16),
    ("any", 2, torch.Tensor.double),
]


def assert_close(found, expected):
    """Sums in FLOAT are within this. A wrong rounding of the operands is 30 times as far."""
    assert (found - expected).norm() < 2e-6 * expected.norm()


# Too small to pack; few columns; few rows; tiles; several slabs.
@pytest.mark.parametrize("size", [(3, 5, 4), (90, 70, 2), (3, 40, 75), (37, 45, 53), (20, 900, 21)])
@pytest.mark.parametrize(("soc", "mode", "rounded"), MODES)
def test_products_round_their_operands(acl, size, soc, mode, rounded):
    rows, depth, columns = size
    a, b = torch.randn(rows, depth), torch.randn(depth, columns)
    for settings in configurations("2"):
        for turned in range(4):
            arguments = place([a, b, torch.empty(rows, columns), mode])
            for k, x in enumerate((a, b)):
                if turned >> k & 1:
                    (stored,) = place([x.T.contiguous()])
                    arguments[k] = replace(
                        stored, shape=list(x.shape), strides=stored.strides[::-1]
                    )
            with acl.started(**settings, FOOTHILL_SOC=soc):
                out = run(acl, "Mm", arguments)[2]
            assert_close(contents(out), rounded(a) @ rounded(b))


def contents(placed):
    return placed.within(placed.storage.after).view(placed.dtype)


def test_the_addend_is_not_rounded(acl):
    c, a, b = torch.randn(20, 30) * 99, torch.randn(20, 40), torch.randn(40, 30)
    found = results_of(acl, "Addmm", c, a, b, 1, 1, c, 2, FOOTHILL_SOC=A2)
    assert_close(found, c + as_float16(a) @ as_float16(b))


def run_on_images(acl, name, arguments, soc):
    """With the format that the pages ask for."""
    labelled = [
        replace(x, format=FORMATS.get(len(x.shape), x.format)) if isinstance(x, Placed) else x
        for x in place(arguments)
    ]
    with acl.started(FOOTHILL_SOC=soc):
        return run(acl, name, labelled)


# The channels of the images and of the filters, the padding and the stride. Lowered in two ways; by
# products, with or without padding and phases; by Winograd; by dots; and depthwise.
LAYERS = [
    (2, (2, 2), 1, 1),
    (6, (33, 6), 1, 5),
    (6, (33, 6), 0, 1),
    (6, (33, 6), 1, 2),
    (32, (33, 32), 1, 1),
    (17, (2, 17), 1, 1),
    (9, (9, 1), 1, 1),
]


@pytest.mark.parametrize("layer", LAYERS, ids=str)
@pytest.mark.parametrize(("soc", "mode", "rounded"), MODES)
def test_convolutions_round_their_operands(acl, layer, soc, mode, rounded):
    inputs, (channels, depth), padding, stride = layer
    x, weight = torch.randn(2, inputs, 9, 33), torch.randn(channels, depth, 3, 3)
    bias, groups = torch.randn(channels), inputs // depth
    operands = [rounded(x).requires_grad_(), rounded(weight).requires_grad_()]
    expected = functional.conv2d(*operands, bias.double(), stride, padding, 1, groups)
    gradient = torch.randn(expected.shape)
    sliding = [[stride] * 2, [padding] * 2, [1, 1], False, [0, 0], groups]

    forward = run_on_images(acl, "Convolution", [x, weight, bias, *sliding, gradient, mode], soc)
    assert_close(contents(forward[-2]), expected)
    arguments = [gradient, x, weight, [channels], *sliding, [True] * 3, mode, x, weight, bias]
    backward = run_on_images(acl, "ConvolutionBackward", arguments, soc)
    expected.backward(rounded(gradient))
    for found, operand in zip(backward[-3:-1], operands, strict=True):
        assert_close(contents(found), operand.grad)


def test_a_gradient_of_filters_saturates_its_operands(acl):
    x, weight, gradient = (
        torch.full((1, 8, 1, 1), 1e5),
        torch.ones(8, 8, 1, 1),
        torch.ones(1, 8, 1, 1),
    )
    sliding = [[1, 1], [0, 0], [1, 1], False, [0, 0], 1]
    arguments = [gradient, x, weight, [8], *sliding, [True] * 3, 2, x, weight, torch.empty(8)]
    found = contents(run_on_images(acl, "ConvolutionBackward", arguments, INFERENCE)[-2])
    assert found.unique().tolist() == [65504]


@pytest.mark.parametrize(("stride", "rounded"), [(32, torch.Tensor.double), (16, as_hf32)])
def test_frames_of_one_signal_keep_their_precision(acl, stride, rounded):
    x, weight = torch.randn(2, 1, 128), torch.randn(5, 1, 32)
    expected = functional.conv1d(rounded(x), rounded(weight), stride=stride)
    arguments = [x, weight, None, [stride], [0], [1], False, [0], 1, expected.float(), 3]
    assert_close(contents(run_on_images(acl, "Convolution", arguments, A2)[-2]), expected)


@pytest.mark.parametrize("size", [1, 64])
def test_rounding_keeps_the_range_of_its_type(acl, size):
    def scaled(value, mode, soc):
        a, b = torch.full((size, size), value), torch.eye(size)[:, :1].repeat(1, size) + 1
        results = [
            results_of(acl, "Mm", a, b, a, mode, **settings, FOOTHILL_SOC=soc)[0, 0].item()
            for settings in configurations("1")
        ]
        return pytest.approx([result / (size + 1) for result in results], nan_ok=True, rel=1e-6)

    def everywhere(value):
        return [value] * len(configurations("1"))

    assert scaled(2.0**100, 1, A2) == everywhere(2.0**100)
    assert scaled(1 + 2.0**-12, 1, A2) == everywhere(1)
    assert scaled(1 + 3 * 2.0**-12, 1, A2) == everywhere(1 + 2.0**-10)
    assert scaled(nan, 1, A2) == everywhere(nan)
    assert scaled(1e5, 2, A2) == everywhere(inf)
    assert scaled(1e5, 2, INFERENCE) == everywhere(65504)
    assert scaled(1e-9, 2, A2) == everywhere(0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_older_products_saturate_what_they_compute(acl, dtype):
    most = torch.finfo(dtype).max
    x = torch.tensor([most, -most, 2, 0, inf, nan], dtype=dtype)

    def on_card(name, *arguments):
        return results_of(acl, name, *arguments, FOOTHILL_SOC=INFERENCE).tolist()

    assert on_card("Mul", x, x.abs(), x) == [most, -most, 4, 0, most, 0]
    assert on_card("InplaceAdd", x, x, 1) == [most, -most, 4, 0, most, 0]
    assert on_card("ReduceSum", x[:1].repeat(3), [0], True, dtype, x[:1]) == [most]
    assert results_of(acl, "Mul", x, x, x, FOOTHILL_SOC=A2)[0] == inf


def test_a_narrowing_cast_saturates_and_a_move_does_not(acl):
    x = torch.tensor([[1e5, -inf, 3]])

    def on_card(name, *arguments):
        return results_of(acl, name, *arguments, FOOTHILL_SOC=INFERENCE).tolist()

    assert on_card("Cast", x, torch.float16, x.half()) == [[65504, -65504, 3]]
    assert on_card("Cast", x.half(), torch.float32, x) == [[inf, -inf, 3]]
    assert on_card("Flatten", x, 1, x) == [[1e5, -inf, 3]]
    assert on_card("Amin", x, [1], True, x[:, :1]) == [[-inf]]
    # The exponential inside overflows, and must not be held back.
    assert on_card("Sigmoid", -x.abs(), x)[0][:2] == [0, 0]
