"""Judges results."""

import torch

from .values import bits


def same_bits(a, b):
    if a.dtype.is_complex:
        a, b = torch.view_as_real(a.contiguous()), torch.view_as_real(b.contiguous())
    return torch.equal(bits(a), bits(b))


def assert_same(actual, expected, keeps_bits):
    assert actual.shape == expected.shape
    if same_bits(actual, expected):
        return
    assert not keeps_bits, f"the bits differ:\n{actual}\n{expected}"
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
    assert actual.dtype != torch.bool, "a computed BOOL is 0 or 1"


def assert_near(actual, precise, tolerance, computed_as):
    """Halves are computed as floats, so they are allowed little more than their own rounding."""
    assert actual.shape == precise.shape
    stored = torch.finfo(actual.dtype)
    in_double = min(stored.bits, torch.finfo(computed_as).bits) == 64
    working = torch.finfo(torch.float64 if in_double else torch.float32)
    wide = torch.complex128 if actual.is_complex() else torch.float64
    found = actual.to(wide)
    rounded = precise.to(computed_as if stored.bits == 64 else actual.dtype).to(wide)

    allowed = stored.eps * (precise.abs() / 2 + stored.tiny) * (2 if actual.is_complex() else 1)
    allowed += tolerance.ulps * working.eps * (precise.abs() + tolerance.floor + working.tiny)
    near = ((found - precise).abs() <= allowed) & precise.isfinite()
    wrong = ~(near | (found == rounded) | (found.isnan() & precise.isnan()))
    assert not wrong.any(), (
        f"{int(wrong.sum())} are wrong, at {wrong.nonzero()[:4].tolist()}: "
        f"{found[wrong][:4].tolist()} for {precise[wrong][:4].tolist()}"
    )
