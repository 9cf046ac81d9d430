#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "support/integers.h"

namespace redtune {

using Choice = std::variant<i64, std::string>;

/// The named decisions that pick one schedule out of a workload's search space.
using Config = std::map<std::string, Choice, std::less<>>;

/// Changes whenever the same Config would come to mean another schedule.
inline constexpr int kSearchSpaceVersion = 1;

std::string to_string(const Choice& choice);
/// Such as `tree_reduce_num=128 warp_num=4`.
std::string to_string(const Config& config);

/// Such as `k1.`. It is empty for a decision of the first kernel, or of the whole program.
std::string_view kernel_prefix(std::string_view decision);
/// Whether a decision belongs to a small kernel that only merges partial results.
bool is_minor(std::string_view decision);

/// Stands for a config where thousands must be remembered. It is never stored.
size_t fingerprint(const Config& config);

}  // namespace redtune
