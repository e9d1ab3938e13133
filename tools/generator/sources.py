"""Writes the C and C++ that follow from the declarations. Each function maps paths to contents."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from .declarations import (
    PLANNER_TYPES,
    SCALAR,
    SCALAR_LIST,
    TENSOR,
    TENSOR_LIST,
    Operator,
    Parameter,
    snake_case,
)
from .element_types import ELEMENT_TYPES, Types

NOTICE = "/* Generated from the operator tables. */\n"
GROUP_HEADERS = ("math", "nn", "cv", "transformer")

# ggml includes these, and calls nothing in them.
EMPTY_HEADERS = ("aclnn_grouped_matmul_v3.h", "aclnn_recurrent_gated_delta_rule.h", "aclnn_sum.h")

# The members of api::Call that convert arguments other than tensors.
READERS = {
    SCALAR: "scalar",
    SCALAR_LIST: "scalars",
    "aclIntArray*": "integers",
    "aclBoolArray*": "truths",
    "aclDataType": "element_type",
}

# What the planner of a foreach form gets for each. A lone tensor there holds numbers.
MEMBER_TYPES = {TENSOR_LIST: "Tensor", SCALAR_LIST: "Scalar", SCALAR: "Scalar", TENSOR: "Operand"}


def grouped(operators: list[Operator], key: Callable[[Operator], str]) -> dict[str, list[Operator]]:
    groups = defaultdict(list)
    for operator in operators:
        groups[key(operator)].append(operator)
    return groups


def phase_one(operator: Operator) -> str:
    parameters = "".join(f"{parameter.declaration}, " for parameter in operator.parameters)
    parameters += "uint64_t* workspaceSize, aclOpExecutor** executor"
    return f"aclnnStatus {operator.symbol}GetWorkspaceSize(\n    {parameters})"


def phase_two(operator: Operator) -> str:
    parameters = (
        "void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream"
    )
    return f"aclnnStatus {operator.symbol}(\n    {parameters})"


def type_set(types: Types) -> str:
    return f"TypeSet::of_bits({sum(1 << ELEMENT_TYPES.index(name) for name in types):#x})"


def public_headers(operators: list[Operator]) -> Iterator[tuple[str, str]]:
    by_header = grouped(operators, lambda operator: operator.header)
    by_header |= {header: [] for header in EMPTY_HEADERS if header not in by_header}
    for header, members in by_header.items():
        guard = f"FOOTHILL_ACLNNOP_{header.upper().replace('.', '_')}"
        declarations = "".join(
            f"/* {operator.summary}\n   Types: {', '.join(operator.types)}. */\n"
            f"{phase_one(operator)};\n{phase_two(operator)};\n\n{operator.also_declares}"
            for operator in sorted(members, key=lambda operator: operator.base is not None)
        )
        yield (
            f"include/aclnnop/{header}",
            f'{NOTICE}\n#ifndef {guard}\n#define {guard}\n\n#include "../aclnn/aclnn_base.h"\n\n'
            f'#ifdef __cplusplus\nextern "C" {{\n#endif\n\n{declarations}'
            "#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
        )
        # Older programs look for the headers here.
        yield f"include/aclnnop/level2/{header}", f'{NOTICE}\n#include "../{header}"\n'

    everything = "".join(f'#include "{header}"\n' for header in sorted(by_header))
    for group in GROUP_HEADERS:
        yield f"include/aclnnop/aclnn_ops_{group}.h", f"{NOTICE}\n{everything}"


def planner_types(operator: Operator) -> Iterator[str]:
    for parameter in operator.parameters:
        name = PLANNER_TYPES[parameter.kind]
        if parameter.unsupported:
            continue
        if operator.each:
            yield f"const {MEMBER_TYPES[parameter.kind]}&"
        elif parameter.kind not in (TENSOR, SCALAR):
            yield name
        else:
            yield f"const std::optional<{name}>&" if parameter.optional else f"const {name}&"


def overload(operator: Operator) -> str:
    """Forms that differ only in taking a scalar for a tensor share a planner."""
    types = re.sub(r"const (Scalar|Operand)&", "const Tensor&", ",".join(planner_types(operator)))
    return f"{operator.planner}({types})"


def prototype(forms: list[Operator]) -> str:
    parameters = ["Plan& plan"]
    names = [snake_case(p.name) for p in forms[0].parameters if not p.unsupported]
    for name, *types in zip(names, *map(planner_types, forms), strict=True):
        parameters.append(f"{types[0] if len(set(types)) == 1 else 'const Operand&'} /*{name}*/")
    return f"void {forms[0].planner}({', '.join(parameters)});\n"


def planner_headers(operators: list[Operator]) -> Iterator[tuple[str, str]]:
    planned = [operator for operator in operators if not operator.base and not operator.function]
    for family, members in grouped(planned, lambda operator: operator.family).items():
        prototypes = "".join(map(prototype, grouped(members, overload).values()))
        yield (
            f"generated/ops/{family}/planners.h",
            f'{NOTICE}\n#pragma once\n\n#include "ops/operand.h"\n#include "plan/plan.h"\n\n'
            f"namespace foothill::ops {{\n\n{prototypes}\n}}\n",
        )


def catalogue(operators: list[Operator]) -> tuple[str, str]:
    def row(operator: Operator) -> str:
        types = ", ".join(map(type_set, operator.product_types.values()))
        reshapes = str(operator.reshapes_outputs).lower()
        return f'    {{"{operator.symbol}", {{{types}}}, {reshapes}}},\n'

    rows = "".join(map(row, operators))
    return (
        "generated/catalogue.cpp",
        f'{NOTICE}\n#include "ops/catalogue.h"\n\nnamespace foothill::ops {{\n\n'
        f"constexpr Operator operators[] = {{\n{rows}}};\n\n"
        "std::span<const Operator> catalogue() { return operators; }\n\n}\n",
    )


def conversion(parameter: Parameter, role: str) -> str:
    """`role` is input or output."""
    arguments = f'"{parameter.name}", {parameter.name}'
    if parameter.kind in (TENSOR, TENSOR_LIST):
        arguments += f", {type_set(parameter.types)}" if parameter.types else ", {}"
    if parameter.reader:
        return f"call.{parameter.reader}({arguments})"
    reader = {TENSOR: role, TENSOR_LIST: f"{role}s"}.get(parameter.kind) or READERS[parameter.kind]
    return f"call.{'optional_' if parameter.optional else ''}{reader}({arguments})"


def planner_call(operator: Operator, arguments: list[str]) -> str:
    if not operator.function:
        return f"ops::{operator.planner}(call.plan(), {', '.join(arguments)});"
    *operands, out = arguments
    listed = ", ".join(reversed(operands) if operator.reversed else operands)
    return f"ops::pointwise<function::{operator.function}>(call.plan(), {{{listed}}}, {out});"


def planning(operator: Operator) -> Iterator[str]:
    """The statements that convert the arguments, inputs first, and call the planner."""
    arguments = []
    for parameter in operator.parameters:
        argument = parameter.name
        if parameter.unsupported:
            yield f'call.refuse("{argument}", {argument});'
            continue
        if parameter.is_input or parameter.kind in READERS:
            argument += "_in"
            yield f"[[maybe_unused]] const auto {argument} = {conversion(parameter, 'input')};"
        # Only a generated in-place form has a planner that takes selfRef twice.
        is_written = parameter.is_output and not operator.base
        arguments.append(f"{parameter.name}_out" if is_written else argument)
    for parameter in operator.parameters:
        if parameter.is_output:
            yield f"const auto {parameter.name}_out = {conversion(parameter, 'output')};"
    if operator.base:
        arguments.insert([p.is_output for p in operator.base.parameters].index(True), "selfRef_out")

    if not operator.each:
        yield planner_call(operator, arguments)
        return
    named = zip(operator.parameters, arguments, strict=True)
    lengths = ", ".join(f'ops::length("{p.name}", {x})' for p, x in named if p.kind != SCALAR)
    statement = planner_call(operator, [f"ops::member({x}, k)" for x in arguments])
    yield f"ops::for_each_member({{{lengths}}}, [&](size_t k) {{ {statement} }});"


def entry_points(operators: list[Operator]) -> tuple[str, str]:
    includes = {f"aclnnop/{operator.header}" for operator in operators}
    includes |= {f"ops/{operator.family}/planners.h" for operator in operators}
    includes |= {"api/opapi/call.h", "ops/formulas.h", "ops/members.h"}
    text = NOTICE + "".join(f'#include "{path}"\n' for path in sorted(includes))
    text += "\nusing namespace foothill;\n"
    for index, operator in enumerate(operators):
        required = ", ".join(f'{{"{p.name}", {p.name}}}' for p in operator.parameters if p.required)
        body = "".join(f"    {statement}\n" for statement in planning(operator))
        text += (
            f"\n{phase_one(operator)} {{\n"
            f"  return api::prepare({index}, {{{required}}}, workspaceSize, executor,\n"
            f"                      [&](api::Call& call) {{\n{body}  }});\n}}\n"
            f"\n{phase_two(operator)} {{\n"
            "  return api::launch(workspace, workspaceSize, executor, stream);\n}\n"
        )
    return "generated/entry_points.cpp", text


def all_sources(operators: list[Operator]) -> dict[str, str]:
    return dict(
        [
            *public_headers(operators),
            *planner_headers(operators),
            catalogue(operators),
            entry_points(operators),
        ]
    )
