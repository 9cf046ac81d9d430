#include "tools/cinn_export.h"

#include <algorithm>

#include "cost_model/model.h"
#include "frontend/job.h"
#include "ir/schedule/access.h"
#include "rules/presets/cinn.h"
#include "rules/space.h"
#include "search/buckets/points.h"
#include "search/trial_runner.h"

namespace redtune {
namespace {

/// The kernel, if the schedule is one that reduces at most one R axis for at most one S axis.
const Kernel* expressible(const Schedule& schedule) {
  const Kernel& kernel = schedule.kernels.front();
  const bool plain =
      schedule.kernels.size() == 1 && kernel.kept.axes.size() <= 1 &&
      kernel.swept.axes.size() == 1 && kernel.kept.vector * kernel.swept.vector == 1 &&
      holds<combine::InBlock>(kernel.combine) && kernel.staging != Staging::FlatTile &&
      kernel.group == 0 && kernel.has_plain_sweeps();
  return plain && !schedule.values_of(kernel, Value::Kind::Reduce).empty() ? &kernel : nullptr;
}

CinnEntry entry_of(const Table& table, const Domain& domain, const Kernel& kernel) {
  CinnEntry entry{table.workload,       table.target.name, {}, kernel.threads() / kWarpSize,
                  kernel.swept.threads, kernel.kept.unroll};
  for (const auto& [loop, letter] : {std::pair(&kernel.kept, 'S'), std::pair(&kernel.swept, 'R')}) {
    if (!loop->axes.empty())
      entry.axes.push_back(
          {letter, bounds(loop->extent(), domain.bucket), !loop->extent().is_constant()});
  }
  return entry;
}

/// The configs that passed at any of the shapes at which `entry` was timed, the nearest to the
/// winner's time first.
std::vector<Config> configs_by_time(const Table& table, const Entry& entry,
                                    const std::vector<Trial>& trials) {
  std::multimap<double, const Config*> ranked;
  for (const Timing& timing : entry.timings) {
    const std::string point = table.signature.describe(timing.point);
    for (const Trial& trial : trials) {
      if (trial.time_us && trial.point == point)
        ranked.emplace(*trial.time_us / timing.time_us, &trial.config);
    }
  }
  std::vector<Config> configs;
  for (const auto& [slowdown, config] : ranked) configs.push_back(*config);
  return configs;
}

/// A config that CINN loads has no reduce method. Depending on CINN's version, the threads of a row
/// are then not combined at all, or are combined with other rows'. One thread a row is right in
/// both.
bool is_safe(const Schedule& schedule) {
  const Kernel* kernel = expressible(schedule);
  return kernel != nullptr && kernel->swept.threads == 1;
}

/// Follows `config` as closely as a safe tile can.
Policy nearest_safe(Config config) {
  config["vector_num"] = 1;
  config["grid_combine"] = "none";
  for (const char* name : {"flat_tile", "span_rows", "defer_inner"}) config[name] = "no";
  // For long rows the rules do not offer a single thread, but they accept it.
  return [nearest = nearest_to(std::move(config))](const Decision& decision) {
    return decision.name == "tree_reduce_num" ? Choice(1) : nearest(decision);
  };
}

std::optional<Candidate> safe_candidate(Space& space, const Policy& policy) {
  std::optional<Candidate> candidate = space.try_build(policy);
  return candidate && is_safe(candidate->schedule) ? candidate : std::nullopt;
}

/// Exports one table, and counts what became of its buckets.
class TableExport {
 public:
  TableExport(const Database& database, const Table& table, CinnExport& result)
      : table_(table),
        workload_(parse_workload(table.workload, table.definition)),
        trials_(database.trials(study_of(table))),
        result_(result) {}

  void run() {
    for (const Entry& entry : table_.entries) {
      if (entry.domain.takes_any_pointers()) continue;
      // CINN's buckets know no divisibility, so the first variant that fits stands for all of it.
      if (std::ranges::count(exported_, entry.domain.bucket) == 0) add(entry);
    }
    write_notes(table_.buckets().size());
  }

 private:
  std::optional<Candidate> best_safe_trial(Space& space, const Entry& entry) const {
    for (const Config& config : configs_by_time(table_, entry, trials_)) {
      if (std::optional<Candidate> candidate = safe_candidate(space, exactly(config)))
        return candidate;
    }
    return std::nullopt;
  }

  void add(const Entry& entry) {
    Space space(workload_, table_.target, entry.domain);
    const std::optional<Candidate> trial = best_safe_trial(space, entry);
    const std::optional<Candidate> safe =
        trial ? trial : safe_candidate(space, nearest_safe(entry.config));
    if (!safe) return;
    const Kernel& kernel = safe->schedule.kernels.front();
    // CINN gives these 16 threads a column whatever the file says, so no line for them is safe.
    if (kernel.kept_fastest() && !kernel.kept.axes.empty()) {
      result_.has_column_reductions = true;
      reason_ =
          "CINN ignores the tile of a column reduction (R_S), and may sum wrongly once a file "
          "names one";
      return;
    }
    CinnEntry line = entry_of(table_, entry.domain, kernel);
    if (std::ranges::any_of(line.axes, [](const CinnAxis& axis) {
          return axis.bounds.high < 1 || axis.bounds.low > kMaxI32;
        })) {
      reason_ = "CINN's extents run from 1 to 2^31 - 1";
      return;
    }
    result_.entries.push_back(std::move(line));
    exported_.push_back(entry.domain.bucket);
    untried_ += trial ? 0 : 1;
    compare_with_default(space, safe->schedule);
  }

  void compare_with_default(Space& space, const Schedule& schedule) {
    constexpr double kWorthSaying = 1.5;  // Well above the model's usual error.
    if (!is_runnable(table_.signature, space.domain().typical, kMaxI64 - 1)) return;
    const Model& model = Model::shipped();
    const double slowdown =
        model.predict(schedule).time_us / model.predict(cinn_default(space).schedule).time_us;
    if (slowdown < kWorthSaying) return;
    ++slow_;
    worst_slowdown_ = std::max(worst_slowdown_, slowdown);
  }

  void write_notes(size_t buckets) {
    const auto note = [&](const std::string& text) {
      result_.notes.push_back(fmt::format("\"{}\"{}", table_.workload, text));
    };
    if (exported_.empty())
      note(fmt::format(" is left out: {}", reason_));
    else if (exported_.size() < buckets)
      note(fmt::format(": {} of {} buckets are left out: {}", buckets - exported_.size(), buckets,
                       reason_));
    if (untried_ > 0)
      note(fmt::format(
          ": in {} of {} buckets no trial is safe in CINN, which needs treeReduceNum 1 and no "
          "split or vector, so the winner is left out and its nearest safe tile stands, untimed",
          untried_, buckets));
    if (slow_ > 0)
      note(fmt::format(
          ": in {} of {} buckets the safe tile is predicted to be slower than CINN's default, by "
          "up to {:.1f}x",
          slow_, buckets, worst_slowdown_));
  }

  const Table& table_;
  Workload workload_;
  std::vector<Trial> trials_;
  CinnExport& result_;
  std::vector<Bucket> exported_;
  std::string_view reason_ = "it is not one reduction over one S and one R axis";
  size_t untried_ = 0;
  size_t slow_ = 0;
  double worst_slowdown_ = 0;
};

}  // namespace

CinnExport export_for_cinn(const Database& database, const std::vector<Table>& tables) {
  CinnExport result;
  for (const Table& table : tables) TableExport(database, table, result).run();
  return result;
}

}  // namespace redtune
