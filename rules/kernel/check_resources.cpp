#include "ir/schedule/resources.h"
#include "rules/rules.h"

namespace redtune {

void check_resources(Schedule& schedule, size_t k, Chooser& /*choose*/) {
  const std::string missing = shortage(lower_kernel(schedule, schedule.kernels[k]));
  if (!missing.empty()) throw Refusal("{}", missing);
}

}  // namespace redtune
