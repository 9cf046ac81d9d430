#include "ir/expr.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>

#include "support/error.h"

namespace redtune {
namespace {

// Atoms share their operands, so a few lines could build a formula that takes years to walk.
constexpr int kMaxSize = 4096;
constexpr int kMaxDepth = 200;

[[noreturn]] void too_large() {
  throw InputError("a formula for a size or an index has more than {} parts or {} levels", kMaxSize,
                   kMaxDepth);
}

[[noreturn]] void overflow() { throw InputError("a size or integer overflows 64 bits"); }

i64 checked_add(i64 a, i64 b) {
  i64 sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow();
  return sum;
}

i64 checked_mul(i64 a, i64 b) {
  i64 result = 0;
  if (__builtin_mul_overflow(a, b, &result)) overflow();
  return result;
}

/// A constant appears as a term without factors.
std::vector<Term> all_terms(const Expr& e) {
  std::vector<Term> terms(e.terms().begin(), e.terms().end());
  if (e.constant_term() != 0) terms.push_back({{}, e.constant_term()});
  return terms;
}

std::optional<Term> divide(const Term& a, const Term& b) {
  if (b.coefficient == -1 || a.coefficient % b.coefficient != 0 ||
      !std::includes(a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end())) {
    return std::nullopt;
  }
  Term quotient{{}, a.coefficient / b.coefficient};
  std::set_difference(a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(),
                      std::back_inserter(quotient.factors));
  return quotient;
}

/// Splits `a` into `b * first + second`, with as many terms in `first` as divide evenly.
std::pair<Expr, Expr> divide_terms(const Expr& a, const Expr& b) {
  const std::vector<Term> divisor = all_terms(b);
  if (divisor.size() != 1)
    return a == b && b != 0 ? std::pair<Expr, Expr>{1, 0} : std::pair<Expr, Expr>{0, a};
  std::vector<Term> whole;
  std::vector<Term> rest;
  for (const Term& term : all_terms(a)) {
    const std::optional<Term> quotient = divide(term, divisor[0]);
    (quotient ? whole : rest).push_back(quotient.value_or(term));
  }
  return {Expr::sum_of(std::move(whole), 0), Expr::sum_of(std::move(rest), 0)};
}

bool surely_nonnegative(const Atom& atom) {
  if (atom.is_variable()) return true;
  if (atom.kind == Atom::Kind::Max) return surely_nonnegative(atom.a) || surely_nonnegative(atom.b);
  return surely_nonnegative(atom.a) && surely_nonnegative(atom.b);
}

bool has_nonnegative_factors(const Expr& e) {
  return std::ranges::all_of(e.terms(), [](const Term& term) {
    return std::ranges::all_of(term.factors, [](const Atom& a) { return surely_nonnegative(a); });
  });
}

/// Replaces the variables that only pull `e` down by the last value that they take.
Expr worst_case(const Expr& e) {
  Expr result = e.constant_term();
  for (const Term& term : e.terms()) {
    Expr part = term.coefficient;
    for (const Atom& atom : term.factors) {
      const bool bounded = atom.kind == Atom::Kind::Axis || atom.kind == Atom::Kind::Data;
      part = part * (bounded && term.coefficient < 0 ? atom.a - 1 : Expr(atom));
    }
    result = result + part;
  }
  return result;
}

Expr rebuild(Atom::Kind kind, const Expr& a, const Expr& b) {
  return kind == Atom::Kind::Div   ? floor_div(a, b)
         : kind == Atom::Kind::Min ? min(a, b)
                                   : max(a, b);
}

i64 saturate(__int128 value) {
  return static_cast<i64>(std::clamp<__int128>(value, -kMaxI64, kMaxI64));
}

/// Saturated ends stand for infinity, so nothing is ever subtracted from them.
i64 add_ends(i64 a, i64 b, i64 infinity) {
  return a == infinity || b == infinity ? infinity : saturate(static_cast<__int128>(a) + b);
}

template <class Operation>
Range over_corners(Range a, Range b, Operation op) {
  const auto [low, high] =
      std::minmax({op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)});
  return {low, high};
}

Range bounds(const Atom& atom, std::span<const Range> dims) {
  if (atom.kind == Atom::Kind::Dim) return dims[atom.id];
  const Range a = bounds(atom.a, dims);
  if (atom.is_variable()) return {0, a.high == kMaxI64 ? kMaxI64 : std::max<i64>(a.high - 1, 0)};
  const Range b = bounds(atom.b, dims);
  if (atom.kind == Atom::Kind::Min) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (atom.kind == Atom::Kind::Max) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (b.low > 0) {
    return over_corners(
        a, b, [](i64 x, i64 y) { return x == kMaxI64 || x == -kMaxI64 ? x : floor_div(x, y); });
  }
  const i64 reach = std::max(-a.low, a.high);
  return {a.low >= 0 && b.low >= 0 ? 0 : -reach, reach};
}

std::string to_string(const Atom& atom, const Speller& spell) {
  if (std::optional<std::string> text = spell(atom)) return *text;
  const auto operand = [&](const Expr& e) {
    const std::string text = to_string(e, spell);
    return atom.kind != Atom::Kind::Div || e.is_constant() || e.as_atom() != nullptr
               ? text
               : "(" + text + ")";
  };
  if (atom.kind == Atom::Kind::Div)
    return fmt::format("({} // {})", operand(atom.a), operand(atom.b));
  return fmt::format("{}({}, {})", atom.kind == Atom::Kind::Min ? "min" : "max", operand(atom.a),
                     operand(atom.b));
}

}  // namespace

