// Sets of launches, described by the ranges and multiples of their dims.
#pragma once

#include <bitset>
#include <vector>

#include "ir/signature.h"

namespace redtune {

/// A range for each dim.
using Bucket = std::vector<Range>;

/// Whether some point lies in both.
bool overlap(const Bucket& a, const Bucket& b);

/// Whether a dim is in some stride but in no extent, and so says only where elements lie.
bool is_stride_dim(const Signature& signature, size_t dim);
/// The stride dims that are 1 throughout `bucket`.
std::vector<size_t> unit_strides_in(const Signature& signature, const Bucket& bucket);
/// The formulas with 1 in place of each of `dims`.
Shape with_ones(Shape formulas, const std::vector<size_t>& dims);

/// The launches that one schedule must get right.
struct Domain {
  Bucket bucket;
  std::vector<i64> multiples;      ///< Each dim is a multiple of its entry.
  bool general = false;            ///< Any dims, and pointers aligned only to their elements.
  Point typical;                   ///< Steers which choices rules offer, never what a choice does.
  bool misaligned = false;         ///< The bucket's dims, with pointers as for `general`.
  std::bitset<kMaxDims> odd = {};  ///< The dims that are an odd number of times their multiple.

  /// The job's whole tuned range, with pointers aligned as it says.
  static Domain tuned(const Signature& signature);
  /// Whatever a caller may pass.
  static Domain any(const Signature& signature);
  /// One point alone.
  static Domain at(const Point& point);

  /// From the texts that `describe` and Signature::describe give, unless it is misaligned.
  /// Throws InputError.
  static Domain parse(const Signature& signature, const std::string& domain,
                      const std::string& point);

  /// Such as `M=9..16 N=65..128/8`, `N=2..126/2*odd`, `M=9..16 misaligned`, or `general`.
  std::string describe(const Signature& signature) const;
  bool takes_any_pointers() const { return general || misaligned; }
  bool contains(std::span<const i64> point) const;
  /// The lowest and the highest value that each dim really takes.
  Bucket values() const;
  /// A value of the dim near the geometric middle of its range.
  i64 middle(size_t dim) const;
  i64 highest(const Expr& e) const { return bounds(e, bucket).high; }
  i64 lowest(const Expr& e) const { return bounds(e, bucket).low; }
  i64 usually(const Expr& e) const { return evaluate(e, typical); }
  bool divides(i64 divisor, const Expr& e) const {
    return known_divisor(e, multiples) % divisor == 0;
  }
};

}  // namespace redtune
