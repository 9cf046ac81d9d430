// The exceptions that redtune throws. Their class decides the exit status.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace redtune {

/// An exception whose message is formatted in place.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The user's job, file or arguments are at fault. Exit status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The machine let us down: a compiler, the GPU, the disk. Exit status 1.
class WorkError : public Error {
 public:
  using Error::Error;
};

class OutOfMemory : public WorkError {
 public:
  using WorkError::WorkError;
};

/// A bug in redtune.
class InternalError : public Error {
 public:
  explicit InternalError(std::string_view what) : Error("internal error: {}", what) {}
};

inline void ensure(bool holds, std::string_view otherwise) {
  if (!holds) throw InternalError(otherwise);
}

}  // namespace redtune
