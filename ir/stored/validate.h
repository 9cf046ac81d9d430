// What the runtime takes for granted of a signature and a plan that come from a file.
#pragma once

#include "ir/signature.h"
#include "ir/stored/plan.h"

namespace redtune {

/// Both throw InputError.
void validate(const Signature& signature);
void validate(const Plan& plan, const Signature& signature);

}  // namespace redtune