Expr::Expr(Atom atom) { hold({Term{{std::move(atom)}, 1}}); }

void Expr::hold(std::vector<Term> terms) {
  for (const Term& term : terms) {
    for (const Atom& atom : term.factors) {
      size_ += atom.is_variable() ? 1 : 1 + atom.a.size_ + atom.b.size_;
      depth_ = std::max(depth_, 1 + std::max(atom.a.depth_, atom.b.depth_));
      if (size_ > kMaxSize || depth_ > kMaxDepth) too_large();
    }
  }
  if (!terms.empty()) terms_ = std::make_shared<std::vector<Term>>(std::move(terms));
}

Expr Expr::dim(int id) { return Expr(Atom{Atom::Kind::Dim, id}); }

Expr Expr::axis(int id, Expr extent) {
  return extent == 1 ? Expr(0) : Expr(Atom{Atom::Kind::Axis, id, std::move(extent)});
}

Expr Expr::data(int id, Expr extent) {
  return extent == 1 ? Expr(0) : Expr(Atom{Atom::Kind::Data, id, std::move(extent)});
}

std::span<const Term> Expr::terms() const {
  return terms_ ? std::span<const Term>(*terms_) : std::span<const Term>();
}

const Atom* Expr::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms_->front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.data() : nullptr;
}

Expr Expr::sum_of(std::vector<Term> terms, i64 constant) {
  std::sort(terms.begin(), terms.end());
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      constant = checked_add(constant, term.coefficient);
    } else if (!merged.empty() && merged.back().factors == term.factors) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  Expr result(constant);
  result.hold(std::move(merged));
  return result;
}

Expr operator+(const Expr& a, const Expr& b) {
  const i64 constant = checked_add(a.constant_, b.constant_);
  if (a.is_constant() || b.is_constant()) {
    Expr result = a.is_constant() ? b : a;
    result.constant_ = constant;
    return result;
  }
  std::vector<Term> terms = *a.terms_;
  terms.insert(terms.end(), b.terms_->begin(), b.terms_->end());
  return Expr::sum_of(std::move(terms), constant);
}

Expr operator*(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return checked_mul(a.constant_, b.constant_);
  if (a == 1) return b;
  if (b == 1) return a;
  if (a.terms().size() * b.terms().size() > kMaxSize) too_large();
  std::vector<Term> terms;
  for (const Term& x : all_terms(a)) {
    for (const Term& y : all_terms(b)) {
      Term& term = terms.emplace_back(Term{{}, checked_mul(x.coefficient, y.coefficient)});
      std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(), y.factors.end(),
                 std::back_inserter(term.factors));
    }
  }
  return Expr::sum_of(std::move(terms), 0);
}

