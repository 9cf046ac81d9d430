// One tuned workload at run time: it checks a call, picks the entry and launches it.
#pragma once

#include <deque>

#include "ir/stored/table.h"
#include "runtime/aliasing.h"
#include "runtime/bucket_index.h"
#include "runtime/launcher.h"
#include "runtime/shape_log.h"

namespace redtune {

/// A workload's table, ready to be looked up and launched from any thread.
/// Calls with dims that make the program invalid throw InputError.
class Operation {
 public:
  /// Loads every kernel onto `device`, which must outlive it. With null it can only look up.
  Operation(Table table, Device* device);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  const Table& table() const { return table_; }
  void record_into(ShapeLog& log) { counts_ = &log.counts_for(table_.workload, table_.signature); }

  /// The number of the entry that a launch on the whole device would use. With null `args`,
  /// pointers count as aligned.
  size_t select(const i64* dims, void* const* args = nullptr) const;
  /// That entry as JSON, with its `match`.
  const char* describe(size_t entry) const { return lookups_[entry].description; }

  /// Enough for these dims whatever the pointers; with null, for the whole tuned range.
  size_t workspace_bytes(const i64* dims) const;
  /// The launcher that the call's very pointers and stream select. It often needs less workspace
  /// than workspace_bytes says. Throws WorkError if no entry's clusters fit.
  const Launcher& launcher(const Call& call) const;

  /// An input that an output overlaps is read from a copy, unless that is known to be needless.
  void launch(const Call& call) const;

 private:
  /// All that a lookup reads of an entry, kept small so that a large table stays in the cache.
  struct Lookup {
    const char* description = nullptr;
    std::uint32_t next = 0;     ///< The bucket's next entry, or else the table's last.
    bool surely_valid = false;  ///< No point of the bucket breaks a requirement or overflows.
    bool needs_multiples = false;
    bool too_large = false;  ///< Not general, and its clusters do not fit the device.
  };

  void add_launcher(const Entry& entry);
  /// The entry must have its launcher already.
  void add_lookup(const Entry& entry);
  void add_checks();

  /// The first entry of the dims' bucket, or the general one. Refuses invalid dims.
  size_t first_entry(const i64* dims) const;
  /// The first entry from `entry` on that serves these dims and pointers.
  size_t first_serving(size_t entry, const i64* dims, void* const* args) const;
  /// The only entry that gives an ordered workload's bits. There is no general one to fall back on.
  size_t entry_in_order(const i64* dims, void* const* args) const;
  bool admits(size_t entry, const i64* dims) const;
  void check_dims(const i64* dims) const;
  void check_args(const Call& call) const;
  void launch_on_copies(const Launcher& chosen, Call call) const;

  Table table_;
  Device* device_;
  Aliasing aliasing_;
  std::map<std::string, std::unique_ptr<Binary>> binaries_;
  std::vector<Launcher> launchers_;
  std::deque<std::string> descriptions_;
  BucketIndex index_;
  std::vector<Lookup> lookups_;
  std::vector<i64> multiples_;  ///< For each entry, for each dim.
  ExprProgram checks_;
  std::vector<int> requirements_;  ///< Slots of `checks_`.
  std::vector<int> elements_;
  std::vector<std::uintptr_t> misalignment_;  ///< For each argument, the bits that must be zero.
  size_t most_workspace_ = 0;
  ShapeCounts* counts_ = nullptr;
};

}  // namespace redtune
