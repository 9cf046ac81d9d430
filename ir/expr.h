// Integer formulas over dims and loop variables: their algebra, their bounds and their text.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/integers.h"

namespace redtune {

struct Atom;
struct Term;

/// An integer known only at launch or inside a kernel: an extent, a stride, an address.
///
/// It is kept as a polynomial in canonical form, so `==` sees through algebra. A remainder is
/// written `a - b * (a // b)`; that is what lets the index of a reshape cancel to a plain offset.
/// Arithmetic throws InputError if it overflows 64 bits, or if its result is too large to walk.
class Expr {
 public:
  Expr(i64 constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor)
  explicit Expr(Atom atom);

  /// The workload's dim number `id`. Dims are never negative.
  static Expr dim(int id);
  /// A loop variable in [0, extent).
  static Expr axis(int id, Expr extent);
  /// An index in [0, extent) that the kernel computes from data: the Value numbered `id`.
  static Expr data(int id, Expr extent);

  std::span<const Term> terms() const;
  i64 constant_term() const { return constant_; }
  bool is_constant() const { return !terms_; }
  /// The atom that this expression consists of, or null.
  const Atom* as_atom() const;
  /// How many atoms it has when written out, with those inside other atoms.
  int size() const { return size_; }

  friend Expr operator+(const Expr& a, const Expr& b);
  friend Expr operator*(const Expr& a, const Expr& b);
  friend Expr operator-(const Expr& a) { return a * -1; }
  friend Expr operator-(const Expr& a, const Expr& b) { return a + -b; }
  friend std::strong_ordering operator<=>(const Expr& a, const Expr& b);
  friend bool operator==(const Expr& a, const Expr& b) { return std::is_eq(a <=> b); }

  /// Sorts and adds up like terms.
  static Expr sum_of(std::vector<Term> terms, i64 constant);

 private:
  void hold(std::vector<Term> terms);

  std::shared_ptr<const std::vector<Term>> terms_;
  i64 constant_ = 0;
  int size_ = 0;
  int depth_ = 0;
};

struct Atom {
  enum class Kind : std::uint8_t { Dim, Axis, Data, Div, Min, Max };

  Kind kind = Kind::Dim;
  int id = 0;
  Expr a = 0;  ///< The first operand, or the extent of an Axis or Data.
  Expr b = 0;

  bool is_variable() const { return kind == Kind::Dim || kind == Kind::Axis || kind == Kind::Data; }
  friend std::strong_ordering operator<=>(const Atom&, const Atom&) = default;
};

struct Term {
  std::vector<Atom> factors;  ///< Sorted, never empty.
  i64 coefficient = 1;

  friend std::strong_ordering operator<=>(const Term&, const Term&) = default;
};

using Shape = std::vector<Expr>;

Expr floor_div(const Expr& a, const Expr& b);
Expr ceil_div(const Expr& a, const Expr& b);
Expr mod(const Expr& a, const Expr& b);
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
Expr abs(const Expr& a);
Expr product(std::span<const Expr> factors);
Expr dot(std::span<const Expr> a, std::span<const Expr> b);
/// `a / b`, if `b` is a single term that divides every term of `a`.
std::optional<Expr> exact_div(const Expr& a, const Expr& b);

/// The strides of a C-ordered tensor.
Shape dense_strides(std::span<const Expr> shape);
/// The index of C-order position `flat` in `shape`.
Shape unflatten(const Expr& flat, std::span<const Expr> shape);

/// True only if `e >= 0` whatever its variables are.
bool surely_nonnegative(const Expr& e);

/// Replaces each variable for which `replacement` gives something, and simplifies.
using Substitution = std::function<std::optional<Expr>(const Atom&)>;
Expr substitute(const Expr& e, const Substitution& replacement);

/// Visits every atom, including the operands of other atoms.
void for_each_atom(const Expr& e, const std::function<void(const Atom&)>& visit);
bool uses(const Expr& e, Atom::Kind kind);
bool uses_axis(const Expr& e, int axis);
/// How far `e` moves for one step along `axis`, if that is the same everywhere.
std::optional<Expr> stride_along(const Expr& e, int axis);

/// The value of an expression over dims alone.
i64 evaluate(const Expr& e, std::span<const i64> dims);
/// A range that holds `e` while the dims stay in theirs. It saturates at +-kMaxI64.
Range bounds(const Expr& e, std::span<const Range> dims);
/// A number that surely divides `e`, given one for each dim; 0 if `e` is 0.
i64 known_divisor(const Expr& e, std::span<const i64> dim_multiples);

/// Prints in Python's syntax. `spell` names each variable, and may take over any other atom.
using Speller = std::function<std::optional<std::string>(const Atom&)>;
std::string to_string(const Expr& e, const Speller& spell);

}  // namespace redtune
