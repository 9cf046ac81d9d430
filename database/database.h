// The store of trials and of tables of winners.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>

#include "ir/stored/table.h"
#include "ir/stored/trial_status.h"

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}

namespace redtune {

/// One attempt at one schedule and shape, whatever came of it.
struct Trial {
  std::string domain;  ///< The buckets, multiples and alignment that it was built for.
  std::string point;
  Config config;
  std::string source;  ///< The hash of its source, compiler and flags.
  TrialStatus status = TrialStatus::Ok;
  std::optional<double> time_us = {};
  std::string message = {};
};

/// What a set of trials has in common.
struct Study {
  std::string definition;
  std::string target;
  Toolchain toolchain;
  std::string method;  ///< How times were obtained. Those of different methods never mix.
};

/// The SQLite file. Threads may share one, and processes may share the file.
///
/// A file that is not a redtune database, or is newer than this release, is an InputError and is
/// left untouched. Every write is one transaction.
class Database {
 public:
  enum class Mode : std::uint8_t { Read, Write };

  /// `Write` creates the file if it is missing.
  Database(std::filesystem::path path, Mode mode);
  ~Database();

  /// Writes these trials, and any that are queued.
  void add_trials(const Study& study, const std::vector<Trial>& trials);
  /// Keeps trials in memory until the next write, since each commit waits for the disk.
  void queue_trials(const Study& study, const std::vector<Trial>& trials);
  void write_queued_trials();
  /// Writes the queued trials, and keeps other threads out while the result lives. The process can
  /// then end without leaving a transaction half done.
  [[nodiscard]] std::unique_lock<std::mutex> freeze();

  /// Oldest first.
  std::vector<Study> studies(const std::string& definition, const std::string& target) const;
  /// Oldest first.
  std::vector<Trial> trials(const Study& study) const;

  /// Gives the table's name to its definition, and makes it that definition's table on its target.
  /// Returns false, and keeps the old table, if that one is measured and this one only predicted.
  bool publish(const Table& table);

  /// The current table of each name and target, ordered by both.
  std::vector<Table> tables() const;

  /// Stores the times with the table, unless other kernels have replaced it meanwhile.
  void add_contest(const Table& table, ContestTimes times);

  using ChooseTables = std::function<std::vector<Table>(std::vector<Table> own)>;
  /// Adds the trials of `others` that it lacks, and publishes and returns the chosen tables. It is
  /// all one transaction, so no other process's table is lost between the choice and the write.
  std::vector<Table> absorb(const std::vector<const Database*>& others, const ChooseTables& choose);

 private:
  using Batches = std::vector<std::pair<Study, std::vector<Trial>>>;

  /// Runs `work` under the lock, and turns SQLite's and JSON's errors into ones that name the file.
  template <class Work>
  auto guarded(Work work) const;
  void prepare(Mode mode);
  /// A copy, so that other threads can queue more while these are written.
  Batches queued_batches();

  std::filesystem::path path_;
  mutable std::mutex mutex_;
  std::unique_ptr<SQLite::Database> sql_;
  std::mutex unwritten_mutex_;
  Batches unwritten_;
};

}  // namespace redtune
