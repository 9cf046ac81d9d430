// `train` and `replay`.
#include <cmath>
#include <set>

#include "cli/common.h"
#include "support/file.h"
#include "support/json_fields.h"
#include "tools/replay.h"

namespace redtune {
namespace {

std::vector<Record> read_records(const Request& request) {
  std::vector<Record> all;
  for (const std::string& path : request.files) {
    const std::string text = read_file(path == "-" ? "/dev/stdin" : path);
    std::ranges::move(read_at(path, [&] { return decode_records(text); }), std::back_inserter(all));
  }
  std::vector<Record> records = selected_records(std::move(all), request);
  size_t dropped = 0;
  for (Record& record : records) dropped += drop_refused_trials(record);
  std::erase_if(records, [](const Record& record) { return record.trials.empty(); });
  if (records.empty()) throw InputError("no trial has a config that fits its workload");
  if (dropped > 0)
    fmt::print(stderr, "Leaving out {} trials whose configs no longer fit their workloads.\n",
               dropped);
  return records;
}

}  // namespace

void train_command(const Request& request) {
  std::vector<ExampleGroup> groups;
  std::set<std::string> workloads;
  size_t trials = 0;
  for (const Record& record : read_records(request)) {
    trials += groups.emplace_back(examples_of(record)).size();
    workloads.insert(record.workload.definition);
  }
  TrainingSettings settings = request.training;
  std::erase(settings.hidden, 0);
  fmt::print(stderr, "Training on {} trials of {} workloads.\n", trials, workloads.size());
  write_output(request, train(groups, settings).encode());
}

void replay_command(const Request& request) {
  constexpr u64 kSeeds = 3;
  const Model model = chosen_model(request);
  std::vector<double> sums(request.measurements);
  std::vector<double> worst(request.measurements);
  double runs = 0;
  for (const Record& record : read_records(request)) {
    const Replay replay(record, model);
    for (u64 seed = 0; seed < kSeeds; ++seed, ++runs) {
      const std::vector<double> regrets = replay.regrets(
          {.kind = request.tuning.strategy, .seed = request.tuning.seed * kSeeds + seed},
          sums.size());
      for (size_t i = 0; i < sums.size(); ++i) {
        sums[i] += std::log(regrets[i]);
        worst[i] = std::max(worst[i], regrets[i]);
      }
    }
  }
  fmt::print("measurements,regret,worst\n");
  for (size_t i = 0; i < sums.size(); ++i)
    fmt::print("{},{:.4f},{:.4f}\n", i + 1, std::exp(sums[i] / runs), worst[i]);
}

}  // namespace redtune
