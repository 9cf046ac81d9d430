// Code that finds a thread's rows and vectors, and the loop that walks its tiles.
#pragma once

#include <functional>

#include "codegen/kernel_context.h"

namespace redtune {

class Placement {
 public:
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
  void walk_tiles(const std::function<void(const TileSpan&)>& write_tile);

  /// The thread's tile, where there is no serial loop.
  TileSpan only_tile() const;
  std::string blocks_per_row();

 private:
  std::string spell(const Expr& e) { return module_.spell(e); }
  bool fills_whole_tiles() const;
  bool is_always_full() const { return fills_whole_tiles() && swept_.grid == swept_.tiles(); }
  void write_live();
  void write_peeling();

  KernelContext& context_;
  const Kernel& kernel_;
  const Loop& kept_;
  const Loop& swept_;
  Module& module_;
  Code& code_;
};

}  // namespace redtune
