// What the front end makes of one item of a job, and what the tuner starts from.
#pragma once

#include <functional>
#include <string>

#include "ir/program.h"
#include "ir/signature.h"

namespace redtune {

/// The one `sum` or `mean` of a workload whose order of summation is prescribed.
struct OrderedSum {
  std::vector<int> axes;
  bool is_mean = false;
};

struct Workload {
  std::string name;
  /// Canonical JSON text without `name` and `meta`. Its hash identifies the workload's trials.
  std::string definition;
  Signature signature;
  Program program;
  std::vector<std::string> warnings = {};  ///< About spellings that may not mean what they seem to.
  std::optional<OrderedSum> ordered_sum = {};
};

/// Builds a workload from its name and definition, for folders that may not include the front end.
using DefinitionReader = std::function<Workload(const std::string&, std::string_view)>;

}  // namespace redtune
