#include "runtime/dim_solver.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "support/error.h"

namespace redtune {

DimSolver::DimSolver(const Signature& signature) : signature_(signature) {
  // Extents come first, since a stride says nothing along an axis of one element.
  for (const bool is_stride : {false, true}) {
    for (size_t input = 0; input < signature.input_count(); ++input) {
      const Argument& argument = signature.arguments[input];
      for (size_t axis = 0; axis < argument.shape.size(); ++axis)
        add_clues({0, input, axis, is_stride},
                  (is_stride ? argument.strides : argument.shape)[axis]);
    }
  }
}

void DimSolver::add_clues(Clue place, const Expr& e) {
  std::set<int> mentioned;
  for_each_atom(e, [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::Dim) mentioned.insert(atom.id);
  });
  for (const int dim : mentioned) {
    const auto at = [&](i64 value) {
      return substitute(e, [&](const Atom& atom) {
        return atom.id == dim ? std::optional<Expr>(value) : std::nullopt;
      });
    };
    place.dim = dim;
    place.rest = at(0);
    place.factor = at(1) - place.rest;
    place.needs.assign(mentioned.begin(), mentioned.end());
    std::erase(place.needs, place.dim);
    if (e == place.rest + place.factor * Expr::dim(dim)) clues_.push_back(place);
  }
}

void DimSolver::infer(std::span<const Layout> inputs, std::span<i64> dims) const {
  for (auto clue = clues_.begin(); clue != clues_.end();) {
    const Layout& layout = inputs[clue->input];
    const std::span<const i64> numbers = clue->is_stride ? layout.strides : layout.shape;
    if (dims[clue->dim] != kUnknown || clue->axis >= numbers.size() ||
        std::ranges::any_of(clue->needs, [&](size_t d) { return dims[d] == kUnknown; })) {
      ++clue;
      continue;
    }
    dims[clue->dim] = std::max<i64>(0, floor_div(numbers[clue->axis] - evaluate(clue->rest, dims),
                                                 evaluate(clue->factor, dims)));
    clue = clues_.begin();
  }
}

void DimSolver::require_known(std::span<const i64> dims) const {
  if (const auto open = std::ranges::find(dims, kUnknown); open != dims.end()) {
    throw InputError("the inputs' shapes do not tell the dim {0}; give {0}=VALUE",
                     signature_.dims[open - dims.begin()].name);
  }
}

void DimSolver::solve(std::span<const Layout> inputs, std::span<i64> dims) const {
  infer(inputs, dims);
  require_known(dims);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!has_shape(i, inputs[i].shape, dims)) refuse_shape(i, inputs[i].shape, dims);
  }
}

bool DimSolver::has_shape(size_t argument, std::span<const i64> shape,
                          std::span<const i64> dims) const {
  return std::ranges::equal(shape, signature_.arguments[argument].shape, {}, {},
                            [&](const Expr& e) { return evaluate(e, dims); });
}

bool DimSolver::has_strides(size_t argument, const Layout& layout,
                            std::span<const i64> dims) const {
  const Shape& wanted = signature_.arguments[argument].strides;
  for (size_t axis = 0; axis < layout.strides.size(); ++axis) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != evaluate(wanted[axis], dims))
      return std::ranges::count(layout.shape, 0) > 0;
  }
  return true;
}

void DimSolver::refuse_shape(size_t argument, std::span<const i64> shape,
                             std::span<const i64> dims) const {
  const Argument& wanted = signature_.arguments[argument];
  const bool known = !dims.empty() && std::ranges::count(dims, kUnknown) == 0;
  throw InputError("{} has the shape [{}], and should be {}{}", wanted.name, fmt::join(shape, ", "),
                   signature_.describe(wanted.type, wanted.shape),
                   known ? " with " + signature_.describe(Point(dims.begin(), dims.end())) : "");
}

}  // namespace redtune
