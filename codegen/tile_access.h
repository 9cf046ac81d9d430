// Every load and store of a thread's vectors: wide or by element, guarded or not, in global memory
// or through shared memory.
#pragma once

#include "codegen/kernel_context.h"

namespace redtune {

/// The type of the array that holds `load`'s vectors.
std::string packs_type(const KernelContext& context, ValueId load, const TileSpan& span);

/// Fills the arrays of `loads`, which are declared under their names with `prefix` in front.
void write_loads(KernelContext& context, const std::vector<ValueId>& loads, const TileSpan& span,
                 const std::string& prefix = "");
void declare_and_load(KernelContext& context, const std::vector<ValueId>& loads,
                      const TileSpan& span);

/// One vector of a gather. Its index must be defined between the two.
void declare_gather(KernelContext& context, ValueId load, const TileSpan& span);
void write_gather(KernelContext& context, ValueId load, const TileSpan& span);

/// Starts copying the current tile of each stashed load into shared memory.
void write_stash(KernelContext& context, const TileSpan& span);

void write_flat_loads(KernelContext& context);
void write_flat_stores(KernelContext& context);

/// Collects the elements of one stored vector, then writes them.
class VectorStore {
 public:
  /// Declares the vector.
  VectorStore(KernelContext& context, const Store& store, const TileSpan& span);

  /// What to compute for each element. A final narrowing cast is left to the store, which rounds
  /// pairs.
  ValueId value() const { return value_; }
  void collect();
  void write(const std::string& condition);

 private:
  KernelContext& context_;
  const Store& store_;
  TileSpan span_;
  Access access_;
  ValueId value_;
  std::string name_;
};

}  // namespace redtune
