#include "lower/rewrites.h"
#include "plan/build/chosen_rows.h"
#include "plan/build/formulas.h"
#include "plan/build/temporaries.h"

namespace foothill::lower {

void rewrite(Plan& plan, const SumRows& step) {
  const View totals = workplace(plan, working_type(step.table.type), step.output);
  plan.fill(Scalar::of(0), totals);
  ChosenRows(plan, step.table, step.indices).combine(Combine::add, step.factors, step.bags, totals);
  plan.copy(totals, step.output);
}

}  // namespace foothill::lower
