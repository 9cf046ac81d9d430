#include "codegen/row_values.h"

namespace redtune {

std::string RowValues::type_of(ValueId id) const {
  const std::string_view type = name_of(widened(context_.schedule.values[id].type));
  return context_.rows_per_thread() > 1
             ? fmt::format("Array<{}, {}>", type, context_.rows_per_thread())
             : std::string(type);
}

void RowValues::assign(const std::vector<ValueId>& ids, const std::string& prefix) {
  if (ids.empty()) return;
  const auto rows = code_.repeat('k', context_.kernel.kept.unroll);
  const auto lanes = code_.repeat('c', context_.kernel.kept.vector);
  for (const ValueId id : ids)
    code_.line("{}{} = {};", prefix, context_.use(id, context_.body()),
               context_.compute(id, context_.body()));
}

void RowValues::define(const std::vector<ValueId>& roots) {
  std::vector<ValueId> arrays;
  for (const ValueId id : context_.schedule.values.reachable(
           roots, [&](ValueId v) { return defined_.contains(v) || context_.is_inline(v); })) {
    if (context_.is_inline(id) || !defined_.insert(id).second) continue;
    if (context_.flow.varies_between_rows(id) && context_.rows_per_thread() > 1) {
      code_.line("{} {};", type_of(id), context_.variable(id));
      arrays.push_back(id);
    } else {
      code_.line("const {} {} = {};", name_of(widened(context_.schedule.values[id].type)),
                 context_.variable(id), context_.compute(id, context_.body()));
    }
  }
  assign(arrays, "");
}

}  // namespace redtune
