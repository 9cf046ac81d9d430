#include "ir/schedule/access.h"

#include <numeric>

namespace redtune {
namespace {

/// The stride along the innermost axis, or 0 if the loop has no vector.
std::optional<Expr> vector_stride(const Expr& offset, const Loop& loop) {
  return loop.vector == 1 ? Expr(0) : stride_along(offset, loop.axes.back().id);
}

/// `offset` at the first element of each vector, as a function of the vector's number.
Expr at_vector_starts(const Expr& offset, const Kernel& kernel) {
  return substitute(offset, [&](const Atom& atom) -> std::optional<Expr> {
    for (const Loop* loop : {&kernel.kept, &kernel.swept}) {
      if (loop->vector == 1 || atom.kind != Atom::Kind::Axis || atom.id != loop->axes.back().id)
        continue;
      if (atom.a == loop->vector && (loop == &kernel.kept || !kernel.is_peeled())) return 0;
      return Expr(atom) * loop->vector;
    }
    return std::nullopt;
  });
}

}  // namespace

std::optional<i64> phase_of(const Schedule& schedule, BufferId buffer) {
  const Argument* argument = schedule.argument(buffer);
  if (argument == nullptr) return 0;
  if (schedule.domain.general) return std::nullopt;
  return argument->offset % (kVectorBytes / size_of(argument->type));
}

Access access_of(const Schedule& schedule, const Kernel& kernel, BufferId buffer,
                 const Expr& offset) {
  const std::optional<Expr> across = vector_stride(offset, kernel.kept);
  const std::optional<Expr> along = vector_stride(offset, kernel.swept);
  const int size = size_of(schedule.buffers[buffer].type);
  Access access;
  access.rows = across == 0 ? 1 : kernel.kept.vector;
  access.positions = along == 0 ? 1 : kernel.swept.vector;
  access.rows_inner = across == 1 && (access.positions == 1 || along == access.rows);
  access.contiguous = access.count() == 1 || access.rows_inner ||
                      (along == 1 && (access.rows == 1 || across == access.positions));
  access.bytes = size;

  const std::optional<i64> phase = phase_of(schedule, buffer);
  if (!access.contiguous || !phase) return access;
  Expr start = at_vector_starts(offset, kernel) + *phase;
  if (along) start = start - kernel.phase() * *along;
  const i64 aligned = std::gcd(known_divisor(start, schedule.domain.multiples), access.count());
  access.bytes = static_cast<int>(std::gcd(aligned * size, i64{kVectorBytes}));
  return access;
}

bool is_flat(const Schedule& schedule, const Kernel& kernel, BufferId buffer, const Expr& offset) {
  if (kernel.kept.axes.size() != 1 || kernel.swept.axes.size() != 1) return false;
  const Expr length = kernel.swept.extent();
  const i64 per_vector = kVectorBytes / size_of(schedule.buffers[buffer].type);
  return offset == kernel.kept.axes[0].variable() * length + kernel.swept.axes[0].variable() &&
         phase_of(schedule, buffer) == 0 &&
         schedule.domain.divides(per_vector, length * kernel.kept.tile());
}

std::vector<Address> streams_of(const Schedule& schedule, const Dataflow& flow) {
  std::vector<Address> streams;
  for (const ValueId id : flow.loads())
    streams.push_back({schedule.values[id].buffer, schedule.values[id].index[0]});
  for (const Sweep& sweep : flow.sweeps()) {
    for (const Store& store : sweep.stores) {
      if (store.level == Level::Element) streams.push_back({store.buffer, store.index[0]});
    }
  }
  return streams;
}

std::optional<Address> main_stream(const Schedule& schedule, const Kernel& kernel) {
  // Sizes are those at the middle of the whole job, not of the domain, so that every bucket gets
  // the same order of axes. A config then means the same in all of them.
  const Point middle = schedule.signature->middle();
  std::optional<Address> best;
  double most = -1;
  for (const Address& stream : streams_of(schedule, Dataflow(schedule, kernel))) {
    double bytes = size_of(schedule.buffers[stream.buffer].type);
    for (const Loop* loop : {&kernel.kept, &kernel.swept}) {
      for (const Axis& axis : loop->axes) {
        if (uses_axis(stream.offset, axis.id))
          bytes *= static_cast<double>(evaluate(axis.extent, middle));
      }
    }
    if (bytes > most) best = stream;
    most = std::max(most, bytes);
  }
  return best;
}

}  // namespace redtune
