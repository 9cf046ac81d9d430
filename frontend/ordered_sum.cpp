#include "frontend/ordered_sum.h"

#include <algorithm>

#include "frontend/syntax.h"
#include "frontend/views.h"
#include "ir/order/pytorch.h"

namespace redtune {
namespace {

[[noreturn]] void refuse_order(std::string_view why) {
  throw InputError("\"order\": \"pytorch\" {}", why);
}

bool can_be_ordered(DType type) {
  return type == DType::F16 || type == DType::BF16 || type == DType::F32 || type == DType::F64;
}

bool reduces_by_name(const Syntax& syntax, const std::string& input) {
  if (syntax.kind == Syntax::Kind::Call) {
    const Syntax& function = syntax.children[0];
    const auto is_input = [&](const Syntax& operand) { return operand.is_name(input); };
    if ((function.text == "sum" || function.text == "mean") &&
        (std::ranges::any_of(syntax.children, is_input) ||
         std::ranges::any_of(function.children, is_input)))
      return true;
  }
  return std::ranges::any_of(syntax.children,
                             [&](const Syntax& child) { return reduces_by_name(child, input); });
}

/// In PyTorch `x.float()` or `x.contiguous()` is a copy, which is summed in another order. Here
/// they leave no trace in the program, so its text is looked at.
bool reduces_the_input_itself(const std::vector<std::string>& lines, const std::string& input) {
  i64 mentions = 0;
  bool reduced = false;
  for (const std::string& line : lines) {
    mentions += std::ranges::count(names_in(line), input, &NameUse::name);
    for (const Assignment& statement : parse_assignments(line))
      reduced |= reduces_by_name(statement.value, input);
  }
  return reduced && mentions == 1;
}

/// Nothing unless the output is a sum or mean of the input, with at most a cast after it.
std::optional<OrderedSum> sum_in(const Program& program, Tensors& tensors) {
  NodeId id = program.outputs[0];
  const auto skip_if = [&](bool holds) {
    if (holds) id = tensors[id].operands[0];
    return holds;
  };
  skip_if(tensors[id].kind == Node::Kind::Pointwise && tensors[id].op == Op::Cast);
  const NodeId result = id;
  skip_if(tensors[id].kind == Node::Kind::View);
  const NodeId bare = id;
  const bool is_mean = skip_if(program.means.contains(id));
  const Node sum = tensors[id];
  if (sum.kind != Node::Kind::Reduce || sum.reducer != Reducer::Sum ||
      tensors[sum.operands[0]].kind != Node::Kind::Input ||
      (result != bare && result != restore_axes(tensors, bare, sum.axes)))
    return std::nullopt;
  return OrderedSum{sum.axes, is_mean};
}

/// PyTorch cuts a tensor whose bytes a 32-bit offset cannot reach into pieces with orders of their
/// own, and has no negative strides.
void require_what_pytorch_sums_at_once(const Argument& input, const Argument& output,
                                       Tensors& tensors) {
  Expr last = 0;
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    tensors.require(input.strides[axis],
                    "PyTorch has no negative strides, and so no order for them");
    last = last + (input.shape[axis] - 1) * input.strides[axis];
  }
  const int size = size_of(input.type);
  for (const Expr& reach : {last * size + 1, product(input.shape),
                            product(output.shape) * std::max(size, size_of(output.type))})
    tensors.require(kMaxI32 - reach, "PyTorch's order is kept only below 2 GiB and 2^31 elements");
}

}  // namespace

void prescribe_order(Workload& workload, const std::vector<std::string>& lines, Tensors& tensors) {
  Signature& signature = workload.signature;
  const Argument& input = signature.arguments.front();
  const Argument& output = signature.arguments.back();
  if (signature.arguments.size() != 2 || input.is_output || input.by_value ||
      output.in_place_of >= 0)
    refuse_order("takes one input tensor and one output, which is not in place");
  if (signature.is_invariant())
    refuse_order("rules out \"invariant_over\", since PyTorch's order changes with the shape");
  if (!can_be_ordered(input.type) || !can_be_ordered(output.type))
    refuse_order("takes only f16, bf16, f32 and f64");
  workload.ordered_sum = sum_in(workload.program, tensors);
  if (!workload.ordered_sum || !reduces_the_input_itself(lines, input.name)) {
    refuse_order(fmt::format(
        "takes one sum or mean of {0} itself, with at most a cast after it; for a view, declare "
        "the strides and offset of {0}",
        input.name));
  }
  require_what_pytorch_sums_at_once(input, output, tensors);
  signature.order = kPyTorchOrder;
}

}  // namespace redtune
