#include <map>
#include <set>

#include "ir/schedule/legality.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// For each buffer that has been written, whether other stores may yet write the rest of it.
using Written = std::map<BufferId, bool>;

void verify_kernel(const Schedule& schedule, const Kernel& kernel, Written& written) {
  std::set<int> axes;
  for (const Loop* loop : {&kernel.kept, &kernel.swept}) {
    for (const Axis& axis : loop->axes)
      ensure(axes.insert(axis.id).second, "an axis appears twice in a kernel");
    ensure(loop->vector == 1 || kernel.is_peeled() ||
               schedule.domain.divides(loop->vector, loop->axes.back().extent),
           "a vector overruns its axis");
  }
  if (const std::optional<Axis> part = kernel.part()) axes.insert(part->id);
  if (kernel.ranking) axes.insert(kernel.ranking->rank.id);
  const auto check = [&](const Shape& index) {
    for (const Expr& e : index) {
      for_each_atom(e, [&](const Atom& atom) {
        ensure(atom.kind != Atom::Kind::Axis || axes.contains(atom.id),
               "a kernel uses another's axis");
      });
    }
  };
  for (const ValueId id : schedule.values_of(kernel)) {
    const Value& value = schedule.values[id];
    check(value.index);
    ensure(value.kind != Value::Kind::Load || written.contains(value.buffer),
           "a kernel reads what nothing wrote");
  }
  for (const Store& store : kernel.stores) {
    check(store.index);
    const auto earlier = written.find(store.buffer);
    ensure(earlier == written.end() || (earlier->second && store.only_if),
           "two kernels write one buffer");
  }
  for (const Store& store : kernel.stores) written.emplace(store.buffer, store.only_if.has_value());
}

}  // namespace

void verify(const Schedule& schedule, size_t tiled) {
  for (const Kernel& kernel : std::span(schedule.kernels).first(tiled)) {
    const std::string fault = illegality(schedule, kernel, Dataflow(schedule, kernel));
    ensure(fault.empty(), fault);
  }
  Written written;
  for (size_t i = 0; i < schedule.signature->input_count(); ++i)
    written.emplace(static_cast<BufferId>(i), false);
  std::set<std::string_view> names;
  for (const Kernel& kernel : schedule.kernels) {
    ensure(names.insert(kernel.name).second, "two kernels have one name");
    verify_kernel(schedule, kernel, written);
  }
  for (BufferId i = 0; schedule.argument(i) != nullptr; ++i)
    ensure(written.contains(i), "an output is never written");
}

}  // namespace redtune
