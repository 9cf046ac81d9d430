// The hash under which definitions, sources and cubins are stored.
#pragma once

#include <string>
#include <string_view>

namespace redtune {

/// 32 hexadecimal digits that are the same on every machine and in every release.
std::string stable_hash(std::string_view bytes);

}  // namespace redtune
