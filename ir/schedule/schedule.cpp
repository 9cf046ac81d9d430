#include "ir/schedule/schedule.h"

#include <fmt/core.h>

#include <set>

namespace redtune {
namespace {

using Kind = Value::Kind;

}  // namespace

std::vector<ValueId> mentioned_in(const Shape& index) {
  std::set<ValueId> mentioned;
  for (const Expr& e : index) {
    for_each_atom(e, [&](const Atom& atom) {
      if (atom.kind == Atom::Kind::Data) mentioned.insert(atom.id);
    });
  }
  return {mentioned.begin(), mentioned.end()};
}

std::vector<ValueId> needed_by(const Store& store) {
  std::vector<ValueId> needed = mentioned_in(store.index);
  needed.push_back(store.value);
  if (store.only_if) needed.push_back(*store.only_if);
  return needed;
}

BufferId Schedule::new_buffer(DType type, const Shape& shape) {
  const size_t number = buffers.size() - signature->arguments.size();
  buffers.push_back({fmt::format("tmp{}", number), type, dense_strides(shape), product(shape)});
  return static_cast<BufferId>(buffers.size()) - 1;
}

const Argument* Schedule::argument(BufferId buffer) const {
  return buffer < std::ssize(signature->arguments) ? &signature->arguments[buffer] : nullptr;
}

std::vector<ValueId> Schedule::values_of(const Kernel& kernel) const {
  std::vector<ValueId> roots;
  for (const Store& store : kernel.stores)
    std::ranges::copy(needed_by(store), std::back_inserter(roots));
  return values.reachable(std::move(roots));
}

std::vector<ValueId> Schedule::values_of(const Kernel& kernel, Kind kind) const {
  std::vector<ValueId> ids = values_of(kernel);
  std::erase_if(ids, [&](ValueId id) { return values[id].kind != kind; });
  return ids;
}

std::vector<std::span<const Kernel>> Schedule::launches() const {
  std::vector<std::span<const Kernel>> found;
  for (const Kernel& kernel : kernels) {
    if (!holds<sharing::None>(kernel.sharing))
      found.back() = {found.back().data(), found.back().size() + 1};
    else
      found.emplace_back(&kernel, 1);
  }
  return found;
}

std::span<const Kernel> Schedule::launch_ending_with(size_t k) const {
  size_t first = k;
  while (!holds<sharing::None>(kernels[first].sharing)) --first;
  return std::span(kernels).subspan(first, k + 1 - first);
}

ValueId Schedule::constant(DType type, i64 value) {
  const Literal literal =
      is_exact(type) ? Literal{.whole = value} : Literal{.re = static_cast<double>(value)};
  return values.add({.kind = Kind::Constant, .type = type, .literal = literal});
}

ValueId Schedule::index(DType type, const Expr& e) {
  if (e.is_constant()) return constant(type, e.constant_term());
  return values.add(
      {.kind = Kind::Index, .type = type, .operands = mentioned_in({e}), .index = {e}});
}

ValueId Schedule::load(BufferId buffer, Shape index) {
  return values.add({.kind = Kind::Load,
                     .type = widened(buffers[buffer].type),
                     .operands = mentioned_in(index),
                     .buffer = buffer,
                     .index = std::move(index)});
}

ValueId Schedule::compute(Op op, DType type, std::vector<ValueId> operands) {
  if (op == Op::Cast && widened(values[operands[0]].type) == type) return operands[0];
  return values.add(
      {.kind = Kind::Compute, .type = type, .operands = std::move(operands), .op = op});
}

ValueId Schedule::cast(DType type, ValueId operand) { return compute(Op::Cast, type, {operand}); }

ValueId Schedule::reduce(Reducer reducer, std::vector<ValueId> operands, Level level) {
  const DType type = widened(values[operands[0]].type);
  return values.add({.kind = Kind::Reduce,
                     .type = type,
                     .operands = std::move(operands),
                     .reducer = reducer,
                     .level = level});
}

ValueId Schedule::field(ValueId reduction, int field) {
  const Value& state = values[reduction];
  const DType type =
      is_arg(state.reducer) && field == 1 ? values[state.operands[1]].type : state.type;
  return values.add({.kind = Kind::Field, .type = type, .operands = {reduction}, .field = field});
}

ValueId Schedule::ranked(ValueId reduction, int field, const Expr& rank) {
  std::vector<ValueId> operands = mentioned_in({rank});
  operands.insert(operands.begin(), reduction);
  return values.add({.kind = Kind::Ranked,
                     .type = values[values[reduction].operands[field]].type,
                     .operands = std::move(operands),
                     .field = field,
                     .index = {rank}});
}

bool reads(const Schedule& schedule, const Kernel& kernel, BufferId buffer) {
  return std::ranges::any_of(schedule.values_of(kernel, Value::Kind::Load),
                             [&](ValueId id) { return schedule.values[id].buffer == buffer; });
}

}  // namespace redtune
