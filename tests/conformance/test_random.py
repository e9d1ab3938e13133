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