std::strong_ordering operator<=>(const Expr& a, const Expr& b) {
  if (a.constant_ != b.constant_ || a.terms_ == b.terms_) return a.constant_ <=> b.constant_;
  const std::span<const Term> x = a.terms();
  const std::span<const Term> y = b.terms();
  return std::lexicographical_compare_three_way(x.begin(), x.end(), y.begin(), y.end());
}

std::optional<Expr> exact_div(const Expr& a, const Expr& b) {
  const auto [whole, rest] = divide_terms(a, b);
  return rest == 0 && b != 0 ? std::optional(whole) : std::nullopt;
}

Expr floor_div(const Expr& a, const Expr& b) {
  if (b == 0) return 0;
  if (b == -1) return -a;
  if (a.is_constant() && b.is_constant()) return floor_div(a.constant_term(), b.constant_term());
  // Kernels divide unsigned numbers, so what stays under the division must not turn negative.
  const auto [whole, rest] = divide_terms(a, b);
  if (rest == 0) return whole;
  if (!surely_nonnegative(rest)) return Expr(Atom{Atom::Kind::Div, 0, a, b});
  return surely_nonnegative(b - 1 - rest) ? whole : whole + Expr(Atom{Atom::Kind::Div, 0, rest, b});
}

Expr ceil_div(const Expr& a, const Expr& b) { return floor_div(a + b - 1, b); }
Expr mod(const Expr& a, const Expr& b) { return b == 0 ? 0 : a - b * floor_div(a, b); }

Expr min(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return std::min(a.constant_term(), b.constant_term());
  if (surely_nonnegative(b - a)) return a;
  if (surely_nonnegative(a - b)) return b;
  return Expr(Atom{Atom::Kind::Min, 0, std::min(a, b), std::max(a, b)});
}

Expr max(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return std::max(a.constant_term(), b.constant_term());
  // max(max(x, 0) - 2, 0) is max(x - 2, 0), so that cutting an extent again does not nest.
  const Expr shift = a.constant_term();
  const Expr unshifted = a - shift;
  if (const Atom* inner = unshifted.as_atom(); inner != nullptr && inner->kind == Atom::Kind::Max) {
    for (const auto& [lesser, other] :
         {std::pair(inner->a, inner->b), std::pair(inner->b, inner->a)}) {
      if (lesser.is_constant() && surely_nonnegative(b - lesser - shift))
        return max(other + shift, b);
    }
  }
  if (surely_nonnegative(b - a)) return b;
  if (surely_nonnegative(a - b)) return a;
  return Expr(Atom{Atom::Kind::Max, 0, std::min(a, b), std::max(a, b)});
}

Expr abs(const Expr& a) { return max(a, -a); }

Expr product(std::span<const Expr> factors) {
  return std::accumulate(factors.begin(), factors.end(), Expr(1), std::multiplies<>());
}

Expr dot(std::span<const Expr> a, std::span<const Expr> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), Expr(0));
}

Shape dense_strides(std::span<const Expr> shape) {
  Shape strides;
  for (size_t i = 0; i < shape.size(); ++i) strides.push_back(product(shape.subspan(i + 1)));
  return strides;
}

Shape unflatten(const Expr& flat, std::span<const Expr> shape) {
  const Shape strides = dense_strides(shape);
  Shape index;
  Expr outer = 0;
  for (size_t i = 0; i < shape.size(); ++i) {
    const Expr quotient = shape[i] == 1 ? outer : floor_div(flat, strides[i]);
    index.push_back(quotient - outer * shape[i]);
    outer = quotient;
  }
  return index;
}

bool surely_nonnegative(const Expr& e) {
  const auto adds = [](const Term& term) { return term.coefficient > 0; };
  // Walking the factors twice at every level would take exponential time.
  if (std::ranges::all_of(e.terms(), adds))
    return e.constant_term() >= 0 && has_nonnegative_factors(e);
  const Expr worst = worst_case(e);
  return worst.constant_term() >= 0 && std::ranges::all_of(worst.terms(), adds) &&
         has_nonnegative_factors(e) && has_nonnegative_factors(worst);
}

