// Finds the arguments of a launch that share memory.
#pragma once

#include "runtime/launcher.h"

namespace redtune {

/// Kernels take it that what they write overlaps nothing but the input that it replaces.
class Aliasing {
 public:
  /// An input that an output overlaps, with the addresses of its first and last byte.
  struct Endangered {
    size_t input = 0;
    Range bytes;
  };

  /// The signature must outlive it.
  explicit Aliasing(const Signature& signature);

  /// The quick test that every launch makes, by first and last addresses alone.
  bool is_possible(const Call& call) const;

  /// The inputs that `launcher` might overwrite before it has read them. Throws InputError if two
  /// outputs overlap, or the workspace overlaps an argument, since then no result is right.
  std::vector<Endangered> endangered(const Call& call, const Launcher& launcher) const;

 private:
  /// A tensor's slots in `formulas_`. The offsets are in bytes from element 0.
  struct Span {
    size_t argument = 0;
    int elements = 0;
    int low = 0;
    int high = 0;
  };

  const Signature& signature_;
  ExprProgram formulas_;
  std::vector<Span> spans_;  ///< Inputs first. One that an output replaces is left to that output.
  size_t first_output_ = 0;
};

}  // namespace redtune
