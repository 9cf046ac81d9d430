// For callers that pass tensors and no dims, as Python and `redtune run` do.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/signature.h"

namespace redtune {

/// How a caller's tensor lies in memory. Strides are in elements, and may be left out.
struct Layout {
  std::span<const i64> shape;
  std::span<const i64> strides = {};
};

/// Works out a workload's dims from its inputs' shapes and strides.
class DimSolver {
 public:
  static constexpr i64 kUnknown = -1;

  /// An extent or stride that equals `rest + factor * dim`, where neither part mentions the dim.
  struct Clue {
    size_t dim = 0;
    size_t input = 0;
    size_t axis = 0;
    bool is_stride = false;
    Expr rest = 0;
    Expr factor = 1;
    std::vector<size_t> needs = {};  ///< The other dims that it mentions.
  };

  /// The signature must outlive it.
  explicit DimSolver(const Signature& signature);

  const std::vector<Clue>& clues() const { return clues_; }

  /// Fills in the dims that are kUnknown, and throws InputError unless every shape then fits.
  void solve(std::span<const Layout> inputs, std::span<i64> dims) const;

  /// Fills in those of the kUnknown dims that the inputs tell, and checks nothing.
  void infer(std::span<const Layout> inputs, std::span<i64> dims) const;
  /// Throws InputError if a dim is kUnknown.
  void require_known(std::span<const i64> dims) const;

  /// Whether argument number `argument` has this shape at `dims`.
  bool has_shape(size_t argument, std::span<const i64> shape, std::span<const i64> dims) const;
  /// The same for the strides of a layout of the right rank, as far as they matter.
  bool has_strides(size_t argument, const Layout& layout, std::span<const i64> dims) const;
  [[noreturn]] void refuse_shape(size_t argument, std::span<const i64> shape,
                                 std::span<const i64> dims) const;

 private:
  void add_clues(Clue place, const Expr& e);

  const Signature& signature_;
  std::vector<Clue> clues_;
};

}  // namespace redtune
