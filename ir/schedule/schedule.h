// A workload as kernels, which is what the rules transform and the generator reads.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/domain.h"
#include "ir/interned.h"
#include "ir/op.h"
#include "ir/schedule/kernel.h"
#include "ir/target.h"

namespace redtune {

/// Memory that kernels read or write: the workload's arguments first, then workspace temporaries.
struct Buffer {
  std::string name;
  DType type = DType::F32;
  Shape strides = {};         ///< One for each index of an access.
  Expr elements = 0;          ///< For a temporary, the room to reserve.
  bool numbers_runs = false;  ///< It holds the run in which each place of an axis lies.
};

/// A scalar that a kernel computes. Narrow floats are held as `f32`.
struct Value {
  enum class Kind : std::uint8_t {
    Constant,  ///< `literal`.
    Index,     ///< The integer `index[0]`.
    Load,      ///< `buffer` at `index`.
    Compute,   ///< `op` of the operands.
    Reduce,    ///< The state of `reducer`, with one result for each position of `level`.
    Field,     ///< Member number `field` of its operand's state.
    Ranked,    ///< The same at rank `index[0]` of a TopK's list.
  };

  Kind kind = Kind::Constant;
  DType type = DType::F32;
  /// A Reduce takes an element, or all fields of a partial state to merge. A TopK may also take
  /// a starting bound. The values that `index` mentions come last.
  std::vector<ValueId> operands = {};
  Op op = Op::Cast;
  DType bits_of = DType::F32;  ///< The type in which a Bitcast's operand is stored first.
  Reducer reducer = Reducer::Sum;
  Level level = Level::Row;
  int field = 0;
  BufferId buffer = 0;
  Shape index = {};
  Literal literal = {};

  /// For a TopK: the key that enough of the row are known to reach, if it has one.
  std::optional<ValueId> starting_bound() const {
    return operands.size() > 2 ? std::optional(operands[2]) : std::nullopt;
  }

  bool computes(Op that) const { return kind == Kind::Compute && op == that; }
  friend auto operator<=>(const Value&, const Value&) = default;
};

/// How a workload runs over a domain: kernels, in order, over one graph of scalar values.
/// It refers to its workload's signature and to the target, which must outlive it.
struct Schedule {
  const Signature* signature = nullptr;
  const Target* target = nullptr;
  Domain domain;
  std::vector<Buffer> buffers = {};
  Interned<Value> values = {};
  std::vector<Kernel> kernels = {};
  int axis_count = 0;

  Axis new_axis(Expr extent) { return {axis_count++, std::move(extent)}; }
  /// A C-ordered temporary.
  BufferId new_buffer(DType type, const Shape& shape);
  /// Null for a temporary.
  const Argument* argument(BufferId buffer) const;
  /// Whether it is an output that takes the place of an input.
  bool is_in_place(BufferId buffer) const {
    return argument(buffer) != nullptr && argument(buffer)->in_place_of >= 0;
  }
  Expr offset(BufferId buffer, const Shape& index) const {
    return dot(index, buffers[buffer].strides);
  }
  /// Everything that `kernel` computes, operands first.
  std::vector<ValueId> values_of(const Kernel& kernel) const;
  /// Those of its values that are of one kind.
  std::vector<ValueId> values_of(const Kernel& kernel, Value::Kind kind) const;

  /// The kernels of each launch.
  std::vector<std::span<const Kernel>> launches() const;
  /// Those of the launch of kernel `k`, up to and with it.
  std::span<const Kernel> launch_ending_with(size_t k) const;

  ValueId constant(DType type, i64 value);
  ValueId index(DType type, const Expr& e);
  ValueId load(BufferId buffer, Shape index);
  ValueId compute(Op op, DType type, std::vector<ValueId> operands);
  ValueId cast(DType type, ValueId operand);
  ValueId reduce(Reducer reducer, std::vector<ValueId> operands, Level level = Level::Row);
  ValueId field(ValueId reduction, int field);
  ValueId ranked(ValueId reduction, int field, const Expr& rank);
};

/// The values that `index` takes from data.
std::vector<ValueId> mentioned_in(const Shape& index);
/// Those of its index, its value and its condition.
std::vector<ValueId> needed_by(const Store& store);

bool reads(const Schedule& schedule, const Kernel& kernel, BufferId buffer);

}  // namespace redtune
