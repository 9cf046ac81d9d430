// What a kernel's tiling means for each tensor that it touches. Offsets must be flat, as they are
// after AlignIterSpace.
#pragma once

#include "ir/schedule/dataflow.h"

namespace redtune {

/// How one thread's vector (kept.vector rows by swept.vector positions) lies in a buffer.
struct Access {
  i64 rows = 1;             ///< Distinct addresses across the vector's rows.
  i64 positions = 1;        ///< Distinct addresses along the sweep.
  bool rows_inner = false;  ///< Neighbouring rows, not positions, are neighbours in memory.
  bool contiguous = false;  ///< The addresses form one run.
  /// Neighbours in memory that it has, which are all of them if it is contiguous.
  i64 run = 1;
  int bytes = 1;    ///< The widest piece that is sure to be aligned.
  i64 repeats = 1;  ///< So many neighbouring positions, which are a group, share each address.

  i64 count() const { return rows * positions; }
};

Access access_of(const Schedule& schedule, const Kernel& kernel, BufferId buffer,
                 const Expr& offset);

/// Elements from the last 16-byte boundary to the buffer's element 0, if the domain fixes that.
std::optional<i64> phase_of(const Schedule& schedule, BufferId buffer);

/// Whether a block's rows form one aligned run of the buffer, as a flat tile needs.
bool is_flat(const Schedule& schedule, const Kernel& kernel, BufferId buffer, const Expr& offset);

/// A buffer and a flat offset into it.
struct Address {
  BufferId buffer = 0;
  Expr offset = 0;
};

inline Address address_of(const Value& load) { return {load.buffer, load.index[0]}; }
inline Address address_of(const Store& store) { return {store.buffer, store.index[0]}; }

/// Whether `offset` changes along `axis`, by itself or through an index that is read from data.
bool moves_along(const Schedule& schedule, const Expr& offset, int axis);

/// How far `offset` moves for one step along `axis`. Nothing if that varies, or depends on data.
std::optional<Expr> step_along(const Schedule& schedule, const Expr& offset, int axis);

/// The bytes that a stream moves at `point`, counting each of its elements once.
double stream_bytes(const Schedule& schedule, const Kernel& kernel, const Address& stream,
                    const Point& point);

/// The loads and stores that the sweeps make for each element.
std::vector<Address> streams_of(const Schedule& schedule, const Dataflow& flow);

/// The stream that moves the most bytes, and so decides the kernel's layout.
std::optional<Address> main_stream(const Schedule& schedule, const Kernel& kernel);

/// A heavy stream that is contiguous along another axis than the main one.
struct Crossing {
  Address stream;
  Axis axis;
};
std::optional<Crossing> crossing_stream(const Schedule& schedule, const Kernel& kernel);

/// A block's tile of a stream that is contiguous along the slower loop, as it lies in shared
/// memory: a line for each position of the faster loop. All sizes count elements.
struct CrossTile {
  i64 lines = 1;
  i64 length = 1;
  i64 pitch = 1;  ///< It keeps the lanes of a warp, which write a line each, in separate banks.
  i64 width = 1;  ///< Of one access to global memory.
};
/// Nothing if the stream does not run that way.
std::optional<CrossTile> cross_tile_of(const Schedule& schedule, const Kernel& kernel,
                                       const Address& stream);

}  // namespace redtune
