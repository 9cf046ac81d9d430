#include "tests/support/workloads.h"

#include <fmt/ranges.h>

#include <map>
#include <mutex>
#include <sstream>

#include "codegen/generate.h"
#include "frontend/job.h"
#include "ir/schedule/dataflow.h"
#include "ir/schedule/loop_nest.h"
#include "ir/schedule/steps.h"
#include "ir/stored/json.h"
#include "support/hash.h"

namespace redtune::test {
namespace {

std::vector<std::string> split(const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream >> std::ws, part, ';');) parts.push_back(part);
  return parts;
}

void add_traits(const Schedule& schedule, const Kernel& kernel, std::set<std::string>& traits) {
  const auto add = [&](bool holds, const char* trait) {
    if (holds) traits.insert(trait);
  };
  const Dataflow flow(schedule, kernel);
  const bool reduces = !flow.reductions(Level::Row).empty();
  const bool rows = reduces && !kernel.kept_fastest();
  const bool columns = reduces && kernel.kept_fastest();
  add(rows && kernel.swept.threads <= kWarpSize && kernel.kept.unroll > 1, "lanes");
  add(rows && kernel.swept.threads > kWarpSize, "block");
  add(rows && kernel.swept.serial && kernel.is_peeled(), "peeled stream");
  add(kernel.staging == Staging::FlatTile, "flat tile");
  add(columns && kernel.swept.threads > 1, "column tile");
  add(columns && kernel.swept.threads == 1, "thread per output");
  add(columns && kernel.swept.vector > 1, "narrow column");
  add(rows && kernel.swept.axes.size() > 1 && !kernel.kept.axes.empty(), "reduced, kept, reduced");
  add(holds<combine::Cluster>(kernel.combine), "cluster");
  add(holds<combine::LastBlock>(kernel.combine), "last block");
  add(holds<combine::Polled>(kernel.combine), "polled");
  add(kernel.staging == Staging::CrossTile, "crossed tile");
  add(kernel.masked_loads == MaskedLoads::Skipped, "masked loads");
  add(holds<sharing::Dealt>(kernel.sharing), "shared launch");
  add(holds<scans::AcrossCluster>(kernel.scans), "scan across a cluster");
  add(kernel.ranking && kernel.ranking->by_rounds, "list by rounds");
  add(kernel.follows(), "following");
  add(kernel.groups_in_vector() > 1, "groups in a vector");
  add(columns && kernel.swept.vector > 1 && kernel.swept.axes.size() > 1 &&
          kernel.swept.axes.back().extent == kernel.swept.vector,
      "short inner axis");
  add(std::ranges::any_of(
          flow.reductions(Level::Row),
          [&](ValueId id) { return schedule.values[id].reducer == Reducer::WeightedExpSum; }),
      "weighted maximum");
  add(holds<combine::SecondKernel>(kernel.combine), "second kernel");
  add(std::ranges::any_of(lower_kernel(schedule, kernel).steps,
                          [](const Step& step) {
                            return holds<SweepStep>(step) &&
                                   !std::get<SweepStep>(step).vector_gathers.empty();
                          }),
      "gathered rows");
  add(kernel.kept.vector > 1 && kernel.swept.vector > 1 && crossing_stream(schedule, kernel),
      "transposed tile");
  add(holds<rows::Resident>(kernel.rows) && std::get<rows::Resident>(kernel.rows).batches > 1,
      "columns in batches");
  add(kernel.folding == Folding::Compensated, "compensated");
  add(kernel.order.has_value(), kernel.kept_fastest() ? "column chains" : "row chains");
  add(kernel.group > 0, "groups");
  add(holds<scans::InBlock>(kernel.scans), kernel.kept_fastest() ? "column scan" : "row scan");
  add(holds<scans::LookBack>(kernel.scans), "look back");
  add(kernel.ranking.has_value(),
      kernel.swept.threads > kWarpSize ? "list in a block" : "list in lanes");
  add(kernel.ranking && holds<combine::SecondKernel>(kernel.combine), "lists merged");
  add(kernel.longest_run.has_value(), kernel.name.ends_with('c') ? "cut runs" : "runs");
  add(kernel.longest_run && kernel.has_stores(Level::Element), "spread in runs");
  add(kernel.role == Role::PickChunks, kernel.ranking ? "best chunks" : "counted chunks");
  add(kernel.role == Role::PickChunks && kernel.ranking && kernel.has_stores(Level::Row),
      "best chunks beside statistics");
  add(kernel.ahead.has_value(), "reading ahead");
  add(kernel.lanes == Lanes::AcrossOwnRows, "rows within warps");
  add(kernel.has_stores(Level::Column), "rows and columns");
  if (flow.sweeps().size() < 2) return;
  const auto* held = std::get_if<registers::Held>(&kernel.registers);
  const bool stashed = kernel.staging == Staging::Stash;
  add(held != nullptr && !held->widened, "packed row");
  add(held != nullptr && held->widened, "widened row");
  add(stashed, "shared row");
  add(holds<registers::Streamed>(kernel.registers) && !stashed, "reloaded row");
  add(holds<registers::Tiered>(kernel.registers), "tiered row");
  add(holds<combine::Grid>(kernel.combine), "row across the grid");
  add(holds<combine::Cluster>(kernel.combine), "row across a cluster");
}

}  // namespace

