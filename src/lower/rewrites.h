#pragma once

// Each adds simpler steps that compute what its step does. Those may be rewritten in their turn.

#include "plan/plan.h"

namespace foothill::lower {

void rewrite(Plan& plan, const MatrixProduct& step);
void rewrite(Plan& plan, const Matmul& step);
void rewrite(Plan& plan, const Convolution& step);
void rewrite(Plan& plan, const FilterGradient& step);
void rewrite(Plan& plan, const ReduceWindows& step);
void rewrite(Plan& plan, const Fold& step);
void rewrite(Plan& plan, const Resize& step);
void rewrite(Plan& plan, const Resample& step);
void rewrite(Plan& plan, const GridSample& step);
void rewrite(Plan& plan, const GridSampleGradient& step);
void rewrite(Plan& plan, const Softmax& step);
void rewrite(Plan& plan, const Normalise& step);
void rewrite(Plan& plan, const NormaliseGradient& step);
void rewrite(Plan& plan, const SumRows& step);
void rewrite(Plan& plan, const Attend& step);
void rewrite(Plan& plan, const AttendWithDropout& step);
void rewrite(Plan& plan, const AttendGradient& step);

}  // namespace foothill::lower
