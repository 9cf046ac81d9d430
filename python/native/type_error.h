// Raises Python's TypeError with a formatted message.
#pragma once

#include <fmt/core.h>
#include <nanobind/nanobind.h>

#include <utility>

namespace redtune {

template <class... Args>
[[noreturn]] void wrong_type(fmt::format_string<Args...> format, Args&&... args) {
  throw nanobind::type_error(fmt::format(format, std::forward<Args>(args)...).c_str());
}

}  // namespace redtune