std::string job_text(const std::string& inputs, const std::string& program,
                     const std::string& more) {
  Json json = {{"name", "w"}, {"inputs", Json::object()}, {"program", split(program)}};
  json["outputs"] = {"y"};
  for (const std::string& input : split(inputs)) {
    const std::string type = input.substr(input.find(':') + 2);
    json["inputs"][input.substr(0, input.find(':'))] =
        type.starts_with('{') ? Json::parse(type) : Json(type);
  }
  json.update(Json::parse("{" + more + "}"));
  return Json{{"workloads", Json::array({json})}}.dump();
}

Workload workload(const std::string& inputs, const std::string& program, const std::string& more) {
  return parse_job(job_text(inputs, program, more)).front();
}

std::string repeated(const std::string& text, int times) {
  return fmt::format("{}", fmt::join(std::vector(times, text), ""));
}

const Target& target(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, Target> targets;
  const std::scoped_lock lock(mutex);
  return targets.try_emplace(name, find_target(name)).first->second;
}

Space space_of(const Workload& workload, const std::string& gpu) {
  return {workload, target(gpu), Domain::tuned(workload.signature)};
}

Table made_up_table(const Workload& workload, Basis basis, double time_us, i64 width) {
  Table table{workload.name, workload.definition, workload.signature,
              target(),      kSearchSpaceVersion, {"1.0.0", "13.0", "13.0"}};
  const auto add = [&](const Domain& domain) {
    const Candidate candidate = Space(workload, target(), domain).usual();
    table.entries.push_back({domain,
                             candidate.config,
                             basis,
                             {},
                             generate(candidate.schedule).plan,
                             stable_hash("code")});
    if (!domain.general) table.entries.back().timings = {{domain.typical, time_us}};
  };
  const Domain whole = Domain::tuned(workload.signature);
  if (whole.bucket.empty()) add(whole);
  for (Domain part = whole; !whole.bucket.empty() && part.bucket[0].low <= whole.bucket[0].high;
       part.bucket[0].low += width) {
    part.typical[0] = part.bucket[0].high =
        std::min(whole.bucket[0].high, part.bucket[0].low + width - 1);
    add(part);
  }
  add(Domain::any(workload.signature));
  table.cubins[stable_hash("code")] = "code";
  return table;
}

RuleEffect step(const Workload& workload, std::string_view rule, const Config& config,
                const std::string& gpu) {
  RuleEffect found;
  const auto observe = [&](const Space::Change& change) {
    if (found.after.empty())
      (change.rule == rule ? found.after : found.before) = "\n" + print_loop_nest(change.schedule);
  };
  space_of(workload, gpu).trace(exactly(config), observe);
  return found;
}

std::string refusal(const Workload& workload, const Config& config, const std::string& gpu) {
  try {
    space_of(workload, gpu).build(exactly(config));
    return "";
  } catch (const Refusal& refused) {
    return refused.what();
  }
}

std::string input_error(const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::set<std::string> traits_of(const Schedule& schedule) {
  std::set<std::string> traits;
  for (const Kernel& kernel : schedule.kernels) add_traits(schedule, kernel, traits);
  if (schedule.kernels.size() > 1 &&
      schedule.values_of(schedule.kernels.back(), Value::Kind::Reduce).empty())
    traits.insert("statistics, then apply");
  return traits;
}

}  // namespace redtune::test
