#include "ir/schedule/access.h"

#include <algorithm>
#include <numeric>

namespace redtune {
namespace {

/// The stride along the innermost axis, or 0 if the loop has no vector.
std::optional<Expr> vector_stride(const Schedule& schedule, const Expr& offset, const Loop& loop) {
  return loop.vector == 1 ? Expr(0) : step_along(schedule, offset, loop.axes.back().id);
}

bool moves_by_data(const Schedule& schedule, const Expr& offset, int axis) {
  std::vector<ValueId> indices;
  for_each_atom(offset, [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::Data) indices.push_back(atom.id);
  });
  // A row's result is the same all along the row, but saying that it moves is safe.
  return std::ranges::any_of(schedule.values.reachable(std::move(indices)), [&](ValueId id) {
    return std::ranges::any_of(schedule.values[id].index,
                               [&](const Expr& e) { return uses_axis(e, axis); });
  });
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

/// The access of an `offset` that has one address for each of a vector's groups.
std::optional<Access> access_by_group(const Schedule& schedule, const Kernel& kernel,
                                      BufferId buffer, const Expr& offset) {
  const Axis& axis = kernel.swept.axes.back();
  const Expr number = floor_div(axis.variable(), kernel.group);
  const auto term = std::ranges::find_if(
      offset.terms(), [&](const Term& each) { return Expr::sum_of({each}, 0) == number; });
  if (term == offset.terms().end() || moves_along(schedule, offset - number, axis.id))
    return std::nullopt;
  Kernel of_groups = kernel;
  of_groups.group = 0;
  of_groups.swept.vector = kernel.groups_in_vector();
  Access access = access_of(schedule, of_groups, buffer, offset - number + axis.variable());
  access.repeats = kernel.group;
  return access;
}

}  // namespace

bool moves_along(const Schedule& schedule, const Expr& offset, int axis) {
  return uses_axis(offset, axis) || moves_by_data(schedule, offset, axis);
}

std::optional<Expr> step_along(const Schedule& schedule, const Expr& offset, int axis) {
  return moves_by_data(schedule, offset, axis) ? std::nullopt : stride_along(offset, axis);
}

std::optional<i64> phase_of(const Schedule& schedule, BufferId buffer) {
  const Argument* argument = schedule.argument(buffer);
  if (argument == nullptr) return 0;
  if (schedule.domain.takes_any_pointers()) return std::nullopt;
  return argument->offset % (kVectorBytes / size_of(argument->type));
}

Access access_of(const Schedule& schedule, const Kernel& kernel, BufferId buffer,
                 const Expr& offset) {
  if (kernel.groups_in_vector() > 1) {
    if (const auto by_group = access_by_group(schedule, kernel, buffer, offset)) return *by_group;
  }
  const std::optional<Expr> across = vector_stride(schedule, offset, kernel.kept);
  const std::optional<Expr> along = vector_stride(schedule, offset, kernel.swept);
  const int size = size_of(schedule.buffers[buffer].type);
  Access access;
  access.rows = across == 0 ? 1 : kernel.kept.vector;
  access.positions = along == 0 ? 1 : kernel.swept.vector;
  access.rows_inner = across == 1 && (access.positions == 1 || along != 1);
  // A vector that is not one run may still be a run for each row, or for each position.
  const std::optional<Expr>& outer = access.rows_inner ? along : across;
  const i64 inner_count = access.rows_inner ? access.rows : along == 1 ? access.positions : 1;
  access.contiguous = inner_count == access.count() || (inner_count > 1 && outer == inner_count);
  access.run = access.contiguous ? access.count() : outer ? inner_count : 1;
  access.bytes = size;

  const std::optional<i64> phase = phase_of(schedule, buffer);
  if (access.run == 1 || !phase) return access;
  Expr start = at_vector_starts(offset, kernel) + *phase;
  if (along) start = start - kernel.phase() * *along;
  i64 aligned = std::gcd(known_divisor(start, schedule.domain.multiples), access.run);
  if (!access.contiguous)
    aligned = std::gcd(aligned, known_divisor(*outer, schedule.domain.multiples));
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
  for (const ValueId id : flow.loads()) streams.push_back(address_of(schedule.values[id]));
  for (const Sweep& sweep : flow.sweeps()) {
    for (const ValueId id : sweep.gathers) streams.push_back(address_of(schedule.values[id]));
    for (const Store& store : sweep.stores) {
      if (store.level == Level::Element) streams.push_back(address_of(store));
    }
  }
  return streams;
}

double stream_bytes(const Schedule& schedule, const Kernel& kernel, const Address& stream,
                    const Point& point) {
  double bytes = size_of(schedule.buffers[stream.buffer].type);
  for (const Loop* loop : {&kernel.kept, &kernel.swept}) {
    for (const Axis& axis : loop->axes) {
      if (moves_along(schedule, stream.offset, axis.id))
        bytes *= static_cast<double>(evaluate(axis.extent, point));
    }
  }
  return bytes;
}

std::optional<Address> main_stream(const Schedule& schedule, const Kernel& kernel) {
  // Sizes are those at the middle of the whole job, not of the domain, so that every bucket gets
  // the same order of axes. A config then means the same in all of them.
  const Point middle = schedule.signature->middle();
  std::optional<Address> best;
  double most = -1;
  for (const Address& stream : streams_of(schedule, Dataflow(schedule, kernel))) {
    const double bytes = stream_bytes(schedule, kernel, stream, middle);
    if (bytes > most) best = stream;
    most = std::max(most, bytes);
  }
  return best;
}

std::optional<Crossing> crossing_stream(const Schedule& schedule, const Kernel& kernel) {
  constexpr double kLeastShare = 1.0 / 8;  // Of the main stream's bytes.
  if (kernel.fastest().axes.empty() || kernel.kept.axes.size() + kernel.swept.axes.size() < 2)
    return std::nullopt;
  const Point middle = schedule.signature->middle();
  const int fastest = kernel.fastest().axes.back().id;
  std::optional<Crossing> best;
  double most = 0;
  double most_crossing = 0;
  for (const Address& stream : streams_of(schedule, Dataflow(schedule, kernel))) {
    const double bytes = stream_bytes(schedule, kernel, stream, middle);
    most = std::max(most, bytes);
    if (bytes <= most_crossing || !uses_axis(stream.offset, fastest)) continue;
    for (const Loop* loop : {&kernel.kept, &kernel.swept}) {
      for (const Axis& axis : loop->axes) {
        if (axis.id == fastest || step_along(schedule, stream.offset, axis.id) != 1) continue;
        best = {stream, axis};
        most_crossing = bytes;
      }
    }
  }
  return most_crossing >= kLeastShare * most ? best : std::nullopt;
}

std::optional<CrossTile> cross_tile_of(const Schedule& schedule, const Kernel& kernel,
                                       const Address& stream) {
  const Loop& fast = kernel.fastest();
  const Loop& slow = kernel.slowest();
  if (fast.axes.empty() || slow.axes.empty() || uses(stream.offset, Atom::Kind::Data) ||
      stride_along(stream.offset, slow.axes.back().id) != 1)
    return std::nullopt;
  const std::optional<Expr> apart = stride_along(stream.offset, fast.axes.back().id);
  if (!apart || *apart == 0 || *apart == 1 || *apart == slow.vector) return std::nullopt;

  const i64 size = size_of(schedule.buffers[stream.buffer].type);
  i64 widest = std::gcd(slow.span(), kVectorBytes / size);
  while (!schedule.domain.divides(widest, slow.axes.back().extent)) widest /= 2;
  // The copy to or from global memory has its vectors along the slower loop.
  Kernel copier = kernel;
  copier.fastest().vector = 1;
  copier.slowest().vector = widest;
  const i64 width = access_of(schedule, copier, stream.buffer, stream.offset).bytes / size;

  const i64 own = access_of(schedule, kernel, stream.buffer, stream.offset).bytes / size;
  const i64 unit = std::max({width, own, 4 / size});
  return CrossTile{fast.span(), slow.span(), (ceil_div(slow.span(), unit) | 1) * unit, width};
}

}  // namespace redtune
