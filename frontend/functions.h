// The functions that programs may call, under NumPy's names and PyTorch's.
#pragma once

#include "frontend/evaluator.h"

namespace redtune {

Operand call_function(Evaluator& evaluator, const Syntax& call);

/// `x.T`.
NodeId reverse_axes(Tensors& tensors, NodeId x);

}  // namespace redtune
