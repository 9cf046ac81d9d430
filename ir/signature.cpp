#include "ir/signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace redtune {

size_t Signature::input_count() const {
  return std::ranges::count(arguments, false, &Argument::is_output);
}

bool Signature::is_replaced(size_t input) const {
  return std::ranges::count(arguments, static_cast<int>(input), &Argument::in_place_of) > 0;
}

bool Signature::is_invariant() const { return std::ranges::any_of(dims, &Dim::invariant); }

bool Signature::fits_version_1() const {
  return !is_ordered() && std::ranges::none_of(arguments, [](const Argument& a) {
    return !is_in_version_1(a.type) ||
           (a.is_output && a.in_place_of < 0 && a.strides != dense_strides(a.shape));
  });
}

const Requirement* Signature::broken_at(const Point& point) const {
  for (const Requirement& requirement : requirements) {
    if (evaluate(requirement.nonnegative, point) < 0) return &requirement;
  }
  return nullptr;
}

Point Signature::middle() const {
  Point point;
  for (const Dim& dim : dims) point.push_back(middle_of(dim.range, dim.multiple_of));
  return point;
}

i64 Signature::bytes_at(const Point& point) const {
  std::vector<Range> exactly;
  for (const i64 value : point) exactly.push_back({value, value});
  Expr total = 0;
  for (const Argument& argument : arguments) {
    if (!argument.by_value) total = total + product(argument.shape) * size_of(argument.type);
  }
  return bounds(total, exactly).high;
}

std::string Signature::describe(const Expr& e) const {
  return to_string(e, [&](const Atom& atom) -> std::optional<std::string> {
    if (atom.kind == Atom::Kind::Dim) return dims[atom.id].name;
    if (!atom.is_variable()) return std::nullopt;
    return fmt::format("{}{}", atom.kind == Atom::Kind::Axis ? 'i' : 'v', atom.id);
  });
}

std::string Signature::describe(DType type, const Shape& shape) const {
  std::vector<std::string> extents;
  for (const Expr& extent : shape) extents.push_back(describe(extent));
  return fmt::format("{}[{}]", name_of(type), fmt::join(extents, ", "));
}

std::string Signature::describe(const Argument& argument) const {
  return argument.by_value ? std::string(name_of(argument.type))
                           : describe(argument.type, argument.shape);
}

std::string Signature::describe(const Point& point) const {
  std::vector<std::string> parts;
  for (size_t i = 0; i < dims.size(); ++i)
    parts.push_back(fmt::format("{}={}", dims[i].name, point[i]));
  return fmt::format("{}", fmt::join(parts, " "));
}

i64 Signature::input_bytes_at(const Point& point) const {
  Signature inputs = *this;
  inputs.arguments.resize(input_count());
  return inputs.bytes_at(point);
}

Range span_at(const Argument& argument, const Point& point) {
  Expr low = 0;
  Expr high = 0;
  for (size_t i = 0; i < argument.shape.size(); ++i) {
    const i64 extent = evaluate(argument.shape[i], point);
    if (extent == 0) return {0, -1};
    const Expr reach = Expr(extent - 1) * evaluate(argument.strides[i], point);
    low = low + min(reach, 0);
    high = high + max(reach, 0);
  }
  return {low.constant_term(), high.constant_term()};
}

std::vector<i64> evaluate(const Shape& shape, const Point& point) {
  std::vector<i64> values;
  for (const Expr& e : shape) values.push_back(evaluate(e, point));
  return values;
}

i64 middle_of(Range range, i64 multiple) {
  const double middle =
      std::sqrt(std::max(1.0, static_cast<double>(range.low)) * static_cast<double>(range.high));
  const i64 exact = std::clamp<i64>(std::llround(middle), range.low, range.high);
  for (const i64 rounded : {round_up(exact, multiple), exact / multiple * multiple}) {
    if (range.contains(rounded)) return rounded;
  }
  return exact;
}

}  // namespace redtune
