#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/domain.h"
#include "ir/interned.h"
#include "ir/op.h"
#include "ir/target.h"

namespace redtune {

using BufferId = int;
using ValueId = int;

inline constexpr int kWarpSize = 32;
inline constexpr int kMaxThreads = 1024;
inline constexpr int kVectorBytes = 16;

/// Memory that kernels read or write: the workload's arguments first, then workspace temporaries.
struct Buffer {
  std::string name;
  DType type = DType::F32;
  Shape strides = {};  ///< One for each index of an access.
  Expr elements = 0;   ///< For a temporary, the room to reserve.
};

/// Where a kernel does something.
enum class Level : std::uint8_t {
  Row,      ///< Once for each kept position.
  Column,   ///< Once for each swept position.
  Group,    ///< Once for each run of Kernel::group swept positions of a row.
  Element,  ///< At every position.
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
  };

  Kind kind = Kind::Constant;
  DType type = DType::F32;
  /// A Reduce takes an element, or all fields of a partial state to merge. An Index or Load lists
  /// the values that its `index` mentions.
  std::vector<ValueId> operands = {};
  Op op = Op::Cast;
  Reducer reducer = Reducer::Sum;
  Level level = Level::Row;
  int field = 0;
  BufferId buffer = 0;
  Shape index = {};
  Literal literal = {};

  friend auto operator<=>(const Value&, const Value&) = default;
};

struct Store {
  BufferId buffer = 0;
  Shape index;
  ValueId value = 0;
  Level level = Level::Row;
};

struct Axis {
  int id = 0;
  Expr extent = 1;

  Expr variable() const { return Expr::axis(id, extent); }
};

/// Several axes fused into one loop, which is split, from the outside in, as
/// serial x grid x unroll x threads x vector.
struct Loop {
  std::vector<Axis> axes = {};  ///< Outermost first.
  bool serial = true;           ///< False once the other factors cover the extent.
  Expr grid = 1;
  i64 unroll = 1;
  i64 threads = 1;
  i64 vector = 1;

  Shape extents() const;
  Shape variables() const;
  Expr extent() const { return product(extents()); }
  Expr vectors() const { return floor_div(extent(), vector); }
  /// The vectors that one block takes in one step.
  i64 tile() const { return unroll * threads; }
  Expr tiles() const { return ceil_div(vectors(), tile()); }
};

/// How the blocks that share a row put their results together.
enum class GridCombine : std::uint8_t {
  None,          ///< There is one block, or nothing to combine.
  Cluster,       ///< Through each other's shared memory.
  LastBlock,     ///< The last block to take a ticket merges the others' results.
  SecondKernel,  ///< Each block stores its own result, for a later kernel to merge.
};

/// Where a row stays between the sweeps that read it.
enum class Residence : std::uint8_t {
  Reloaded,  ///< Nowhere: each sweep reads it again.
  Packed,    ///< In registers, as loaded. Each sweep repeats the arithmetic that it needs.
  Widened,   ///< In registers, along with what earlier sweeps computed from it.
  Shared,    ///< In shared memory.
};

/// One launch. For each kept position (a "row") it sweeps the other axes once or more; each sweep
/// updates reducers and stores elements, and later sweeps may use what earlier ones reduced.
struct Kernel {
  std::string name;
  Loop kept = {};
  Loop swept = {};
  std::vector<Store> stores = {};
  i64 group = 0;  ///< Swept positions in a group, if any Reduce is at Level::Group.

  bool kept_fastest = false;  ///< Neighbouring threads take neighbouring rows, as in column sums.
  /// If set, elements outside whole vectors are handled singly, and vectors begin where this plus
  /// the swept position is a multiple of the vector.
  std::optional<Expr> peel = {};
  bool flat_tile = false;  ///< A block's rows pass through shared memory as one aligned run.
  GridCombine combine = GridCombine::None;
  Expr split_blocks = 0;  ///< A bound on the grid's size whenever rows are split.
  /// Numbers the partial results that this kernel leaves for a second one.
  std::optional<Axis> part = {};
  Residence residence = Residence::Reloaded;
  bool load_early = false;  ///< Also what only later sweeps read is loaded at the start.

  i64 threads() const { return kept.threads * swept.threads; }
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
  Expr offset(BufferId buffer, const Shape& index) const {
    return dot(index, buffers[buffer].strides);
  }
  /// Everything that `kernel` computes, operands first.
  std::vector<ValueId> values_of(const Kernel& kernel) const;
  /// Those of its values that are of one kind.
  std::vector<ValueId> values_of(const Kernel& kernel, Value::Kind kind) const;

  ValueId constant(DType type, i64 value);
  ValueId index(DType type, const Expr& e);
  ValueId load(BufferId buffer, Shape index);
  ValueId compute(Op op, DType type, std::vector<ValueId> operands);
  ValueId cast(DType type, ValueId operand);
  ValueId reduce(Reducer reducer, std::vector<ValueId> operands, Level level = Level::Row);
  ValueId field(ValueId reduction, int field);
};

}  // namespace redtune
