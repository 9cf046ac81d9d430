// Checks and times compiled candidates, and stores the trials.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "database/database.h"
#include "measure/timing/measure_client.h"
#include "search/builder.h"
#include "search/options.h"
#include "search/strategy/parts.h"

namespace redtune {

/// What the tuning of one workload works with.
struct TuneContext {
  const Target& target;
  CompilePool& compilers;
  MeasureClient* client;  ///< Null to predict times instead.
  Database& database;
  Progress& progress;
};

/// The trials from which a table was chosen.
Study study_of(const Table& table);

/// Runs one workload's trials, and keeps every one in the database. Threads may share it.
class TrialRunner {
 public:
  TrialRunner(const Workload& workload, const TuneContext& context);

  const Target& target() const { return context_.target; }
  Basis basis() const { return context_.client != nullptr ? Basis::Measured : Basis::Predicted; }
  Builder& builder() { return builder_; }

  const Toolchain& toolchain() const { return study_.toolchain; }

  /// The trials that earlier runs made at the domain's typical point, oldest first. Those of
  /// other toolchains have no `source`.
  std::span<const Trial> history(const Domain& domain) const;

  /// Nothing without a GPU.
  std::optional<double> floor_us(const Point& point) const;

  struct Screened {
    Trial trial;
    std::vector<double> parts_us;
  };
  /// Checks and briefly times a build at its typical point, and each of its `parts` by itself.
  /// Without a GPU, a build that compiles gets `estimate_us` for its time. The trial is queued for
  /// the database.
  Screened screen(const Build& build, const Compiling& kernels, std::span<const Part> parts,
                  double estimate_us, double hopeless_us);
  /// Times builds of one domain at length, in turns. Empty if one of them failed.
  std::vector<double> race(const std::vector<const Build*>& builds);
  /// Briefly times them at another point of their domain. Empty if one of them failed.
  std::vector<double> time_at(const std::vector<const Build*>& builds, const Point& point);
  /// Briefly times builds of one misaligned domain, on such pointers. Empty if one of them failed.
  /// The times are not stored, since they would pass for those of aligned launches.
  std::vector<double> time_misaligned(const std::vector<Build>& builds);
  /// Checks the very binary that would be stored, with every tensor moved by `shift` elements.
  bool passes(const Build& build, const Point& point, i64 shift = 0);

  /// Writes the trials that `screen` has queued.
  void save() { context_.database.write_queued_trials(); }

 private:
  /// A prediction comes out the same every time, so it is stored only once.
  bool is_stored_prediction(const Trial& trial) const;
  Trial trial_of(const Build& build, const Point& point) const;
  std::vector<double> time_in_turns(const std::vector<const Build*>& builds, const Point& point,
                                    int replays);
  Measurement measure(const std::vector<std::pair<const Build*, Compiling>>& builds,
                      Experiment experiment);

  const Workload& workload_;
  TuneContext context_;
  Builder builder_;
  Study study_;
  /// By domain and point.
  std::map<std::pair<std::string, std::string>, std::vector<Trial>> history_;
};

}  // namespace redtune
