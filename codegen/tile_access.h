// Every load and store of a thread's vectors: wide or by element, guarded or not, in global memory
// or through shared memory.
#pragma once

#include "codegen/kernel_context.h"

namespace redtune {

/// The type of the array that holds `load`'s vectors.
std::string packs_type(const KernelContext& context, ValueId load, const TileSpan& span);

/// Where loads read.
enum class Memory : std::uint8_t {
  Nearest,  ///< In shared memory, if they have a place there.
  Global,
};

/// Fills the arrays of `loads`, which are declared under their names with `prefix` in front.
void write_loads(KernelContext& context, const std::vector<ValueId>& loads, const TileSpan& span,
                 const std::string& prefix = "", Memory memory = Memory::Nearest);
void declare_loads(KernelContext& context, const std::vector<ValueId>& loads, const TileSpan& span);
void declare_and_load(KernelContext& context, const std::vector<ValueId>& loads,
                      const TileSpan& span);

/// Asks L2 for the current tile of a load.
void write_prefetch(KernelContext& context, ValueId load, const TileSpan& span);

/// Loads a gather's vectors for the whole tile, so that all are under way before one is needed.
void write_gather(KernelContext& context, ValueId load, const TileSpan& span);

/// Starts copying the current tile of each stashed load into shared memory.
void write_stash(KernelContext& context, const TileSpan& span);
/// Puts the current tile of each load there from its registers.
void write_stash_from_registers(KernelContext& context, const std::vector<ValueId>& loads,
                                const TileSpan& span);

/// Collects the elements of one stored vector, then writes them.
class VectorStore {
 public:
  /// Declares the vector.
  /// `part` tells apart the stores of one buffer that are under way together.
  VectorStore(KernelContext& context, const Store& store, const TileSpan& span, i64 part = 0);

  /// What to compute for each element. A final narrowing cast is left to the store, which rounds
  /// pairs.
  ValueId value() const { return value_; }
  void collect();
  void write(const std::string& condition);

 private:
  std::string address(Within within);

  KernelContext& context_;
  const Store& store_;
  TileSpan span_;
  Access access_;
  ValueId value_;
  std::string name_;
};

}  // namespace redtune
