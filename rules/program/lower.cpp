// Gives each node of a program a kernel, which computes one element from those of its operands.
#include <algorithm>

#include "ir/schedule/runs.h"
#include "rules/program/lower_concatenation.h"
#include "rules/program/lower_gather.h"
#include "rules/program/lower_pointwise.h"
#include "rules/program/run_arithmetic.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

class Lowering {
 public:
  Lowering(const Program& program, Schedule& schedule)
      : program_(program),
        schedule_(schedule),
        live_(program.nodes.reachable(program.outputs)),
        agreeing_means_(means_with_variance(program, live_)),
        pointwise_(program, live_, schedule, reader()) {}

  void run() {
    for (const NodeId id : live_) {
      const Node& node = program_.nodes[id];
      if (node.kind == Node::Kind::Input) {
        buffers_[id] = node.argument;
      } else if (node.kind != Node::Kind::Constant) {
        const Shape at = begin_kernel(node.shape);
        const ValueId value = element(id, at);
        buffers_[id] = schedule_.new_buffer(node.type, node.shape);
        schedule_.buffers.back().numbers_runs = node.kind == Node::Kind::Locate;
        const Level level = kernel().ranking       ? Level::Rank
                            : kernel().has_scans() ? Level::Element
                                                   : Level::Row;
        kernel().stores.push_back({buffers_[id], at, value, level});
      }
    }
    auto output = static_cast<BufferId>(schedule_.signature->input_count());
    for (const NodeId id : program_.outputs) {
      const Shape at = begin_kernel(program_.nodes[id].shape);
      kernel().stores.push_back({output++, at, read(id, at)});
    }
  }

 private:
  Kernel& kernel() { return schedule_.kernels.back(); }

  Shape begin_kernel(const Shape& shape) {
    schedule_.kernels.push_back({fmt::format("k{}", schedule_.kernels.size())});
    Shape at;
    for (const Expr& extent : shape) at.push_back(extend_loop(schedule_, kernel().kept, extent));
    return at;
  }

  ValueId read(NodeId id, Shape at) {
    const Node& node = program_.nodes[id];
    if (const auto known = in_own_run_.find(id); known != in_own_run_.end()) return known->second;
    if (node.kind == Node::Kind::Constant)
      return schedule_.values.add(
          {.kind = Value::Kind::Constant, .type = node.type, .literal = node.literal});
    return product(node.shape) == 0 ? schedule_.constant(widened(node.type), 0)
                                    : schedule_.load(buffers_.at(id), std::move(at));
  }

  ReadNode reader() {
    return [this](NodeId id, const Shape& at) { return read(id, at); };
  }

  ValueId element(NodeId id, const Shape& at) {
    const Node& node = program_.nodes[id];
    switch (node.kind) {
      case Node::Kind::Integer: return schedule_.index(node.type, node.integer);
      case Node::Kind::Arange: return schedule_.index(node.type, at[0]);
      case Node::Kind::Pointwise:
        return agreeing_means_.contains(id) ? agreeing_mean(node, at) : pointwise_.element(id, at);
      case Node::Kind::Gather: return lower_gather(schedule_, program_, node, at, reader());
      case Node::Kind::Concatenate:
        return lower_concatenation(schedule_, program_, node, at, reader());
      case Node::Kind::Reduce: return reduction(node, at);
      case Node::Kind::Scan: return scan(node, at);
      case Node::Kind::Top: return top(node, at);
      case Node::Kind::Runs: return reduction_of_run(node, at);
      case Node::Kind::Locate: return location(node, at[0]);
      case Node::Kind::Reshape:
        return read(node.operands[0], unflatten(dot(at, dense_strides(node.shape)),
                                                program_.nodes[node.operands[0]].shape));
      case Node::Kind::Input:
      case Node::Kind::Constant: return read(id, at);
      case Node::Kind::View: break;
    }
    Shape from;
    for (const Subscript& s : node.subscripts)
      from.push_back(s.along < 0 ? s.start : s.start + at[s.along] * s.step);
    return read(node.operands[0], std::move(from));
  }

