"""Usage: operator_table.py FILE. Writes the definition that operator_table.h declares."""

import sys
from pathlib import Path

from generator import declarations


def row(operator):
    parameters = ", ".join(
        f'{{"{p.name}", "{p.kind}", {str(p.optional).lower()}, '
        f'"{" ".join(p.types or operator.types)}"}}'
        for p in operator.parameters
    )
    arguments = "".join(f"words[{k}], " for k in range(len(operator.parameters)))
    return (
        f'{{"{operator.symbol}", {{{parameters}}},\n'
        " [](const Word* words, uint64_t* size, aclOpExecutor** executor) {\n"
        f"   return {operator.symbol}GetWorkspaceSize({arguments}size, executor); }},\n"
        f" {operator.symbol}}},\n"
    )


Path(sys.argv[1]).write_text(
    '#include "aclnnop/aclnn_ops_math.h"\n#include "fuzz/operator_table.h"\n\n'
    "namespace foothill::fuzz {\n"
    f"const Operator table[] = {{\n{''.join(map(row, declarations.load()))}}};\n"
    "std::span<const Operator> operators() { return table; }\n}\n"
)
