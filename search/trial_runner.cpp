#include "search/trial_runner.h"

#include <algorithm>

#include "measure/timing/benchmark.h"

namespace redtune {
namespace {

constexpr int kScreeningReplays = 3;
constexpr int kRaceReplays = 11;

const char* method_of(Basis basis) {
  return basis == Basis::Measured ? Benchmark::kMethod : "predicted";
}

}  // namespace

Study study_of(const Table& table) {
  return {table.definition, table.target.name, table.toolchain, method_of(table.basis())};
}

TrialRunner::TrialRunner(const Workload& workload, const TuneContext& context)
    : workload_(workload),
      context_(context),
      builder_(context.compilers, context.target.arch, workload.name),
      study_{workload.definition, context.target.name, current_toolchain(basis()),
             method_of(basis())} {
  for (const Study& study : context.database.studies(study_.definition, study_.target)) {
    if (study.method != study_.method) continue;
    for (Trial& trial : context.database.trials(study)) {
      if (study.toolchain != study_.toolchain) trial.source.clear();
      history_[{trial.domain, trial.point}].push_back(std::move(trial));
    }
  }
}

std::optional<double> TrialRunner::floor_us(const Point& point) const {
  return context_.client != nullptr ? context_.client->floor_us(workload_, point) : std::nullopt;
}

std::span<const Trial> TrialRunner::history(const Domain& domain) const {
  const auto found = history_.find(
      {domain.describe(workload_.signature), workload_.signature.describe(domain.typical)});
  return found == history_.end() ? std::span<const Trial>() : found->second;
}

Trial TrialRunner::trial_of(const Build& build, const Point& point) const {
  return {build.domain.describe(workload_.signature), workload_.signature.describe(point),
          build.config, build.source};
}

Measurement TrialRunner::measure(const std::vector<std::pair<const Build*, Compiling>>& builds,
                                 Experiment experiment) {
  for (const auto& [build, compiling] : builds) {
    CompiledPlan& kernels = experiment.kernels.emplace_back(CompiledPlan{build->code.plan, {}});
    for (const std::shared_future<Compiled>& each : compiling) {
      const Compiled& compiled = each.get();
      if (compiled.binary.empty())
        return {compiled.crashed ? TrialStatus::Aborted : TrialStatus::Uncompiled, compiled.log};
      kernels.binaries.push_back(compiled.binary);
    }
  }
  if (context_.client == nullptr) return {};
  Measurement result = context_.client->measure(workload_, experiment);
  if (result.status == TrialStatus::Disturbed) ++context_.progress.disturbed;
  return result;
}

TrialRunner::Screened TrialRunner::screen(const Build& build, const Compiling& kernels,
                                          std::span<const Part> parts, double estimate_us,
                                          double hopeless_us) {
  Experiment experiment{build.domain.typical, {}, kScreeningReplays, hopeless_us};
  for (const Part& part : parts) experiment.parts.push_back(part.launches);
  const Measurement result = measure({{&build, kernels}}, std::move(experiment));
  Trial trial = trial_of(build, build.domain.typical);
  trial.status = result.status;
  trial.message = result.message;
  if (result.status == TrialStatus::Ok)
    trial.time_us = result.times_us.empty() ? estimate_us : result.times_us[0];
  ++context_.progress.trials;
  if (!trial.time_us) ++context_.progress.failures;
  if (!is_stored_prediction(trial)) context_.database.queue_trials(study_, {trial});
  return {trial, result.parts_us};
}

std::vector<double> TrialRunner::time_in_turns(const std::vector<const Build*>& builds,
                                               const Point& point, int replays) {
  std::vector<std::pair<const Build*, Compiling>> compiling;
  for (const Build* build : builds) compiling.emplace_back(build, builder_.compile_apart(*build));
  return measure(compiling, {point, {}, replays}).times_us;
}

std::vector<double> TrialRunner::time_at(const std::vector<const Build*>& builds,
                                         const Point& point) {
  return time_in_turns(builds, point, kScreeningReplays);
}

std::vector<double> TrialRunner::race(const std::vector<const Build*>& builds) {
  const Point& point = builds.front()->domain.typical;
  std::vector<double> times = time_in_turns(builds, point, kRaceReplays);
  std::vector<Trial> trials;
  for (size_t i = 0; i < times.size(); ++i)
    trials.emplace_back(trial_of(*builds[i], point)).time_us = times[i];
  context_.database.add_trials(study_, trials);
  return times;
}

std::vector<double> TrialRunner::time_misaligned(const std::vector<Build>& builds) {
  std::vector<std::pair<const Build*, Compiling>> compiling;
  for (const Build& build : builds)
    compiling.emplace_back(&build, Compiling{builder_.compile(build)});
  const Point& point = builds.front().domain.typical;
  return measure(compiling,
                 {.point = point, .kernels = {}, .replays = kScreeningReplays, .shift = 1})
      .times_us;
}

bool TrialRunner::passes(const Build& build, const Point& point, i64 shift) {
  const Measurement result = measure({{&build, {builder_.compile(build)}}},
                                     {.point = point, .kernels = {}, .shift = shift});
  if (result.status == TrialStatus::Ok) return true;
  Trial trial = trial_of(build, point);
  trial.status = result.status;
  trial.message = result.message;
  ++context_.progress.failures;
  if (!is_stored_prediction(trial)) context_.database.add_trials(study_, {trial});
  return false;
}

bool TrialRunner::is_stored_prediction(const Trial& trial) const {
  const auto earlier = history_.find({trial.domain, trial.point});
  return basis() == Basis::Predicted && earlier != history_.end() &&
         std::ranges::count(earlier->second, trial.config, &Trial::config) > 0;
}

}  // namespace redtune
