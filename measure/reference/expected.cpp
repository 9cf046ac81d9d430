#include "measure/reference/expected.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "measure/reference/ordered_sum.h"

namespace redtune {
namespace {

using reference::MapTask;
using reference::Number;
using reference::View;
static_assert(reference::kRank == kMaxRank);

class Evaluation : TensorOps {
 public:
  Evaluation(TaskRunner& tasks, const Workload& workload, const Point& point,
             const Arguments& inputs)
      : TensorOps(tasks), tasks_(tasks), workload_(workload), point_(point), inputs_(inputs) {}

  std::vector<ReferenceTensor> outputs() {
    if (workload_.ordered_sum)
      return {evaluate_in_order(tasks_, workload_, point_, inputs_.view(0))};
    const Program& program = workload_.program;
    const std::vector<NodeId> live = program.nodes.reachable(program.outputs);
    std::map<NodeId, int> users;
    for (const NodeId id : program.outputs) ++users[id];
    for (const NodeId id : live) {
      for (const NodeId operand : program.nodes[id].operands) ++users[operand];
    }
    const std::set<NodeId> agreeing = means_with_variance(program, live);
    for (const NodeId id : agreeing) ++users[sum_under(id).operands[0]];
    for (const NodeId id : live) {
      values_[id] = evaluate_node(program.nodes[id]);
      if (agreeing.contains(id)) {
        const Node& sum = sum_under(id);
        values_[id] = exact_if_constant(values_[id], values_.at(sum.operands[0]), {sum.axes});
      }
      for (const NodeId operand : program.nodes[id].operands) {
        if (--users[operand] == 0) values_.erase(operand);
      }
    }
    std::vector<ReferenceTensor> results;
    for (const NodeId id : program.outputs)
      results.push_back(values_[id].memory ? values_[id] : copy(values_[id]));
    return results;
  }

 private:
  const Node& sum_under(NodeId mean) const {
    const Program& program = workload_.program;
    return program.nodes[program.nodes[mean].operands[0]];
  }

  /// `mean`, but without slack for the rows of `x` whose elements are all the same.
  ReferenceTensor exact_if_constant(const ReferenceTensor& mean, const ReferenceTensor& x,
                                    const Reduced& over) {
    const ReferenceTensor most = reduce(Reducer::Max, x, over);
    const ReferenceTensor same =
        apply(Op::Equal, DType::Bool, {most, reduce(Reducer::Min, x, over)});
    return apply(Op::Where, mean.view.type, {same, most, mean});
  }

  ReferenceTensor squared_deviations(const ReferenceTensor& x, const Reduced& over, DType type) {
    const ReferenceTensor sum = reduce(Reducer::Sum, x, over);
    const ReferenceTensor mean =
        exact_if_constant(apply(Op::Div, type, {sum, terms(x.shape, over, sum)}), x, over);
    const ReferenceTensor deviation = apply(Op::Sub, type, {x, spread(mean, x.shape, over)});
    return reduce(Reducer::Sum, apply(Op::Mul, type, {deviation, deviation}), over);
  }

  ReferenceTensor log_sum_exp(const ReferenceTensor& x, const Reduced& over, DType type) {
    const ReferenceTensor most = reduce(Reducer::Max, x, over);
    const ReferenceTensor shift =
        apply(Op::Where, type,
              {apply(Op::IsInf, DType::Bool, {most}), constant(type, {}, most.shape), most});
    const ReferenceTensor powers =
        apply(Op::Exp, type, {apply(Op::Sub, type, {x, spread(shift, x.shape, over)})});
    return apply(Op::Add, type,
                 {apply(Op::Log, type, {reduce(Reducer::Sum, powers, over)}), shift});
  }

  ReferenceTensor reduction(const Node& node, const ReferenceTensor& x, const Reduced& over) {
    if (node.reducer == Reducer::Moments) return squared_deviations(x, over, node.type);
    return node.reducer == Reducer::ExpSum ? log_sum_exp(x, over, node.type)
                                           : reduce(node.reducer, x, over);
  }

  ReferenceTensor view_of(const Node& node, const ReferenceTensor& x, const Extents& shape) const {
    ReferenceTensor result{x.memory, x.view, shape};
    std::ranges::fill(result.view.strides, 0);
    for (size_t d = 0; d < node.subscripts.size(); ++d) {
      const Subscript& subscript = node.subscripts[d];
      result.view.start += evaluate(subscript.start, point_) * x.view.strides[d];
      if (subscript.along >= 0 && shape[subscript.along] > 1)
        result.view.strides[subscript.along] = subscript.step * x.view.strides[d];
    }
    return result;
  }

