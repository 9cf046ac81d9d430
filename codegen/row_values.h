// Code for values that are the same all along a row, which lies outside the loops over elements.
#pragma once

#include <set>

#include "codegen/kernel_context.h"

namespace redtune {

class RowValues {
 public:
  explicit RowValues(KernelContext& context) : context_(context), code_(context.code) {}

  /// Defines `roots` and what they need, unless that has been done.
  void define(const std::vector<ValueId>& roots);
  /// Notes that the caller has defined them.
  void adopt(const std::vector<ValueId>& ids) { defined_.insert(ids.begin(), ids.end()); }

  /// The type that holds the value for all of a thread's rows.
  std::string type_of(ValueId id) const;
  /// Computes values into variables that are declared under their names with `prefix` in front.
  void assign(const std::vector<ValueId>& ids, const std::string& prefix);

 private:
  KernelContext& context_;
  Code& code_;
  std::set<ValueId> defined_;
};

}  // namespace redtune
