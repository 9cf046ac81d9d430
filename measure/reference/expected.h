#pragma once

#include "ir/workload.h"
#include "measure/reference/tensor_ops.h"

namespace redtune {

/// A workload's outputs for given inputs: the unscheduled program, evaluated node by node in double
/// precision, with a bound on the error that correct kernels may have.
class Expected {
 public:
  Expected(TaskRunner& tasks, const Workload& workload, const Point& point,
           const Arguments& inputs);

  /// Describes an output element that is out of bounds; empty if there is none.
  std::string mismatch(const Arguments& actual) const;

 private:
  TaskRunner& tasks_;
  const Signature& signature_;
  std::vector<ReferenceTensor> outputs_;
};

}  // namespace redtune
