#include "ir/schedule/kernel.h"

#include <algorithm>

#include "support/error.h"

namespace redtune {

Shape Loop::extents() const {
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(axis.extent);
  return shape;
}

Shape Loop::variables() const {
  Shape index;
  for (const Axis& axis : axes) index.push_back(axis.variable());
  return index;
}

const Ranking& Kernel::list() const {
  if (!ranking) throw InternalError("a kernel has no list");
  return *ranking;
}

Expr Kernel::phase() const { return is_peeled() ? std::get<tail::Peeled>(tail).phase : 0; }

std::optional<Axis> Kernel::part() const {
  if (const auto* resident = std::get_if<rows::Resident>(&rows)) return resident->part;
  if (const auto* second = std::get_if<combine::SecondKernel>(&combine)) return second->part;
  return std::nullopt;
}

bool Kernel::has_stores(Level level) const {
  return std::ranges::count(stores, level, &Store::level) > 0;
}

}  // namespace redtune