  /// Adds the reduced axes to the kernel, and reads the operand along them.
  ValueId sweep_over(const Node& node, Shape at) {
    Loop& swept = kernel().swept;
    const Shape& shape = program_.nodes[node.operands[0]].shape;
    for (const int axis : node.axes)
      at.insert(at.begin() + axis, extend_loop(schedule_, swept, shape[axis]));
    return read(node.operands[0], at);
  }

  /// Where the mean outweighs the deviations, the sum's rounding could outweigh them too, and the
  /// variance's own mean is taken. Elsewhere, and with infinities, the sum is the more accurate.
  ValueId agreeing_mean(const Node& node, const Shape& at) {
    const auto compute = [&](Op op, ValueId a, ValueId b) {
      return schedule_.compute(op, op == Op::LessEqual ? DType::Bool : node.type, {a, b});
    };
    const ValueId x = sweep_over(program_.nodes[node.operands[0]], at);
    const ValueId sum = schedule_.field(schedule_.reduce(Reducer::Sum, {x}), 0);
    const ValueId moments = schedule_.reduce(Reducer::Moments, {x});
    const ValueId count = read(node.operands[1], at);
    const ValueId centre = schedule_.field(moments, 1);
    const ValueId excess = compute(Op::Sub, compute(Op::Div, schedule_.field(moments, 2), count),
                                   compute(Op::Mul, centre, centre));
    return schedule_.compute(Op::Where, node.type,
                             {compute(Op::LessEqual, excess, schedule_.constant(node.type, 0)),
                              centre, compute(Op::Div, sum, count)});
  }

  ValueId swept_position() {
    const Loop& swept = kernel().swept;
    const DType type = schedule_.domain.highest(swept.extent()) < kMaxI32 ? DType::I32 : DType::I64;
    return schedule_.index(type, position_in(swept));
  }

  ValueId reduced(const Node& node, std::vector<ValueId> operands) {
    const ValueId state = schedule_.reduce(node.reducer, std::move(operands));
    const ValueId last = schedule_.field(state, field_count(node.reducer) - 1);
    if (node.reducer != Reducer::ExpSum) return schedule_.cast(node.type, last);
    return schedule_.compute(
        Op::Add, node.type,
        {schedule_.field(state, 0), schedule_.compute(Op::Log, node.type, {last})});
  }

  ValueId reduction(const Node& node, const Shape& at) {
    std::vector<ValueId> operands = {sweep_over(node, at)};
    if (is_arg(node.reducer)) operands.push_back(swept_position());
    return reduced(node, std::move(operands));
  }

  /// Takes the node's own axis out of the kept ones. Its extent must not be 1.
  Axis take_axis(const Node& node) {
    const auto before = std::span(node.shape).first(node.axes[0]);
    std::vector<Axis>& kept = kernel().kept.axes;
    const auto place = kept.begin() + std::ssize(before) - std::ranges::count(before, Expr(1));
    Axis axis = *place;
    kept.erase(place);
    return axis;
  }

  ValueId scan(const Node& node, const Shape& at) {
    kernel().swept.axes = {take_axis(node)};
    kernel().scans = scans::InBlock{};
    return schedule_.field(
        schedule_.reduce(node.reducer, {read(node.operands[0], at)}, Level::Element), 0);
  }

  /// An integer that is the larger the earlier `x` ranks.
  ValueId key_of(ValueId x, bool largest) {
    const DType given = widened(schedule_.values[x].type);
    const DType type = size_of(given) == 8 || given == DType::U32 ? DType::I64 : DType::I32;
    const ValueId key = schedule_.compute(is_exact(given) ? Op::Cast : Op::OrderKey, type, {x});
    return largest ? key : schedule_.compute(Op::Not, type, {key});
  }

