// A workload's JSON in the one spelling that is stored and hashed.
#pragma once

#include "ir/stored/json.h"

namespace redtune {

/// Checks the form of a job's workload, and rewrites it so that it has one spelling: no `name` or
/// `meta`, defaults filled in, and dims and inputs as arrays of objects with a `name`.
/// The result is itself a valid workload, and is its own canonical form.
Json canonical_definition(const Json& workload);

}  // namespace redtune