Expr substitute(const Expr& e, const Substitution& replacement) {
  Expr result = e.constant_term();
  for (const Term& term : e.terms()) {
    Expr part = term.coefficient;
    for (const Atom& atom : term.factors) {
      part = part * (atom.is_variable() ? replacement(atom).value_or(Expr(atom))
                                        : rebuild(atom.kind, substitute(atom.a, replacement),
                                                  substitute(atom.b, replacement)));
    }
    result = result + part;
  }
  return result;
}

void for_each_atom(const Expr& e, const std::function<void(const Atom&)>& visit) {
  for (const Term& term : e.terms()) {
    for (const Atom& atom : term.factors) {
      visit(atom);
      if (atom.is_variable()) continue;
      for_each_atom(atom.a, visit);
      for_each_atom(atom.b, visit);
    }
  }
}

bool uses(const Expr& e, Atom::Kind kind) {
  bool found = false;
  for_each_atom(e, [&](const Atom& atom) { found |= atom.kind == kind; });
  return found;
}

bool uses_axis(const Expr& e, int axis) {
  bool found = false;
  for_each_atom(
      e, [&](const Atom& atom) { found |= atom.kind == Atom::Kind::Axis && atom.id == axis; });
  return found;
}

std::optional<Expr> stride_along(const Expr& e, int axis) {
  std::vector<Term> stride;
  for (const Term& term : e.terms()) {
    Term rest = term;
    const size_t power = std::erase_if(
        rest.factors, [&](const Atom& a) { return a.kind == Atom::Kind::Axis && a.id == axis; });
    for (const Atom& atom : rest.factors) {
      if (!atom.is_variable() && (uses_axis(atom.a, axis) || uses_axis(atom.b, axis)))
        return std::nullopt;
    }
    if (power > 1) return std::nullopt;
    if (power == 1) stride.push_back(std::move(rest));
  }
  return Expr::sum_of(std::move(stride), 0);
}

i64 evaluate(const Expr& e, std::span<const i64> dims) {
  const Expr value = substitute(e, [&](const Atom& atom) {
    ensure(atom.kind == Atom::Kind::Dim, "evaluated an expression with loop variables");
    return Expr(dims[atom.id]);
  });
  return value.constant_term();
}

Range bounds(const Expr& e, std::span<const Range> dims) {
  Range total{saturate(e.constant_term()), saturate(e.constant_term())};
  for (const Term& term : e.terms()) {
    Range part{term.coefficient, term.coefficient};
    for (const Atom& atom : term.factors) {
      part = over_corners(part, bounds(atom, dims),
                          [](i64 x, i64 y) { return saturate(static_cast<__int128>(x) * y); });
    }
    total = {add_ends(total.low, part.low, -kMaxI64), add_ends(total.high, part.high, kMaxI64)};
  }
  return total;
}

i64 known_divisor(const Expr& e, std::span<const i64> dim_multiples) {
  i64 divisor = std::abs(e.constant_term());
  for (const Term& term : e.terms()) {
    i64 part = term.coefficient;
    for (const Atom& atom : term.factors) {
      if (atom.kind == Atom::Kind::Dim) part = checked_mul(part, dim_multiples[atom.id]);
    }
    divisor = std::gcd(divisor, part);
  }
  return divisor;
}

std::string to_string(const Expr& e, const Speller& spell) {
  std::vector<Term> terms = all_terms(e);
  std::ranges::stable_partition(terms, [](const Term& term) { return term.coefficient > 0; });
  std::string text;
  for (const Term& term : terms) {
    const bool negative = term.coefficient < 0;
    text += text.empty() ? (negative ? "-" : "") : (negative ? " - " : " + ");
    std::string factors;
    for (const Atom& atom : term.factors)
      factors += (factors.empty() ? "" : " * ") + to_string(atom, spell);
    const std::string size = std::to_string(term.coefficient).substr(negative ? 1 : 0);
    text += factors.empty() ? size : size == "1" ? factors : fmt::format("{} * {}", factors, size);
  }
  return text.empty() ? "0" : text;
}

}  // namespace redtune
