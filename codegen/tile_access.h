// Every load and store of a thread's vectors: wide or by element, guarded or not, in global memory
// or through shared memory.
#pragma once

#include "codegen/kernel_context.h"

namespace redtune {

/// The type of the array that holds `load`'s vectors.
std::string packs_type(const Frame& frame, ValueId load, const Piece& piece);

/// Fills the arrays of `loads`, which are declared under their names with `prefix` in front.
void write_loads(Frame& frame, const std::vector<ValueId>& loads, const Piece& piece,
                 const std::string& prefix = "");
void declare_and_load(Frame& frame, const std::vector<ValueId>& loads, const Piece& piece);

/// Starts copying the current tile of each stashed load into shared memory.
void write_stash(Frame& frame, const Piece& piece);

void write_flat_loads(Frame& frame);
void write_flat_stores(Frame& frame);

/// Collects the elements of one stored vector, then writes them.
class VectorStore {
 public:
  /// Declares the vector.
  VectorStore(Frame& frame, const Store& store, const Piece& piece);

  /// What to compute for each element. A final narrowing cast is left to the store, which rounds
  /// pairs.
  ValueId value() const { return value_; }
  void collect();
  void write(const std::string& condition);

 private:
  Frame& frame_;
  const Store& store_;
  Piece piece_;
  Access access_;
  ValueId value_;
  std::string name_;
};

}  // namespace redtune
