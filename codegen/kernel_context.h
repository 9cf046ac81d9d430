// The names and positions that the parts of one kernel's code agree on.
//
// A thread's tile is walked by up to four unrolled loops: `k` over its row vectors and `c` within
// one, `u` over its swept vectors and `j` within one. A loop of one pass is left out.
#pragma once

#include "codegen/code.h"
#include "codegen/kernel_writer.h"
#include "codegen/module.h"
#include "ir/schedule/resources.h"

namespace redtune {

/// Vectors of a row that one thread handles together.
struct TileSpan {
  enum class Kind : std::uint8_t {
    Full,     ///< A tile that lies wholly inside the row.
    Partial,  ///< A tile that the row's end may cut short.
    RowEnds,  ///< The single elements that peeling leaves.
  };

  Kind kind = Kind::Full;
  i64 unroll = 1;
  i64 vector = 1;

  bool is_edge() const { return kind == Kind::RowEnds; }
  /// The name of the prelude's Live that says which of the vectors exist.
  std::string live() const {
    return is_edge() ? "edge_live" : kind == Kind::Full ? "all_live" : "live";
  }
  /// The condition under which the vector numbered `which` exists; empty if it always does.
  std::string guard(const char* which = "u") const {
    return kind == Kind::Full ? "" : fmt::format("{}({})", live(), unroll > 1 ? which : "0");
  }
};

/// Whether a position is that of a vector's first element, or follows `c` and `j`.
enum class Within : std::uint8_t { Start, Element };

class KernelContext {
 public:
  KernelContext(const Schedule& schedule, const Kernel& kernel, Module& module, Company company);

  const Schedule& schedule;
  const Kernel& kernel;
  const LoweredKernel lowered;
  const Dataflow& flow;
  const SharedLayout shared;
  Module& module;
  Code code;
  /// Whether the block works out its place from one number.
  const bool numbered;
  /// The block's place in the kernel's own grid.
  const std::string block_x;
  const std::string block_y;

  /// That grid's height.
  std::string blocks_per_row();

  TileSpan body(TileSpan::Kind kind = TileSpan::Kind::Full) const {
    return {kind, kernel.swept.unroll, kernel.swept.vector};
  }
  TileSpan edge() const;
  Access access(BufferId buffer, const Expr& offset, const TileSpan& span) const;

  /// An index at the current `k`, `c`, `u` and `j`.
  std::string spell(const Expr& e, const TileSpan& span, Within within = Within::Element);
  /// The same for an offset into a flat tile, whose rows count from the block's first.
  std::string spell_in_tile(const Expr& e, const TileSpan& span, Within within);
  /// The same at the kept and swept positions that the variables of these names hold.
  std::string spell_at(const Expr& e, const std::string& row, const std::string& position);
  /// Defines what `roots` need at the current element.
  void define(const std::vector<ValueId>& roots, const TileSpan& span);
  /// A value where it is used: a literal, a variable or an element of an array.
  std::string use(ValueId id, const TileSpan& span);
  /// The condition under which the load's tensor has any elements; empty if the loops see to that.
  std::string guard_of(const Value& load);
  /// Whether it is a gather whose vector is loaded at once.
  bool is_vector_gather(ValueId id, const TileSpan& span) const;
  /// The expression that computes a value from its operands.
  std::string compute(ValueId id, const TileSpan& span);
  /// Whether `use` needs no variable to have been defined for this value.
  bool is_inline(ValueId id) const;

  std::string variable(ValueId id) const { return fmt::format("v{}", numbers_.at(id)); }
  /// The array that holds a load's vectors, down to the current row vector.
  std::string packs(ValueId load, const TileSpan& span, bool subscripted = true) const;
  /// The state of a reduction at the current position.
  std::string state(ValueId reduction) const;
  /// The current element of a scan's tile.
  std::string scanned(ValueId scan, const TileSpan& span) const;
  /// The place of the current element in a vector that lies in memory as `access` says.
  static std::string element(const Access& access);

  /// In a cluster, a scan or a combine waits for the peers, whichever first posts to them.
  bool scans_before_combining() const { return !flow.sweeps().front().scans.empty(); }

  i64 rows_per_thread() const { return kernel.kept.unroll * kernel.kept.vector; }
  /// The number of the current row among the thread's own.
  std::string own_row() const;
  /// `name[k]` if there is a loop over `k`, else `name`.
  std::string per_row(const std::string& name) const {
    return kernel.kept.unroll > 1 ? name + "[k]" : name;
  }
  /// Whether the grid may reach past the last row. Such threads repeat that row, and store nothing.
  bool has_spare_rows() const {
    return !schedule.domain.divides(kernel.kept.tile() * kernel.kept.vector, kernel.kept.extent());
  }
  std::string owns() const { return has_spare_rows() ? per_row("owns") : ""; }

 private:
  Expr named(const std::string& name, const Expr& extent);
  void bind(const Loop& loop, const Expr& vector_number, const Expr& element,
            std::map<int, Expr>& axes) const;
  std::string spell(const Expr& e, const TileSpan& span, Within within, const Expr& row);
  std::string spell(const Expr& e, const TileSpan& span, const std::map<int, Expr>& axes);
  std::string load_directly(const Value& load, const TileSpan& span);

  std::map<ValueId, int> numbers_;
  std::set<ValueId> vector_gathers_;
  std::vector<std::string> names_;  ///< Of the code's own variables, whose ids follow the axes'.
};

/// `name`, or `0` where its loop has one pass and is left out.
inline std::string counter(const char* name, i64 count) { return count > 1 ? name : "0"; }

/// `a && b`, where either may be empty.
inline std::string both(const std::string& a, const std::string& b) {
  return a.empty() || b.empty() ? a + b : a + " && " + b;
}

}  // namespace redtune