  ValueId top(const Node& node, Shape at) {
    const int axis = node.axes[0];
    const Expr rank = at[axis];
    const bool lists = node.shape[axis] != 1;
    if (lists) kernel().ranking = {take_axis(node), node.shape[axis].constant_term()};
    at.erase(at.begin() + axis);
    const ValueId key = key_of(sweep_over(node, at), node.reducer == Reducer::ArgMax);
    const ValueId best =
        schedule_.reduce(lists ? Reducer::TopK : Reducer::ArgMax, {key, swept_position()});
    return schedule_.cast(node.type,
                          lists ? schedule_.ranked(best, 1, rank) : schedule_.field(best, 1));
  }

  /// Unlike `runs`, the `results` may have an empty run at each end.
  ValueId result_of_run(NodeId results, const Node& runs, Shape run) {
    const int axis = runs.axes[0];
    if (program_.nodes[results].shape[axis] != runs.shape[axis]) run[axis] = run[axis] + 1;
    return read(results, std::move(run));
  }

  /// The operand of `runs` at a `position` in the run at `run`. There, a result that was spread is
  /// that run's own, and needs no search.
  ValueId element_of_run(const Node& runs, const Shape& run, const Expr& position) {
    Shape at = run;
    at[runs.axes[0]] = position;
    const auto is_known = [&](NodeId id) { return in_own_run_.contains(id); };
    for (const NodeId id : program_.nodes.reachable({runs.operands[0]}, [&](NodeId each) {
           return program_.nodes[each].kind != Node::Kind::Pointwise;
         })) {
      const Node& node = program_.nodes[id];
      if (node.axes == runs.axes && offsets_spread_by(program_, node) == runs.operands[2])
        in_own_run_[id] = result_of_run(node.operands[0], runs, run);
      else if (node.kind == Node::Kind::Pointwise && std::ranges::any_of(node.operands, is_known))
        in_own_run_.emplace(id, element(id, at));
    }
    const ValueId result = read(runs.operands[0], at);
    in_own_run_.clear();
    return result;
  }

  ValueId reduction_of_run(const Node& node, const Shape& at) {
    const int axis = node.axes[0];
    const Expr extent = program_.nodes[node.operands[0]].shape[axis];
    RunArithmetic math(schedule_, max(extent, node.shape[axis]));
    const ValueId begin = math.cast(read(node.operands[1], {at[axis]}));
    const ValueId length = math.distance(begin, math.cast(read(node.operands[1], {at[axis] + 1})));
    const Run run = sweep_run(schedule_, kernel(), begin, length,
                              ceil_div(extent, max(node.shape[axis], 1)), extent);
    const ValueId element =
        in_run(schedule_, element_of_run(node, at, Expr::data(run.position, extent)), run);
    if (!is_arg(node.reducer)) return reduced(node, {element});
    return schedule_.compute(
        Op::Where, node.type,
        {math.test(Op::Less, math.index(0), length), reduced(node, {element, run.position}),
         schedule_.constant(node.type, -1)});
  }

  ValueId location(const Node& node, const Expr& position) {
    const NodeId offsets = node.operands[0];
    const Expr count = program_.nodes[offsets].shape[0];
    RunArithmetic math(schedule_, max(node.shape[0], count));
    const auto offset_at = [&](const Expr& number) { return read(offsets, {number}); };
    return schedule_.cast(node.type, math.count_below(count, offset_at, math.index(position + 1)));
  }

  const Program& program_;
  Schedule& schedule_;
  std::vector<NodeId> live_;
  std::set<NodeId> agreeing_means_;
  PointwiseLowering pointwise_;
  std::map<NodeId, BufferId> buffers_;
  std::map<NodeId, ValueId> in_own_run_;  ///< While element_of_run works.
};

}  // namespace

Schedule lower(const Workload& workload, const Target& target, Domain domain) {
  Schedule schedule{&workload.signature, &target, std::move(domain)};
  for (const Argument& argument : workload.signature.arguments) {
    schedule.buffers.push_back(
        {argument.name, argument.type, argument.strides, product(argument.shape)});
  }
  if (workload.ordered_sum)
    lower_in_order(workload, schedule);
  else
    Lowering(workload.program, schedule).run();
  return schedule;
}

}  // namespace redtune
