#include "search/trial_runner.h"

#include <algorithm>

#include "measure/timing/benchmark.h"

namespace redtune {
namespace {

constexpr int kScreeningReplays = 3;
constexpr int kRaceReplays = 11;

const char* method_of(Basis basis) {
  return basis == Basis::Measured ? Bench::kMethod : "predicted";
}

}  // namespace

Study study_of(const Table& table) {
  return {table.definition, table.target.name, table.toolchain, method_of(table.basis())};
}

Lab::Lab(const Workload& workload, const Equipment& equipment)
    : workload_(workload),
      equipment_(equipment),
      builder_(equipment.compilers, equipment.target.arch),
      study_{workload.definition, equipment.target.name, current_toolchain(basis()),
             method_of(basis())} {
  for (const Study& study : equipment.database.studies(study_.definition, study_.target)) {
    if (study.method != study_.method) continue;
    for (Trial& trial : equipment.database.trials(study)) {
      if (study.toolchain != study_.toolchain) trial.source.clear();
      history_[{trial.domain, trial.point}].push_back(std::move(trial));
    }
  }
}

std::optional<double> Lab::floor_us(const Point& point) const {
  return equipment_.meter != nullptr ? equipment_.meter->floor_us(workload_, point) : std::nullopt;
}

std::span<const Trial> Lab::history(const Domain& domain) const {
  const auto found = history_.find(
      {domain.describe(workload_.signature), workload_.signature.describe(domain.typical)});
  return found == history_.end() ? std::span<const Trial>() : found->second;
}

Trial Lab::trial_of(const Build& build, const Point& point) const {
  return {build.domain.describe(workload_.signature), workload_.signature.describe(point),
          build.config, build.source, "ok"};
}

Measurement Lab::measure(const std::vector<Entrant>& entrants, Experiment experiment) {
  for (const auto& [plan, compiling] : entrants) {
    CompiledPlan& kernels = experiment.kernels.emplace_back(CompiledPlan{*plan, {}});
    for (const std::shared_future<Compiled>& each : compiling) {
      if (each.get().binary.empty()) return {"uncompiled", each.get().log};
      kernels.binaries.push_back(each.get().binary);
    }
  }
  if (equipment_.meter == nullptr) return {"ok"};
  Measurement result = equipment_.meter->measure(workload_, experiment);
  if (result.status == "disturbed") ++equipment_.progress.disturbed;
  return result;
}

Trial Lab::screen(const Build& build, const Compiling& kernels, double estimate_us,
                  double hopeless_us) {
  const Measurement result = measure({{&build.code.plan, kernels}},
                                     {build.domain.typical, {}, kScreeningReplays, hopeless_us});
  Trial trial = trial_of(build, build.domain.typical);
  trial.status = result.status;
  trial.message = result.message;
  if (result.status == "ok")
    trial.time_us = result.times_us.empty() ? estimate_us : result.times_us[0];
  ++equipment_.progress.trials;
  if (!trial.time_us) ++equipment_.progress.failures;
  return trial;
}

void Lab::stop_if_interrupted(const std::vector<Trial>& unsaved) {
  if (!equipment_.progress.interrupt) return;
  record(unsaved);
  throw Interrupted();
}

std::vector<double> Lab::race(const std::vector<const Build*>& builds) {
  stop_if_interrupted({});
  const Point& point = builds.front()->domain.typical;
  std::vector<Entrant> entrants;
  for (const Build* build : builds)
    entrants.push_back({&build->code.plan, builder_.compile_apart(*build)});
  std::vector<double> times = measure(entrants, {point, {}, kRaceReplays}).times_us;
  std::vector<Trial> trials;
  for (size_t i = 0; i < times.size(); ++i)
    trials.emplace_back(trial_of(*builds[i], point)).time_us = times[i];
  record(std::move(trials));
  return times;
}

bool Lab::passes(const Build& build, const Point& point, i64 shift) {
  stop_if_interrupted({});
  const Measurement result = measure({{&build.code.plan, {builder_.compile(build)}}},
                                     {.point = point, .kernels = {}, .shift = shift});
  if (result.status == "ok") return true;
  Trial trial = trial_of(build, point);
  trial.status = result.status;
  trial.message = result.message;
  ++equipment_.progress.failures;
  record({trial});
  return false;
}

void Lab::record(std::vector<Trial> trials) {
  // A prediction comes out the same every time, so once is enough.
  std::erase_if(trials, [&](const Trial& trial) {
    const auto earlier = history_.find({trial.domain, trial.point});
    return basis() == Basis::Predicted && earlier != history_.end() &&
           std::ranges::count(earlier->second, trial.config, &Trial::config) > 0;
  });
  equipment_.database.add_trials(study_, trials);
}

}  // namespace redtune
