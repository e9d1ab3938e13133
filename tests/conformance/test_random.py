"""The random operators have the right statistics. Each bound is five standard errors wide."""

import math

import pytest
import torch

from .harness import results_of
from .operators.distributions import philox

COUNT = 400_000
ERROR = 5 / math.sqrt(COUNT)


def uniform(acl, dtype=torch.float32, seed=1, offset=0, low=0.0, high=1.0):
    return results_of(
        acl, "InplaceUniform", torch.empty(COUNT, dtype=dtype), low, high, seed, offset
    ).double()


def largest_gap(shares):
    """The Kolmogorov-Smirnov distance of numbers that should be uniform on [0, 1]."""
    return (shares.sort().values - torch.arange(COUNT) / COUNT).abs().max()


def correlation(a, b):
    return torch.corrcoef(torch.stack([a, b]))[0, 1].abs()


def test_the_oracle_is_the_published_generator():
    assert philox(1, 0, 0).tolist() == [[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_uniform_numbers_are_even_and_independent(acl, dtype):
    numbers = uniform(acl, dtype)
    assert largest_gap(numbers) < ERROR / 2
    for lag in (1, 2, 4, 1024):
        assert correlation(numbers[lag:], numbers[:-lag]) < ERROR


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_rounding_never_reaches_the_upper_bound(acl, dtype):
    numbers = uniform(acl, dtype, low=64.0, high=66.0)
    assert numbers.min() >= 64
    assert numbers.max() < 66


def test_each_integer_is_as_likely(acl):
    counts = (uniform(acl, torch.int8, low=-3.0, high=5.0) + 3).long().bincount()
    assert len(counts) == 8
    assert (counts / COUNT - 1 / 8).abs().max() < ERROR / 3


@pytest.mark.parametrize(("seed", "offset"), [(2, 0), (1, 1), (1, 4), (1 + 2**32, 0), (1, 2**32)])
def test_another_seed_or_offset_shares_nothing(acl, seed, offset):
    first, second = uniform(acl, torch.float64), uniform(acl, torch.float64, seed, offset)
    assert correlation(first, second) < ERROR
    assert not torch.isin(first, second).any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_normal_numbers_have_the_bell_curve(acl, dtype):
    numbers = results_of(acl, "NormalFloatFloat", 3.0, 2.0, 7, 0, torch.empty(COUNT, dtype=dtype))
    standard = (numbers.double() - 3) / 2
    assert largest_gap(torch.special.ndtr(standard)) < ERROR / 2
    assert abs(standard.var() - 1) < ERROR * math.sqrt(2)
    assert abs(standard.pow(4).mean() - 3) < ERROR * math.sqrt(96)
    assert correlation(standard[::2].square(), standard[1::2].square()) < ERROR * math.sqrt(2)


def test_bernoulli_keeps_to_each_probability(acl):
    prob = torch.tensor([0, 0.01, 0.5, 0.9, 1])
    model = torch.empty(COUNT, 5, dtype=torch.bool)
    shares = results_of(acl, "BernoulliTensor", model, prob, 3, 0, model).double().mean(0)
    assert ((shares - prob).abs() <= ERROR * (prob * (1 - prob)).sqrt()).all()


@pytest.mark.parametrize("replacement", [True, False])
def test_classes_are_drawn_by_their_weights(acl, replacement):
    weights = torch.tensor([1.0, 0.0, 3.0, 4.0])
    model = torch.empty(COUNT, 2, dtype=torch.int64)
    drawn = results_of(acl, "Multinomial", weights.repeat(COUNT, 1), 2, replacement, 3, 0, model)
    second = weights * (1 if replacement else 1 - torch.eye(4))
    expected = weights[:, None] / weights.sum() * second / second.sum(-1, keepdim=True)
    shares = (drawn[:, 0] * 4 + drawn[:, 1]).bincount(minlength=16).reshape(4, 4) / COUNT
    assert ((shares - expected).abs() <= ERROR * expected.sqrt()).all()


def test_a_permutation_keeps_no_order(acl):
    order = results_of(acl, "Randperm", COUNT, 1, 0, torch.empty(COUNT, dtype=torch.int64))
    assert torch.equal(order.sort().values, torch.arange(COUNT))
    assert correlation(order.double(), torch.arange(COUNT).double()) < ERROR


def test_every_bit_of_a_wide_whole_number_is_even(acl):
    model = torch.empty(COUNT, dtype=torch.int64)
    numbers = results_of(acl, "InplaceRandomWithoutFromTo", model, 1, 0)
    for bit in range(63):
        assert abs((numbers >> bit & 1).double().mean() - 0.5) < ERROR / 2


def test_dropout_keeps_the_mean(acl):
    ones, mask = torch.ones(COUNT), torch.empty(COUNT // 8, dtype=torch.uint8)
    kept, _ = results_of(acl, "DropoutV3", ones, None, 0.2, 1, 0, ones, mask)
    assert abs(kept.mean() - 1) < ERROR / 2
    assert correlation(kept[1:], kept[:-1]) < ERROR


def test_a_whole_number_is_not_rounded_out_of_its_range(acl):
    model = torch.empty(COUNT, dtype=torch.bfloat16)
    numbers = results_of(acl, "InplaceRandom", model, -999, 1000, 1, 0)
    assert (numbers.min().item(), numbers.max().item()) == (-996, 996)


def test_an_exponential_number_is_never_zero(acl):
    """With this seed, one of the uniform numbers is 0."""
    assert results_of(acl, "SimThreadExponential", torch.empty(2**22), 2**22, 1.0, 9, 0).min() > 0
