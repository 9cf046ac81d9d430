// Tells when no schedule can keep `invariant_over`, because the program itself does not.
#pragma once

#include <optional>
#include <string>

#include "ir/workload.h"

namespace redtune {

/// How the values in an output's rows along dim number `dim` follow that dim's size, such as "it
/// reduces over M". Nothing if they do not. Outputs that have no such rows do not count.
std::optional<std::string> dependence_on(const Workload& workload, size_t dim);

}  // namespace redtune
