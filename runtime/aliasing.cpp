#include "runtime/aliasing.h"

#include <algorithm>

#include "runtime/footprint.h"
#include "support/error.h"

namespace redtune {
namespace {

i64 address_value(const void* pointer) { return reinterpret_cast<i64>(pointer); }

/// The addresses of the workspace's bytes from number `begin` to just before `end`.
Range workspace_part(const Call& call, i64 begin, size_t end) {
  const i64 start = address_value(call.workspace);
  const size_t size = start == 0 ? 0 : std::min<size_t>({end, call.workspace_bytes, kMaxDimValue});
  return {start + begin, start + static_cast<i64>(size) - 1};
}

/// The offsets of the first and last byte of an argument that is not empty.
std::pair<Expr, Expr> byte_offsets(const Argument& argument) {
  const i64 size = size_of(argument.type);
  if (argument.strides == dense_strides(argument.shape))
    return {0, product(argument.shape) * size - 1};
  Expr low = 0;
  Expr high = size - 1;
  for (size_t i = 0; i < argument.shape.size(); ++i) {
    low = low + (argument.shape[i] - 1) * min(argument.strides[i], 0) * size;
    high = high + (argument.shape[i] - 1) * max(argument.strides[i], 0) * size;
  }
  return {low, high};
}

}  // namespace

Aliasing::Aliasing(const Signature& signature) : signature_(signature) {
  const std::vector<Argument>& arguments = signature.arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].by_value || signature.is_replaced(i)) continue;
    const auto [low, high] = byte_offsets(arguments[i]);
    spans_.push_back(
        {i, formulas_.add(product(arguments[i].shape)), formulas_.add(low), formulas_.add(high)});
    if (!arguments[i].is_output) first_output_ = spans_.size();
  }
}

bool Aliasing::is_possible(const Call& call) const {
  ExprProgram::Slots slots;
  formulas_.run(call.dims, slots);
  const auto bytes = [&](const Span& span) -> Range {
    const i64 start = address_value(call.args[span.argument]);
    if (slots[span.elements] == 0) return {0, -1};
    return {start + slots[span.low], start + slots[span.high]};
  };
  const Range workspace = workspace_part(call, 0, call.workspace_bytes);
  for (size_t i = 0; i < spans_.size(); ++i) {
    const Range own = bytes(spans_[i]);
    if (meet(own, workspace)) return true;
    if (i < first_output_) continue;  // Inputs may overlap each other.
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (meet(own, bytes(spans_[earlier]))) return true;
    }
  }
  return false;
}

std::vector<Aliasing::Endangered> Aliasing::endangered(const Call& call,
                                                       const Launcher& launcher) const {
  const Point dims(call.dims, call.dims + signature_.dims.size());
  const auto name = [&](size_t i) { return signature_.arguments[spans_[i].argument].name; };
  std::vector<Footprint> tensors;
  for (const Span& span : spans_)
    tensors.emplace_back(signature_.arguments[span.argument], dims, call.args[span.argument]);
  const Range workspace = workspace_part(call, launcher.plan().uses_counters ? 0 : kCounterBytes,
                                         launcher.workspace_bytes(call.dims));
  // In one elementwise kernel, a thread reads no element but the one that it then writes.
  const bool reads_first = call.elementwise && launcher.plan().launches.size() == 1;

  std::vector<Endangered> found;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (meet(tensors[i].bytes(), workspace))
      throw InputError("the workspace shares memory with {}", name(i));
    for (size_t output = std::max(i + 1, first_output_); output < tensors.size(); ++output) {
      if (!tensors[i].may_overlap(tensors[output])) continue;
      if (i >= first_output_)
        throw InputError("the outputs {} and {} share memory", name(i), name(output));
      if (reads_first && tensors[i].is_same_view(tensors[output])) continue;
      found.push_back({spans_[i].argument, tensors[i].bytes()});
      break;
    }
  }
  return found;
}

}  // namespace redtune
