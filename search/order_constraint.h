// Holds schedules to one order of summation, so that they round alike.
#pragma once

#include <optional>
#include <string>

#include "rules/space.h"

namespace redtune {

/// An order of summation that schedules are held to. A default one holds them to nothing.
class OrderConstraint {
 public:
  OrderConstraint() = default;
  /// The order in which `candidate` sums.
  explicit OrderConstraint(const Candidate& candidate);

  const std::string& name() const { return name_; }
  /// The decisions that fix it.
  const Config& decisions() const { return decisions_; }

  /// Leaves the other decisions to `policy`. Nothing if that is refused, or changes the order.
  std::optional<Candidate> build(Space& space, const Policy& policy) const;
  /// The schedule nearest to `config`, or else a plain one. Nothing if the space has none.
  std::optional<Candidate> adapt(Space& space, const Config& config) const;

 private:
  std::string name_;
  Config decisions_;
};

}  // namespace redtune
