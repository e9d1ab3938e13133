"""The conformance table: one entry for each operator. In-place and foreach forms follow
from their bases."""

from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

import torch

from binding import OPERATORS

from ..oracle import expect
from .foreach import foreach_form


def in_place_form(base):
    """It has those of its base's cases whose result fits the first argument."""

    def cases(dtype):
        for case in base.cases(dtype):
            target, (result,) = case.arguments[0], expect(base, case)
            fits = result.values.shape == target.shape and torch.can_cast(
                result.values.dtype, dtype
            )
            if fits and not case.out_type and target.dtype == dtype and 0 not in target.stride():
                yield replace(case, out_type=dtype)

    def for_self_ref(failures):
        """Those that name no argument which only the base has."""
        return [
            failure
            for failure in failures
            if isinstance(failure.arguments, dict)
            and not {"self", "out"} & failure.arguments.keys()
            and "`self`" not in failure.message
        ]

    def keeps_its_type(dtype):
        (result,) = expect(base, next(iter(base.cases(dtype))))
        return torch.can_cast(result.values.dtype, dtype)

    types = tuple(filter(keeps_its_type, base.types))
    return replace(
        base,
        types=types,
        name=f"Inplace{base.name}",
        cases=cases,
        large_cases=tuple,
        refusals=for_self_ref(base.refusals),
        faults=for_self_ref(base.faults),
    )


ENTRIES = {
    entry.name: entry
    for module in iter_modules(__path__)
    for entry in getattr(import_module(f"{__name__}.{module.name}"), "ENTRIES", [])
}
ENTRIES |= {
    name: in_place_form(ENTRIES[operator.base.name])
    for name, operator in OPERATORS.items()
    if operator.base and name not in ENTRIES and operator.base.name in ENTRIES
}
ENTRIES |= {
    name: foreach_form(operator, ENTRIES[operator.each])
    for name, operator in OPERATORS.items()
    if isinstance(operator.each, str)
}
