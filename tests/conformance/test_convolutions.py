"""Methods of convolving that save products must not show in what the results depend on."""

from math import inf, nan

import pytest
import torch

from .entry import case
from .harness import Trial, configurations
from .measuring import results_on_each_isa
from .operators import ENTRIES
from .operators.folding import backward_cases
from .operators.images import convolved, wide_convolutions


def with_infinities(x):
    x = x.clone()
    x.view(-1)[[0, x.numel() // 3, -1]] = torch.tensor([inf, nan, -inf])
    return x


def test_infinities_in_the_images_reach_only_their_own_windows(acl):
    for call in wide_convolutions(torch.float32):
        x, *rest = call.arguments
        forward = case(with_infinities(x), *rest)
        (backward,) = backward_cases([forward])
        for name, each in [("Convolution", forward), ("ConvolutionBackward", backward)]:
            trial = Trial(ENTRIES[name], each)
            trial.check(acl, trial.arguments(), configurations("2"))


@pytest.mark.parametrize("taps", [3, 4])
def test_a_large_pixel_changes_no_bit_outside_its_windows(acl, taps):
    _, _, *rest = convolved(torch.float32, (1, 40, 15, 15), (40, 40, taps, taps)).arguments
    x, weight = torch.randn(1, 40, 15, 15), torch.randn(40, 40, taps, taps)
    is_reached = torch.zeros(1, 40, 16 - taps, 16 - taps, dtype=torch.bool)
    is_reached[..., 7 - taps : 7, 8 - taps : 8] = True
    spiked = x.clone()
    spiked[..., 6, 7] = 1e30

    def results(images):
        return next(results_on_each_isa(acl, "Convolution", [images, weight, *rest], [blank]))[0]

    blank = is_reached.float()
    assert torch.equal(results(x) != results(spiked), is_reached)
