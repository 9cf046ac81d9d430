// What the host adds to the tables of ir/vocabulary.h.
#pragma once

#include <string_view>
#include <vector>

#include "ir/vocabulary.h"

namespace redtune {

template <class Enum>
concept HasTraits = requires(Enum value) { traits_of(value).name; };

template <HasTraits Enum>
constexpr std::string_view name_of(Enum value) {
  return traits_of(value).name;
}

/// All types, all operations or all reducers.
template <HasTraits Enum>
const std::vector<Enum>& every() {
  static const std::vector<Enum> kAll = [] {
    std::vector<Enum> all;
    while (traits_of(static_cast<Enum>(all.size())).name != nullptr)
      all.push_back(static_cast<Enum>(all.size()));
    return all;
  }();
  return kAll;
}

}  // namespace redtune
