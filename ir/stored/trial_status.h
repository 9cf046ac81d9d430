// What came of one attempt at a schedule.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace redtune {

enum class TrialStatus : std::uint8_t {
  Ok,
  Wrong,
  Fault,
  Timeout,
  Uncompiled,
  Disturbed,  ///< Another process used the GPU, or the times scattered.
  Aborted,    ///< The compiler's process was lost, or the GPU was out of memory.
};

/// As databases have them.
inline constexpr std::array<std::string_view, 7> kTrialStatusNames = {
    "ok", "wrong", "fault", "timeout", "uncompiled", "disturbed", "aborted"};

inline std::string_view name_of(TrialStatus status) {
  return kTrialStatusNames.at(static_cast<size_t>(status));
}

/// A name that this release does not know says nothing of the schedule, as if it was aborted.
inline TrialStatus trial_status_named(std::string_view name) {
  const auto place = std::ranges::find(kTrialStatusNames, name) - kTrialStatusNames.begin();
  return std::min(static_cast<TrialStatus>(place), TrialStatus::Aborted);
}

/// Whether the machine is to blame rather than the schedule, which a later run may try again.
constexpr bool is_inconclusive(TrialStatus status) {
  return status == TrialStatus::Disturbed || status == TrialStatus::Aborted;
}

}  // namespace redtune
