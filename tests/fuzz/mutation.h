#pragma once

#include <string>
#include <string_view>

#include "rules/space.h"

namespace redtune::test {

/// `text` with one token or bracketed run changed, dropped, doubled or taken from `donor`. Changes
/// to single bytes rarely get past a syntax, and these often do.
std::string mutated(std::string_view text, std::string_view donor, Random& random);

}  // namespace redtune::test