  ReferenceTensor concatenate(const Node& node, const std::vector<ReferenceTensor>& pieces,
                              const Extents& shape) {
    const ReferenceTensor result = fresh(node.type, shape);
    const i64 step = result.view.strides[node.axes[0]];
    MapTask task;
    task.kind = MapTask::Kind::Concatenate;
    task.operand_count = 1;
    task.result = result.view;
    task.period = shape[node.axes[0]] * step;
    for (const ReferenceTensor& piece : pieces) {
      task.operands[0] = piece.view;
      task.axes = axes_of(piece.shape);
      task.run = piece.shape[node.axes[0]] * step;
      tasks_.run(task, element_count(piece.shape));
      task.result.start += task.run;
    }
    return result;
  }

  ReferenceTensor input(int argument, const Extents& shape) {
    const View view = inputs_.view(argument);
    return workload_.signature.arguments[argument].by_value
               ? constant(widened(view.type), view.get(0), shape)
               : ReferenceTensor{nullptr, view, shape};
  }

  ReferenceTensor evaluate_node(const Node& node) {
    const Extents shape = evaluate(node.shape, point_);
    std::vector<ReferenceTensor> operands;
    for (const NodeId id : node.operands) operands.push_back(values_.at(id));
    MapTask task;
    switch (node.kind) {
      case Node::Kind::Input: return input(node.argument, shape);
      case Node::Kind::Integer:
        return constant(node.type, {0, 0, evaluate(node.integer, point_)}, shape);
      case Node::Kind::Concatenate: return concatenate(node, operands, shape);
      case Node::Kind::Pointwise:
        task.kind = MapTask::Kind::Pointwise;
        task.op = node.op;
        task.bits_of = workload_.program.nodes[node.operands[0]].type;
        break;
      case Node::Kind::View: return view_of(node, operands[0], shape);
      case Node::Kind::Constant: {
        const Number element{node.literal.re, node.literal.im, node.literal.whole};
        return constant(node.type, reference::converted(node.type, node.type, element), shape);
      }
      case Node::Kind::Reshape: {
        ReferenceTensor dense = copy(operands[0]);
        make_dense(dense.view, dense.shape = shape);
        return dense;
      }
      case Node::Kind::Reduce: return reduction(node, operands[0], {node.axes});
      case Node::Kind::Runs: return reduction(node, operands[0], {node.axes, operands[1]});
      case Node::Kind::Scan: return scan(node.reducer, operands[0], node.axes[0]);
      case Node::Kind::Top:
        return top(node.reducer, operands[0], node.axes[0], shape[node.axes[0]]);
      case Node::Kind::Locate: return apply(Op::Cast, node.type, {locate(operands[0], shape[0])});
      case Node::Kind::Gather: return gather(operands[0], operands[1], node.axes[0]);
      case Node::Kind::Arange: task.kind = MapTask::Kind::Arange;
    }
    return map(task, node.type, shape, operands);
  }

  TaskRunner& tasks_;
  const Workload& workload_;
  const Point& point_;
  const Arguments& inputs_;
  std::map<NodeId, ReferenceTensor> values_;
};

std::string spell(DType type, const Number& element) {
  if (is_exact(type)) return fmt::to_string(element.whole);
  return is_complex(type) ? fmt::format("{:.9g}{:+.9g}j", element.re, element.im)
                          : fmt::format("{:.9g}", element.re);
}

}  // namespace

Expected::Expected(TaskRunner& tasks, const Workload& workload, const Point& point,
                   const Arguments& inputs)
    : tasks_(tasks),
      signature_(workload.signature),
      outputs_(Evaluation(tasks, workload, point, inputs).outputs()) {}

std::string Expected::mismatch(const Arguments& actual) const {
  Device& device = tasks_.device();
  std::vector<reference::Mismatch> found(outputs_.size());
  const auto bytes = static_cast<i64>(found.size() * sizeof(reference::Mismatch));
  const std::shared_ptr<char> memory = device.allocate(bytes, 0);
  device.fill(memory.get(), 0, bytes);
  const size_t first = signature_.input_count();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    reference::CompareTask task{actual.view(first + i),
                                outputs_[i].view,
                                {},
                                reinterpret_cast<reference::Mismatch*>(memory.get()) + i};
    task.axes = coalesced(outputs_[i].shape, std::vector{&task.got, &task.wanted});
    tasks_.run(task, element_count(outputs_[i].shape));
  }
  device.copy(found.data(), memory.get(), bytes);
  device.synchronize();
  for (size_t i = 0; i < found.size(); ++i) {
    const Argument& output = signature_.arguments[first + i];
    if (found[i].found == 0) continue;
    return fmt::format("element {} of {} is {}, and should be {} within {:.3g}", found[i].index,
                       output.name, spell(output.type, found[i].got),
                       spell(output.type, found[i].wanted), found[i].wanted.slack);
  }
  return "";
}

}  // namespace redtune
