"""Writes docs/operators.md."""

from . import unsupported
from .declarations import PRODUCTS, USUAL_PRODUCTS, Operator, Parameter, types_by_product
from .element_types import ELEMENT_TYPES, abbreviate
from .sources import grouped

INTRODUCTION = """\
# Operators

`make docs` generates this page from the tables under `src/ops`; `foothill ops` lists them too.
[Results](results.md) has the rules that they share, and the decisions made for each.

Each operator has two phases: `aclnnXxxGetWorkspaceSize(parameters, &workspaceSize, &executor)`
checks and plans, and `aclnnXxx(workspace, workspaceSize, executor, stream)` queues the work.

- A parameter with no type is an `aclTensor*`. `?` marks one that may be null, and bold an output.
  One that is struck out is not supported, and must be null.
- ✓ means that there is also `aclnnInplaceXxx`, whose first tensor is its output too.
- The header `xxx` is `aclnnop/aclnn_xxx.h`.
- `real` is BOOL, `integers` and `floats`; `all` adds `complex`.
- Limits by product apply only when `FOOTHILL_SOC` is set. Unless a row gives others, they are that
  the Atlas inference series and training series have no BF16.
"""

HEADINGS = "| Operator | Parameters | In place | Header | Types | Result |\n" + "|---" * 6 + "|\n"


def product_limits(operator: Operator) -> list[str]:
    """Products with the same limit are named together."""
    if operator.product_types == types_by_product(operator.types, USUAL_PRODUCTS):
        return []
    limits: dict[str, list[str]] = {}
    for product, types in operator.product_types.items():
        lacking = [name for name in operator.types if name not in types]
        if not types:
            limit = "not available"
        elif len(lacking) > len(types):
            limit = f"only {', '.join(types)}"
        elif lacking:
            limit = f"no {', '.join(lacking)}"
        else:
            continue
        limits.setdefault(limit, []).append(PRODUCTS[product])
    return [f"{', '.join(products)}: {limit}" for limit, products in limits.items()]


def described(parameter: Parameter) -> str:
    kind = parameter.kind.removeprefix("acl").removesuffix("*")
    name = f"**{parameter.name}**" if parameter.is_output else parameter.name
    if parameter.unsupported:
        return f"~~{name}~~"
    nullable = parameter.optional and not parameter.required
    return ("" if kind == "Tensor" else f"{kind} ") + name + ("?" if nullable else "")


def row(operator: Operator, in_place: bool) -> str:
    own_types = [
        f"`{p.name}`: {abbreviate(p.types)}"
        for p in operator.parameters
        if p.types and not (p.is_output and p.types == ELEMENT_TYPES)
    ]
    cells = [
        operator.name,
        ", ".join(map(described, operator.parameters)),
        "✓" if in_place else "",
        operator.header.removeprefix("aclnn_").removesuffix(".h"),
        ". ".join([abbreviate(operator.types), *own_types, *product_limits(operator)]),
        operator.summary,
    ]
    return f"| {' | '.join(cells)} |\n"


def operator_list(operators: list[Operator]) -> str:
    in_place = {operator.base.name for operator in operators if operator.base}
    bases = [operator for operator in operators if not operator.base]
    tables = "".join(
        f"\n## {title.capitalize()}\n\n{HEADINGS}"
        + "".join(row(operator, operator.name in in_place) for operator in members)
        for title, members in sorted(grouped(bases, title_of).items())
    )
    return INTRODUCTION + tables + unsupported.listing(unsupported.load())


def title_of(operator: Operator) -> str:
    return operator.family + ("" if operator.topic == "operators" else f": {operator.topic}")
