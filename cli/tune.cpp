#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <regex>

#include "cli/common.h"
#include "cli/interruption.h"
#include "cli/progress_line.h"
#include "device/compilers.h"
#include "frontend/job.h"
#include "measure/timing/measure_server.h"
#include "search/job.h"
#include "search/recorded_shapes.h"

namespace redtune {
namespace {

std::vector<Workload> shard_of(std::vector<Workload> workloads, const std::string& shard) {
  if (shard.empty()) return workloads;
  std::smatch parts;
  if (!std::regex_match(shard, parts, std::regex(R"((\d{1,9})/(\d{1,9}))")) ||
      std::stoul(parts[1]) >= std::stoul(parts[2])) {
    throw InputError("--shard {} should be I/N, with I from 0 to N - 1", shard);
  }
  std::vector<Workload> own;
  for (size_t i = std::stoul(parts[1]); i < workloads.size(); i += std::stoul(parts[2]))
    own.push_back(std::move(workloads[i]));
  return own;
}

std::string one_line(const Outcome& outcome) {
  if (!outcome.error.empty()) return fmt::format("{} failed: {}", outcome.workload, outcome.error);
  return fmt::format("{}: {} us {}, {} trials in {:.1f} s", outcome.workload,
                     figure(outcome.summary.time_us, 2), name_of(outcome.basis), outcome.trials,
                     outcome.seconds);
}

void print_outcomes(const std::vector<Outcome>& outcomes) {
  size_t width = std::string_view("workload").size();
  for (const Outcome& outcome : outcomes) width = std::max(width, outcome.workload.size());
  const auto row = [&](const auto&... cells) {
    fmt::print("{1:<{0}}  {2:>9}  {3:>6}  {4:>7}  {5:>9}  {6:>7}  {7:>6}  {8}\n", width, cells...);
  };
  row("workload", "time, us", "GB/s", "x floor", "over CINN", "buckets", "trials", "basis");
  for (const Outcome& outcome : outcomes) {
    std::string basis(outcome.error.empty() ? name_of(outcome.basis) : "FAILED");
    if (outcome.invariance_cost)
      basis += fmt::format("; invariance costs {:+.1f}%", 100 * (*outcome.invariance_cost - 1));
    if (!outcome.depends_on.empty())
      basis += fmt::format("; not invariant: the program itself depends on {}",
                           fmt::join(outcome.depends_on, ", "));
    if (!outcome.published) basis += "; the measured result stays in use";
    row(outcome.workload, figure(outcome.summary.time_us, 2),
        figure(outcome.summary.bandwidth_gbs, 0), figure(outcome.summary.over_floor, 2),
        figure(outcome.summary.gain, 2, "x"), outcome.buckets, outcome.trials, basis);
  }
  if (std::ranges::any_of(outcomes, [](const Outcome& outcome) { return outcome.buckets > 1; })) {
    fmt::print("With dims, the figures are geometric means over the shapes that were searched.\n");
  }
}

Json outcome_to_json(const Outcome& outcome) {
  if (!outcome.error.empty()) return {{"workload", outcome.workload}, {"error", outcome.error}};
  return {{"workload", outcome.workload},
          {"time_us", number_or_null(outcome.summary.time_us)},
          {"bandwidth_gbs", number_or_null(outcome.summary.bandwidth_gbs)},
          {"over_floor", number_or_null(outcome.summary.over_floor)},
          {"over_cinn", number_or_null(outcome.summary.gain)},
          {"buckets", outcome.buckets},
          {"trials", outcome.trials},
          {"seconds", outcome.seconds},
          {"basis", name_of(outcome.basis)},
          {"published", outcome.published},
          {"invariance_cost", number_or_null(outcome.invariance_cost)},
          {"depends_on", outcome.depends_on}};
}

void print_outcomes_as_json(const std::vector<Outcome>& outcomes, const Target& target) {
  Json all = Json::array();
  for (const Outcome& outcome : outcomes) all.push_back(outcome_to_json(outcome));
  // An error may quote a compiler's log, which need not be UTF-8.
  fmt::print("{}\n", Json{{"target", target.name}, {"workloads", all}}.dump(
                         -1, ' ', false, Json::error_handler_t::replace));
}

/// Launch latency alone can double a time of a few microseconds, which is no cause for a hint.
void flag_far_from_floor(const std::vector<Outcome>& outcomes) {
  constexpr double kFar = 2;
  constexpr double kShortestUs = 8;
  for (const Outcome& outcome : outcomes) {
    if (outcome.summary.over_floor < kFar || outcome.summary.time_us < kShortestUs) continue;
    print_warning(
        fmt::format("\"{}\" takes {:.1f} times its floor; `explain --summary --db` says why",
                    outcome.workload, *outcome.summary.over_floor));
  }
}

void print_totals(std::FILE* to, const Progress& progress, const CompilePool& compilers,
                  double seconds) {
  fmt::print(
      to,
      "{} new trials ({} failed) and {} distinct compiles in {:.1f} s: {:.0f} trials a second.\n",
      progress.trials.load(), progress.failures.load(), compilers.compiles(), seconds,
      static_cast<double>(progress.trials) / seconds);
  if (progress.disturbed > 0) {
    fmt::print(
        stderr,
        "{} timings were disturbed, and do not count. Tune again when nothing else uses the GPU.\n",
        progress.disturbed.load());
  }
}

void throw_if_any_failed(const std::vector<Outcome>& outcomes) {
  const auto failed = std::ranges::count_if(
      outcomes, [](const Outcome& outcome) { return !outcome.error.empty(); });
  if (failed == 0) return;
  const std::string message = fmt::format("{} of {} workloads failed", failed, outcomes.size());
  if (std::ranges::count(outcomes, true, &Outcome::is_input_at_fault) == failed)
    throw InputError("{}", message);
  throw WorkError("{}", message);
}

TuneOptions options_of(const Request& request, const std::vector<Workload>& workloads) {
  TuneOptions options = request.tuning;
  options.model = chosen_model(request);
  if (!request.shapes.empty())
    options.shapes =
        std::make_shared<RecordedShapes>(read_shapes(request.shapes, workloads, print_warning));
  return options;
}

}  // namespace

void tune_command(const Request& request) {
  const std::vector<Workload> workloads = shard_of(selected_workloads(request), request.shard);
  const TuneOptions options = options_of(request, workloads);
  const bool asked_to_predict = request.predict || !request.target.empty();
  const bool measuring = !asked_to_predict && (gpu_count() > 0 || !request.devices.empty());
  for (const int device : request.devices) check_gpu_number(device);
  const Target assumed = measuring ? Target{} : assumed_target(request);
  nvrtc_version();  // Without NVRTC, fail before anything is created.
  Database database(request.database, Database::Mode::Write);
  const InterruptionGuard interruption(database);
  CompilePool compilers(own_program(), Backend::Gpu);
  Progress progress;
  std::deque<MeasureClient> clients;
  std::vector<TuneContext> gpus;
  if (measuring) {
    for (const int device : request.devices.empty() ? std::vector{0} : request.devices) {
      MeasureClient& client = clients.emplace_back(
          MeasureClient::Settings{.program = own_program(), .device = device}, compilers);
      if (client.target().name != clients.front().target().name)
        throw InputError("--devices mixes {} with {}; tune each model on its own",
                         clients.front().target().name, client.target().name);
      gpus.push_back({client.target(), compilers, &client, database, progress});
    }
    fmt::print(stderr, "Tuning on {}.\n", gpus.front().target.name);
  } else {
    gpus.push_back({assumed, compilers, nullptr, database, progress});
    fmt::print(
        stderr,
        "{}Candidates for {} are compiled and ranked, but not run: all times are predicted.\n",
        asked_to_predict ? "" : "No GPU was found. ", assumed.name);
    if (options.budget_s)
      print_warning(
          "--budget does not limit predictions, which must not depend on this machine's speed; "
          "--trials does");
  }

  std::optional<ProgressLine> line(std::in_place, progress, workloads.size());
  const std::vector<Outcome> outcomes = tune_job(
      workloads, gpus, options,
      [&](const Outcome& outcome) { line->finished(outcome.workload, one_line(outcome)); });
  const double seconds = line->elapsed_s();
  line.reset();
  if (request.json)
    print_outcomes_as_json(outcomes, gpus.front().target);
  else
    print_outcomes(outcomes);
  flag_far_from_floor(outcomes);
  print_totals(request.json ? stderr : stdout, progress, compilers, seconds);
  throw_if_any_failed(outcomes);
}

void worker_command(const std::string& role) {
  if (role == "compile") serve_compiles();
  serve_measurements(parse_workload);
}

}  // namespace redtune
