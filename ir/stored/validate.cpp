#include "ir/stored/validate.h"

#include <utility>

#include "support/error.h"

namespace redtune {
namespace {

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw InputError("a stored table is malformed: {}", otherwise);
}

bool is_below(i64 number, size_t count) { return number >= 0 && std::cmp_less(number, count); }

void require_known_dims(const Shape& formulas, const Signature& signature) {
  for (const Expr& e : formulas) {
    for_each_atom(e, [&](const Atom& atom) {
      require(!atom.is_variable() || is_below(atom.id, signature.dims.size()),
              "a formula uses an unknown dim");
    });
  }
}

}  // namespace

void validate(const Signature& signature) {
  require(signature.dims.size() <= kMaxDims && signature.arguments.size() <= kMaxArguments,
          "it has too many dims or arguments");
  for (const Dim& dim : signature.dims) {
    require(is_range_of_dim(dim.range) && dim.multiple_of >= 1 && dim.multiple_of <= kMaxDimValue,
            "a dim has no valid value");
  }
  for (const Argument& argument : signature.arguments) {
    require(argument.shape.size() <= kMaxRank && argument.strides.size() == argument.shape.size(),
            "an argument has too many axes, or not one stride for each");
    require(argument.in_place_of == -1 || is_below(argument.in_place_of, signature.input_count()),
            "an output takes the place of an unknown input");
    require_known_dims(argument.shape, signature);
    require_known_dims(argument.strides, signature);
  }
  for (const Requirement& requirement : signature.requirements)
    require_known_dims({requirement.nonnegative}, signature);
}

void validate(const Plan& plan, const Signature& signature) {
  require(plan.scalars.size() <= kMaxScalars, "a plan has too many scalars");
  require_known_dims(plan.scalars, signature);
  require_known_dims({plan.workspace_bytes}, signature);
  for (const Launch& launch : plan.launches)
    require_known_dims({launch.grid_x, launch.grid_y, launch.shared_bytes}, signature);
  for (const Alignment& alignment : plan.alignments) {
    require(is_below(alignment.argument, signature.arguments.size()) &&
                is_power_of_two(alignment.bytes),
            "an alignment is of an unknown argument, or no power of two");
  }
}

}  // namespace redtune
