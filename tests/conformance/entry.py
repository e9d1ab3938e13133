"""What the conformance table says about one operator."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import torch


@dataclass
class Case:
    arguments: tuple
    """Every argument but the outputs, in order."""
    out_type: torch.dtype | None = None
    """If given, the result is cast to this."""
    options: dict = field(default_factory=dict)
    """For the oracle alone."""


def case(*arguments, out_type=None, **options):
    return Case(arguments, out_type, options)


@dataclass
class Refusal:
    """A call that must fail."""

    message: str
    """Part of the explanation."""
    arguments: tuple | dict
    """Every argument, outputs included; or by name, those that differ from the ordinary call."""


def refusal(message, *arguments, **changes):
    return Refusal(message, arguments or changes)


@dataclass(frozen=True)
class Tolerance:
    """How far a result may be from the one in double precision, besides its own rounding."""

    ulps: float
    """In last places of FLOAT, or of DOUBLE for a result of that precision."""
    floor: float = 0
    """Where terms cancel, results smaller than this are measured as if they were this large."""


@dataclass
class Entry:
    name: str
    types: tuple
    """From the operator's reference page or PyTorch, not from our own declaration."""
    oracle: Callable
    """Takes a case's arguments. Returns the output, or a tuple with None for one that is null
    or left alone."""
    cases: Callable[[torch.dtype], Iterable[Case]]
    """The first is an ordinary call, which the tests of refusals start from."""
    large_cases: Callable[[], Iterable[Case]] = tuple
    """Big enough to be shared between threads, and some to bypass the cache."""
    refusals: Iterable[Refusal] = ()
    """Those that the tests of every operator do not cover."""
    faults: Iterable[Refusal] = ()
    """Calls that are accepted, and fail with 507035 when they run."""
    tolerance: Tolerance | None = None
    """Without one, results must be exactly PyTorch's."""
    products: dict | None = None
    """The types on each product line that does not have them all, where its page was followed.
    Those operators are tested most thoroughly."""
    unused: tuple = ()
    """Tensors whose data the ordinary call does not touch."""
    keeps_bits: bool = False
    """Whether NaN payloads and the signs of zeros must match too."""
    moves_bools: bool = False
    """Whether a BOOL result is a copy of an input's byte, and so not always 0 or 1."""
    capacity: Callable | None = None
    """The shapes to give outputs whose real shapes depend on the data."""


def usual_products(types):
    """Most operators are missing on the 200I/500 A2, and lack BF16 before the A2."""
    older = tuple(dtype for dtype in types if dtype != torch.bfloat16)
    return {"edge": (), "inference": older, "training": older}
