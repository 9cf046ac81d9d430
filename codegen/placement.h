// Code that finds a thread's rows and vectors, and the loop that walks its tiles.
#pragma once

#include <functional>

#include "codegen/kernel_context.h"

namespace redtune {

/// Defines `block_x` and `block_y` for the block that has this `number`. Blocks are numbered along
/// the lanes first, which is the order of memory.
void write_place(const Kernel& kernel, std::string_view number, Module& module, Code& code);

class Placement {
 public:
  using WriteTile = std::function<void(const TileSpan&)>;

  explicit Placement(KernelContext& context)
      : context_(context),
        kernel_(context.kernel),
        kept_(kernel_.kept),
        swept_(kernel_.swept),
        module_(context.module),
        code_(context.code) {}

  /// Numbers the thread's row vectors within `tile`.
  void write_rows();
  /// Counts the row's vectors, and finds the thread's first.
  void write_extent();
  /// Calls `write_tile` for each kind of tile that the thread may meet: full ones need no guards.
  /// It leaves out the thread's first `skipped` tiles, and `step` counts from there.
  void walk_tiles(const WriteTile& write_tile, i64 skipped = 0);
  /// The same from the last tile to the first. There must be a serial loop.
  void walk_tiles_backwards(const WriteTile& write_tile, i64 skipped);
  /// Calls it once, for the thread's tile number `tile`, which must be full.
  void visit_tile(const std::string& tile, const WriteTile& write_tile);

  /// How many of the thread's tiles are full, after the first `skipped`.
  std::string full_tiles(i64 skipped);
  /// The thread's tile, where there is no serial loop.
  TileSpan only_tile() const;

 private:
  std::string spell(const Expr& e) { return module_.spell(e); }
  bool fills_whole_tiles() const;
  bool is_always_full() const { return fills_whole_tiles() && swept_.grid == swept_.tiles(); }
  std::string stride();
  std::string after(i64 tiles);
  /// The vector of the tile by which a thread decides whether there is one.
  std::string leading_vector() const {
    return kernel_.sweeps_in_step() ? "first - Team::lane()" : "first";
  }
  bool counts_steps() const;
  std::string next_tile();
  void write_live();
  void loop_over_all_tiles(const WriteTile& write_tile);
  void loop_over_full_tiles(const WriteTile& write_tile);
  void write_last_tile(const WriteTile& write_tile);
  void write_peeling();
  void write_ordered_edges(const std::string& length);

  KernelContext& context_;
  const Kernel& kernel_;
  const Loop& kept_;
  const Loop& swept_;
  Module& module_;
  Code& code_;
};

}  // namespace redtune
